//! `--base`, `--merge-base` and `--only-new`.

use crate::project::{CRDLINT, Project, Run, broken_crd, fixed_crd, old_crd, profile};

const LOSS: &str = "now drops everything under spec.plugins[*].spec";

#[test]
fn a_moved_file_is_compared_whichever_path_is_checked() {
    let project = Project::with_history();
    project.git("rm crds/profiles.yaml");
    project.write("config/v1/crd.yaml", broken_crd());
    let before = project.git("status --porcelain");
    for path in [".", "config", "config/v1/crd.yaml"] {
        let run = project.run(&format!("check {path} --base main"));
        run.assert_prints(1, LOSS);
        assert!(
            !run.out.contains("crd-removed") && !run.out.contains("opaque-object"),
            "{}",
            run.out
        );
    }
    Run::of(
        project
            .command(CRDLINT)
            .current_dir(project.path("config"))
            .args(["check", "--base", "main"]),
        "",
    )
    .assert_prints(1, "--> v1/crd.yaml:");
    project.pipe(&broken_crd(), "check - --base main").assert_prints(1, LOSS);
    assert_eq!(project.git("status --porcelain"), before);

    project.write("config/v1/crd.yaml", fixed_crd());
    project.run("check --base main").assert_prints(0, "No problems");
}

#[test]
fn a_base_that_a_shallow_clone_lacks_stops_the_check_with_a_command_that_works() {
    let origin = Project::with_history();
    let first = origin.git("rev-parse HEAD");
    origin.git("tag --annotate --message release v1.0.0");
    origin.git("switch --create change");
    origin.write("crds/profiles.yaml", broken_crd()).commit();
    for base in ["origin/main", "main", "v1.0.0", "HEAD~1", &first, &first[..10]] {
        let (clone, check) = (origin.shallow_clone(), format!("check --base {base}"));
        let run = clone.run(&check);
        run.assert_stops("fetch it with:");
        clone.git(run.err.lines().last().unwrap().trim().strip_prefix("git ").unwrap());
        clone.run(&check).assert_prints(1, LOSS);
    }
}

#[test]
fn merge_base_leaves_out_what_the_base_gained_since_the_fork() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd()).commit();
    project.git("branch change");
    project.write("crds/profiles.yaml", fixed_crd()).commit();
    project.git("switch change");
    assert!(project.run("check --base main").out.contains(LOSS));
    assert!(!project.run("check --base main --merge-base").out.contains(LOSS));
}

#[test]
fn a_name_that_is_both_a_path_and_a_revision_is_refused() {
    let project = Project::with_history();
    project.write("main/profiles.yaml", old_crd()).write("crds/profiles.yaml", broken_crd());
    project.run("check crds --base main").assert_stops("both a path and a git revision");
    project.run("check crds --base ./main").assert_prints(1, LOSS);
    project.run("check crds --base main^{commit}").assert_prints(1, LOSS);
    Project::broken()
        .run("check --base nowhere")
        .assert_stops("the base `nowhere` is not a file or a folder");
}

#[test]
fn a_crd_that_stops_parsing_or_loses_its_names_cannot_slip_through() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd() + "  oops: [");
    project.run("check").assert_prints(1, "warning[unreadable-file]");
    let run = project.run("check --base main");
    run.assert_stops("it held a CRD in the base");
    assert!(run.out.contains("Incomplete, ") && !run.out.contains("crd-removed"), "{}", run.out);

    project.write("crds/profiles.yaml", fixed_crd().replace("  group: kubeflow.org\n", ""));
    project.run("check").assert_prints(0, "0 CRDs");
    project.run("check --base main").assert_prints(1, "error[invalid-crd]");
}

#[test]
fn a_path_that_would_let_any_change_pass_is_no_base() {
    let project = Project::new();
    project.write("crds/new.yaml", broken_crd()).write("old/good.yaml", fixed_crd());
    project
        .write("empty.yaml", "")
        .write("page.yaml", "404: Not Found")
        .write("page.html", "<p>a: b: c</p>");
    project.write("torn/good.yaml", fixed_crd()).write("torn/bad.yaml", fixed_crd() + "  oops: [");
    for (base, reason) in [
        ("empty.yaml", "the base `empty.yaml` holds no CRD"),
        ("page.yaml", "the base `page.yaml` holds no CRD"),
        ("page.html", "cannot read page.html: line 1"),
        ("torn", "cannot read torn/bad.yaml: line "),
        ("./crds/", "is what is being checked"),
        ("crds/new.yaml", "is what is being checked"),
        ("-", "cannot read <stdin>: it is empty"),
    ] {
        project.run(&format!("check crds --base {base}")).assert_stops(reason);
    }
    project.run("check crds --base old").assert_prints(1, LOSS);
    project.pipe(&fixed_crd(), "check crds --base -").assert_prints(1, LOSS);
    project.run("check - --base -").assert_stops("cannot be both");
}

#[test]
fn the_last_line_says_what_met_nothing() {
    let project = Project::new();
    project.git("init --initial-branch main");
    project.write("profile.yaml", profile()).commit();
    project.run("check").assert_prints(0, "No object met its CRD.\n");
    project.write("crd.yaml", fixed_crd());
    project.run("check --base main").assert_prints(0, "No CRD was compared with the base.\n");
    project.commit();
    project
        .run("check --base main")
        .assert_prints(0, "No problems.\nChecked 2 files: 1 CRD (1 compared)");
}

#[test]
fn an_object_that_only_the_base_has_is_a_witness() {
    let project = Project::with_history();
    project
        .write("sample.yaml", profile().replace("  plugins:", "  quota: 3\n  plugins:"))
        .commit();
    project.git("rm sample.yaml");
    project.write("crds/profiles.yaml", fixed_crd());
    let run = project.run("check --base main");
    run.assert_prints(1, "error[pruning-regression]");
    run.assert_prints(1, "main:sample.yaml:6:3");
}

#[test]
fn only_new_hides_a_moved_fault_and_shows_a_copied_one() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd()).write("a.yaml", profile()).commit();
    project.git("mv a.yaml b.yaml");
    project.run("check --base main --only-new").assert_prints(0, "already in the base");
    project.write("a.yaml", profile());
    assert_eq!(project.findings("check --base main --only-new"), ["pruned-field b.yaml:9:7"]);
}

#[test]
fn a_changed_patch_changes_a_crd_whose_own_file_is_unchanged() {
    let project = Project::with_history();
    let kustomization = |scope: &str| {
        let patch = format!("[{{op: replace, path: /spec/scope, value: {scope}}}]");
        format!("resources: [profiles.yaml]\npatches: [{{target: {{}}, patch: '{patch}'}}]")
    };
    project.write("crds/profiles.yaml", fixed_crd());
    project.write("crds/kustomization.yaml", kustomization("Namespaced")).commit();
    project.run("check --base main").assert_prints(0, "No problems.");
    project.write("crds/kustomization.yaml", kustomization("Cluster"));
    project.run("check --base main").assert_prints(1, "changed from Namespaced to Cluster");
}
