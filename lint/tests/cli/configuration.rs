//! `.crdlint.toml` and ignore comments.

use crate::project::{Project, broken_crd, fixed_crd, profile};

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
