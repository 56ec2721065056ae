//! The GitHub Action's script, against shallow clones like those of `actions/checkout`.

#![cfg(unix)]

use crate::project::{CRDLINT, Project, Run, broken_crd, fixed_crd, repository, widgets};

const ANNOTATION: &str = "title=crdlint%3A pruning-regression::";

fn action(clone: &Project, variables: &[(&str, &str)]) -> Run {
    let mut command = clone.command(repository().join("scripts/github-action"));
    command
        .env("CRDLINT", CRDLINT)
        .env("DEFAULT_BRANCH", "main")
        .env("GITHUB_SHA", clone.git("rev-parse HEAD"));
    command
        .env("GITHUB_STEP_SUMMARY", clone.path("summary.md"))
        .env_remove("GITHUB_REF")
        .envs(variables.iter().copied());
    Run::of(&mut command, "")
}

/// `main`, and checked out, a branch that breaks the CRD. Also the commit of `main`.
fn with_breaking_branch() -> (Project, String) {
    let origin = Project::with_history();
    let main = origin.write("crds/profiles.yaml", fixed_crd()).commit();
    origin.git("switch --create change");
    origin.write("crds/profiles.yaml", broken_crd()).commit();
    (origin, main)
}

#[test]
fn a_pull_request_is_compared_with_the_parent_of_its_test_merge() {
    let (origin, _) = with_breaking_branch();
    origin.git("switch --create merge main");
    origin.git("merge --no-ff --message merge change");
    let clone = origin.shallow_clone();
    action(&clone, &[("GITHUB_EVENT_NAME", "pull_request"), ("INPUT_SARIF", "out.sarif")])
        .assert_prints(1, ANNOTATION);
    for written in ["summary.md", "out.sarif"] {
        assert!(clone.read(written).contains("now drops everything under"), "{written}");
    }
}

#[test]
fn every_other_event_finds_its_base() {
    let (origin, main) = with_breaking_branch();
    let events: [&[_]; 5] = [
        &[("GITHUB_EVENT_NAME", "pull_request"), ("EVENT_BASE", &*main)],
        &[("GITHUB_EVENT_NAME", "merge_group"), ("EVENT_BASE", &main)],
        &[("GITHUB_EVENT_NAME", "push"), ("GITHUB_REF", "refs/heads/main"), ("EVENT_BASE", &main)],
        &[("GITHUB_EVENT_NAME", "push"), ("GITHUB_REF", "refs/heads/change")],
        &[("GITHUB_EVENT_NAME", "schedule"), ("INPUT_BASE", "main"), ("INPUT_PATHS", "crds\n")],
    ];
    for variables in events {
        action(&origin.shallow_clone(), variables).assert_prints(1, ANNOTATION);
    }
    let run = action(&origin.shallow_clone(), &[("INPUT_KUBERNETES", "1.19")]);
    assert!(run.status == 2 && run.err.contains("1.29 to 1.37"), "{}", run.err);
}

#[test]
fn pull_request_target_checks_the_pull_request_and_not_its_own_checkout() {
    let (origin, main) = with_breaking_branch();
    let pin = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, \
        spec: {source: {repoURL: 'http://127.0.0.1:1', chart: a, targetRevision: 1.x}}}";
    origin.write(".crdlint.toml", "render = true\nfetch-charts = true").write("app.yaml", pin);
    let head = origin.write("Chart.yaml", "name: x").commit();
    origin.git("switch main");
    let clone = origin.shallow_clone();
    let event = [
        ("GITHUB_EVENT_NAME", "pull_request_target"),
        ("EVENT_BASE", &*main),
        ("EVENT_HEAD", &head),
    ];
    // The workflow may have checked out the pull request itself.
    origin.git("switch change");
    for checkout in [&clone, &origin] {
        let run = action(checkout, &event);
        run.assert_prints(1, ANNOTATION);
        assert!(!run.out.contains("helm") && !run.out.contains("adding the chart"), "{}", run.out);
    }
    let asked = [&event[..], &[("INPUT_FETCH_CHARTS", "true")]].concat();
    action(&clone, &asked).assert_prints(1, "adding the chart a 1.x");
    assert_eq!(
        (clone.git("rev-parse HEAD"), clone.git("worktree list").lines().count()),
        (main, 1)
    );
}

#[test]
fn a_checkout_in_a_folder_needs_its_working_directory() {
    let (origin, main) = with_breaking_branch();
    let workspace = Project::new();
    workspace.git(&format!("clone --depth 1 file://{} source", origin.path("").display()));
    let run = |folder| {
        let mut command = workspace.command(repository().join("scripts/github-action"));
        command.envs([
            ("CRDLINT", CRDLINT),
            ("GITHUB_EVENT_NAME", "merge_group"),
            ("EVENT_BASE", &main),
        ]);
        command.envs([("INPUT_WORKING_DIRECTORY", folder), ("INPUT_SARIF", "out.sarif")]);
        Run::of(command.env_remove("GITHUB_STEP_SUMMARY"), "")
    };
    run(".").assert_stops("give the same as working-directory");
    for folder in ["source", "source/crds"] {
        run(folder).assert_prints(1, "::error file=crds/profiles.yaml,line=31,");
        let sarif = workspace.read("out.sarif");
        assert!(sarif.contains(r#""uri": "crds/profiles.yaml""#), "{folder}");
    }
}

#[test]
fn sarif_keeps_the_old_findings_and_is_never_left_empty() {
    let project = Project::with_history();
    project.write("crds/profiles.yaml", broken_crd());
    let immutable = "zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}";
    project.write("crds/widgets.yaml", widgets(immutable)).commit();
    let run = |base| {
        action(
            &project,
            &[("INPUT_BASE", base), ("INPUT_SARIF", "out.sarif"), ("INPUT_RELEASE", "none")],
        )
    };
    run("HEAD").assert_prints(0, "already in the base");
    let sarif = project.read("out.sarif");
    for rule in ["opaque-object", "bypassable-immutability"] {
        assert!(sarif.contains(&format!(r#""ruleId": "{rule}""#)), "{sarif}");
    }
    run("gone").assert_stops("the base `gone`");
    assert!(!project.path("out.sarif").exists());
}

#[test]
fn a_workspace_that_another_user_owns_is_read_and_no_other_such_folder() {
    let (origin, main) = with_breaking_branch();
    let run = |workspace: &str| {
        let owner = ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
        action(
            &origin,
            &[
                owner,
                ("GITHUB_WORKSPACE", workspace),
                ("INPUT_BASE", &main),
                ("INPUT_RELEASE", "none"),
            ],
        )
    };
    run(origin.path("").canonicalize().unwrap().to_str().unwrap()).assert_prints(1, ANNOTATION);
    run("/elsewhere").assert_stops("dubious ownership");
}

#[test]
fn a_base_that_cannot_be_had_is_said_so() {
    let clone = with_breaking_branch().0.shallow_clone();
    action(&clone, &[("GITHUB_EVENT_NAME", "schedule"), ("INPUT_FAIL_ON", "error")])
        .assert_prints(0, "crdlint has no base");
    action(&clone, &[("INPUT_BASE", "gone")])
        .assert_stops("the base `gone` is not a file, a folder or a commit");
}

#[test]
fn a_backport_answers_to_its_own_series_and_no_older_one() {
    let origin = Project::in_git();
    let release = |fields, tag| {
        origin.write("crd.yaml", widgets(fields)).write("version", tag).commit();
        origin.git(&format!("tag {tag}"));
    };
    release("old: {type: string}", "v0.9");
    release("zone: {type: string}", "v1.0");
    origin.git("branch patches");
    ["v2.0.0", "v2.1.0", "v2.2.0"].into_iter().for_each(|tag| release("", tag));
    origin.git("switch patches");
    let both = widgets("zone: {type: string}, old: {type: string}");
    let before = origin.write("crd.yaml", both).commit();
    origin.write("crd.yaml", widgets("")).commit();
    let run = action(&origin.shallow_clone(), &[("INPUT_BASE", &before)]);
    run.assert_prints(1, "now drops spec.zone");
    run.assert_prints(1, "1 error, 1 note");
}

#[test]
fn the_tags_of_the_release_are_fetched() {
    let origin = Project::in_git();
    for (fields, tag) in [("", "v0.9.0"), ("", "v0.10.0"), ("zone: {type: string}", "v1.0.0-rc.1")]
    {
        origin.write("crd.yaml", widgets(fields)).write("version", tag).commit();
        origin.git(&format!("tag --annotate --message release {tag}"));
    }
    let before = origin.git("rev-parse HEAD");
    origin.write("crd.yaml", widgets("")).commit();
    let run = |release, config| {
        let clone = origin.shallow_clone();
        clone.write(".crdlint.toml", config);
        action(&clone, &[("INPUT_BASE", &before), ("INPUT_RELEASE", release), ("INPUT_ARGS", "-v")])
    };
    run("", "").assert_prints(0, "released in v0.10.0");
    run("auto", "release = 'none'").assert_prints(0, "released in v0.10.0");
    run("", "release = 'none'").assert_prints(1, ANNOTATION);
    run("v1.0.0-rc.1", "").assert_prints(1, ANNOTATION);
    run("v7.0.0", "").assert_stops("the release `v7.0.0` is not a commit");
}
