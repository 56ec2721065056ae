//! `.crdlint.toml` and ignore comments.

use crate::project::{CRDLINT, Project, Run, broken_crd, example, fixed_crd, profile};

#[test]
fn the_printed_lines_accept_a_break_and_go_stale_once_it_is_merged() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", fixed_crd()).commit();
    project.write(
        "crds/profiles.yaml",
        fixed_crd().replace("                    kind:\n                      type: string\n", ""),
    );
    let run = project.run("check --base main");
    run.assert_prints(1, "error[pruning-regression]");
    let printed: Vec<_> = run
        .out
        .lines()
        .map(str::trim)
        .skip_while(|line| *line != "[[accept]]")
        .take_while(|line| !line.is_empty())
        .collect();

    project.write(".crdlint.toml", printed.join("\n"));
    project.run("check --base main").assert_prints(0, "1 accepted");
    assert!(!project.run("check").out.contains("stale"), "with no base, it cannot be judged");
    project.commit();
    project
        .run("check --base main")
        .assert_prints(0, "note[stale-acceptance]: this acceptance is stale");
}

#[test]
fn the_file_is_found_upwards_and_its_paths_start_there() {
    let project = Project::new();
    project.write(".crdlint.toml", "crds = ['vendor']\nexclude = ['app/old']\n[[override]]\nfiles = ['app/samples']\nseverity.pruned-field = 'note'");
    project.write("vendor/crd.yaml", broken_crd());
    for folder in ["old", "samples", "live"] {
        project.write(&format!("app/{folder}/p.yaml"), profile());
    }
    let run = Run::of(
        project.command(CRDLINT).current_dir(project.path("app")).args(["check", "--format=json"]),
        "",
    );
    assert_eq!(run.findings(), ["pruned-field live/p.yaml:9:7"]);
    assert_eq!(
        (&run.json()["summary"]["objects"], &run.json()["summary"]["notes"]),
        (&2.into(), &1.into())
    );
}

#[test]
fn it_names_public_registries_and_the_credhook_policy() {
    let project = Project::new();
    project
        .write("train.yaml", example("broken/pipelines/train.yaml"))
        .run("check")
        .assert_prints(1, "gcp-secret-image-pull");
    project
        .write(".crdlint.toml", "public-registries = ['gcr.io/acme-ml']")
        .run("check")
        .assert_prints(0, "No object met its CRD.");
    project
        .write("ci/lint.toml", "policy = 'policy.yaml'")
        .write("ci/policy.yaml", "pullSecrets: [{secret: gcr-pull}]");
    project.run("check --config ci/lint.toml").assert_prints(0, "its CRD, 1 note");
    project
        .write(".crdlint.toml", "public-registry = []")
        .run("check")
        .assert_stops(".crdlint.toml:1:1: unknown key `public-registry`");
}

#[test]
fn a_comment_ignores_only_its_rule_in_its_block() {
    let project = Project::new();
    project.write("vendor/crd.yaml", broken_crd());
    let check = |comment: &str| {
        project.write(
            "p.yaml",
            profile().replace("  plugins:", &format!("  # crdlint: {comment}\n  plugins:"))
                + "  colour: red\n",
        );
        project.findings("check --crds vendor")
    };
    assert_eq!(check("ignore[pruned-field] filled in by hand"), ["pruned-field p.yaml:11:3"]);
    assert_eq!(
        check("ignore[pruned-feild]"),
        ["pruned-field p.yaml:10:7", "pruned-field p.yaml:11:3", "stale-acceptance p.yaml:6:21"]
    );
    project.run("check --crds vendor").assert_prints(1, "did you mean `pruned-field`?");
}

#[test]
fn fail_on_sets_the_least_severity_that_fails() {
    let project = Project::new();
    project.write("train.yaml", example("broken/pipelines/train.yaml"));
    assert_eq!(
        ["error", "warning", "never"]
            .map(|level| project.run(&format!("check --fail-on {level}")).status),
        [0, 1, 0]
    );
    assert_eq!(
        ["error", "never"]
            .map(|level| Project::broken().run(&format!("check --fail-on {level}")).status),
        [1, 0]
    );
}

/// Writes what the first finding says would accept it to `.crdlint.toml`.
fn accept_first_finding(project: &Project) {
    let report = project.run("check --format json").json();
    project.write(".crdlint.toml", report["findings"][0]["accept"].as_str().unwrap());
}

#[test]
fn a_comment_that_names_no_rule_can_be_accepted_as_printed() {
    let project = Project::new();
    project.write("[a].yaml", "a: 1 # crdlint: ignore[from-a-later-release]\n");
    project.run("check").assert_prints(1, "warning[stale-acceptance]");
    accept_first_finding(&project);
    project.run("check").assert_prints(0, "No problems, 1 accepted.");
    project.write("[a].yaml", "a: 1\n");
    project.run("check").assert_prints(0, "it matches no stale-acceptance finding");
}

#[test]
fn the_report_names_the_configuration_in_use() {
    let project = Project::broken();
    project.run("check").assert_prints(1, "add to .crdlint.toml\n");
    project.write("ci/lint.toml", "");
    project.run("check --config ci/lint.toml").assert_prints(1, "add to ci/lint.toml\n");
}

#[test]
fn nested_and_adjacent_comments_are_each_used_or_stale() {
    let project = Project::new();
    let ignore = "# crdlint: ignore[pruned-field]";
    let object = format!(
        "apiVersion: kubeflow.org/v1\nkind: Profile\nmetadata: {{name: a}} {ignore}\n\
         spec: {ignore}\n  plugins: [] {ignore}\n  a: 1 {ignore}\n  b: 1\nc: 1\n"
    );
    project.write("crd.yaml", fixed_crd()).write("p.yaml", object);
    project.write(".crdlint.toml", "severity.stale-acceptance = 'warning'");
    assert_eq!(
        project.findings("check"),
        ["pruned-field p.yaml:8:1", "stale-acceptance p.yaml:3:39", "stale-acceptance p.yaml:5:33"]
    );
}

#[test]
fn an_emptied_object_is_still_opaque_when_regressions_are_off() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd());
    project.write(".crdlint.toml", "severity.pruning-regression = 'off'");
    project.run("check --base main").assert_prints(1, "warning[opaque-object]");
}
