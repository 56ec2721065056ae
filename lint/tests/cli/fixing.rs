//! `check --fix` and `migrate`.

use std::fs;

use crate::project::{Project, broken_crd, old_crd, utf16, widgets};

const MARKER: &str = "x-kubernetes-preserve-unknown-fields";

/// The broken CRD, whose last line is the bare object's type, with only the marker added.
fn fixed_crd() -> String {
    format!("{}{:22}{MARKER}: true\n", broken_crd(), "")
}

#[test]
fn a_regression_is_fixed_and_a_second_run_changes_nothing() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd());
    let first = project.run("check --base main --fix");
    first.assert_prints(0, "No problems");
    let said = format!("profiles.yaml: fixed: add `{MARKER}: true` to spec.plugins[*].spec\n");
    assert!(first.err.contains(&said), "{first:?}");
    assert_eq!(project.read("crds/profiles.yaml"), fixed_crd());

    assert_eq!(project.run("check --base main --fix").err, "");
    assert_eq!(project.read("crds/profiles.yaml"), fixed_crd());
}

#[test]
fn a_misspelt_marker_is_corrected_rather_than_doubled() {
    let project = Project::new();
    project.write("crd.yaml", fixed_crd().replace(MARKER, "x-preserve-unknown-fields"));
    project.run("check --fix").assert_prints(0, "No problems");
    assert_eq!(project.read("crd.yaml"), fixed_crd());
}

#[test]
fn a_file_keeps_its_encoding_and_line_breaks() {
    let utf8 = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let project = Project::new();
    project.write("a.yaml", utf8(broken_crd())).write("b.yaml", utf16(&utf8(broken_crd())));
    project.run("check --fix").assert_prints(0, "No problems");
    assert_eq!(project.read("a.yaml"), utf8(fixed_crd()));
    assert_eq!(fs::read(project.path("b.yaml")).unwrap(), utf16(&utf8(fixed_crd())));
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt as _, symlink};
    let project = Project::new();
    let real = project.write("crd.yaml", broken_crd()).path("crd.yaml");
    symlink("crd.yaml", project.path("link.yaml")).unwrap();

    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    project.run("check link.yaml --fix").assert_prints(0, "No problems");
    assert!(project.path("link.yaml").is_symlink());
    assert_eq!(project.read("crd.yaml"), fixed_crd());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(project.path(".")).unwrap().count(), 2);
}

#[test]
fn fixing_a_generated_file_names_the_generators_marker() {
    let project = Project::new();
    project.write("crd.yaml", format!("# Code generated. DO NOT EDIT.\n{}", broken_crd()));
    let run = project.run("check --fix");
    assert!(run.err.contains("+kubebuilder:pruning:PreserveUnknownFields"), "{run:?}");
}

/// Only Kubernetes 1.35 and later compile it.
const NEWER_RULE: &str = "x-kubernetes-validations: [{rule: 'lists.range(1) == [0]'}]";

#[test]
fn a_fix_must_suit_each_version_in_the_range() {
    // The marker would reach `metadata` too, where the server refuses it.
    let shared = format!(
        "{NEWER_RULE}\n        properties:\n          metadata: &bare {{type: object}}\n          values: *bare\n"
    );
    let crd = widgets("").replace("properties:\n", &shared);
    let project = Project::new();
    let run = project.write("crd.yaml", &crd).run("check --fix --kubernetes 1.34..1.35");
    assert!(run.err.contains("the server would then refuse the CRD"), "{run:?}");
    assert_eq!(project.read("crd.yaml"), crd);
}

#[test]
fn a_migration_must_suit_each_version_in_the_range() {
    let crd =
        old_crd().replace("openAPIV3Schema:\n", &format!("openAPIV3Schema:\n      {NEWER_RULE}\n"));
    let project = Project::new();
    let keeps_rule = |flags| {
        let run = project.pipe(&crd, &format!("migrate -{flags}"));
        run.assert_prints(0, "apiVersion: apiextensions.k8s.io/v1\n");
        let is_kept = run.out.contains("lists.range");
        assert_eq!(run.err.contains("the rule does not compile"), !is_kept, "{run:?}");
        is_kept
    };
    assert!(!keeps_rule(""));
    assert!(keeps_rule(" --kubernetes 1.35.."));
    project.write(".crdlint.toml", "kubernetes = '1.35'");
    assert!(keeps_rule(""));
    assert!(!keeps_rule(" --kubernetes 1.34..1.35"));
}

#[test]
fn standard_input_cannot_be_changed() {
    let project = Project::new();
    project.run("check - --fix").assert_stops("--fix cannot change standard input");
    project.run("migrate - --write").assert_stops("--write cannot change standard input");
}

#[test]
fn migrate_prints_or_writes_a_crd_that_loses_nothing() {
    let project = Project::with_history();
    let printed = project.pipe(&old_crd(), "migrate -");
    printed.assert_prints(0, "apiVersion: apiextensions.k8s.io/v1\n");
    assert!(printed.err.contains("spec.plugins[*].spec: was free-form"), "{printed:?}");

    project.run("migrate crds --write").assert_prints(0, "profiles.kubeflow.org is now v1");
    assert_eq!(project.read("crds/profiles.yaml"), printed.out);
    project.run("check --base main").assert_prints(0, "No problems");

    let again = project.run("migrate crds/profiles.yaml");
    assert_eq!((again.out, &*again.err), (printed.out, "crdlint: found no v1beta1 CRD\n"));
}

#[test]
fn migrate_names_what_it_leaves_and_does_the_rest() {
    let project = Project::new();
    let misnamed = old_crd().replace("profiles.kubeflow.org", "profiles");
    project.write("good.yaml", old_crd()).write("bad.yaml", &misnamed);
    let run = project.run("migrate . --write");
    run.assert_stops("migrated 1, but not:\n  bad.yaml: profiles: the server would refuse");
    assert_eq!(project.read("bad.yaml"), misnamed);
    assert_ne!(project.read("good.yaml"), old_crd());
}

#[test]
fn a_v1beta1_crd_on_standard_input_is_told_to_be_piped() {
    Project::new()
        .pipe(&old_crd(), "check -")
        .assert_prints(1, "pipe it through `crdlint migrate -`");
}
