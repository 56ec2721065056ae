//! What git tracks, and a base as a checkout of it would be.

#![cfg(unix)]

use std::os::unix::fs::symlink;

use crate::project::{CRDLINT, Project, Run, broken_crd, fixed_crd};

const LOSS: &str = "error[pruning-regression]";

#[test]
fn a_tracked_file_is_read_although_it_is_ignored() {
    let project = Project::in_git();
    project.write("made/crd.yaml", fixed_crd()).commit();
    project
        .write(".gitignore", "made/")
        .write("made/crd.yaml", broken_crd())
        .write("made/untracked.yaml", "apiVersion: [");
    let run = project.run("check --base main");
    run.assert_prints(1, LOSS);
    run.assert_prints(1, "0 files skipped");
}

#[test]
fn a_link_into_vendor_is_followed_on_both_sides() {
    for (link, target) in [
        ("crd.yaml", "vendor/api/crd.yaml"),
        ("crds", "vendor/api"),
        ("twice.yaml", "vendor/link/crd.yaml"),
    ] {
        let project = Project::in_git();
        project.write("vendor/api/crd.yaml", fixed_crd());
        for (link, target) in [(link, target), ("vendor/link", "api"), ("loop", ".")] {
            symlink(target, project.path(link)).unwrap();
        }
        project.commit();
        project.write("vendor/api/crd.yaml", broken_crd());
        project.run("check --base main").assert_prints(1, LOSS);
    }
}

#[test]
fn a_submodule_is_compared_at_its_old_commit_or_the_check_stops() {
    let (api, project) = (Project::in_git(), Project::in_git());
    api.write("crd.yaml", fixed_crd()).commit();
    project.git(&format!(
        "-c protocol.file.allow=always submodule add {} api",
        api.path("").display()
    ));
    let old = project.write("other.yaml", "apiVersion: v1").commit();
    project.write("api/crd.yaml", broken_crd()).git("-C api commit --all --message bump");
    project.commit();
    project.run(&format!("check --base {old}")).assert_prints(1, LOSS);

    project.git("submodule deinit --force api");
    project
        .run(&format!("check --base {old}"))
        .assert_stops("this submodule changed, and is not checked out");
    project
        .run("check --base main")
        .assert_prints(0, "skipped api: this submodule is not checked out");
    project.write(".crdlint.toml", "exclude = ['api/']");
    project.run(&format!("check --base {old}")).assert_prints(0, "0 files skipped");
}

#[test]
fn the_base_goes_through_its_filter_or_the_check_stops() {
    let project = Project::in_git();
    let rot13 = project.write(".git/rot13", "tr A-Za-z N-ZA-Mn-za-m").path(".git/rot13");
    for direction in ["clean", "smudge"] {
        let command = format!("sh {}", rot13.display());
        let key = format!("filter.rot13.{direction}");
        assert_eq!(Run::of(project.command("git").args(["config", &key, &command]), "").status, 0);
    }
    project
        .write(".gitattributes", "crd.yaml filter=rot13")
        .write("crd.yaml", fixed_crd())
        .commit();
    project.write("crd.yaml", broken_crd()).run("check --base main").assert_prints(1, LOSS);
    project.git("config --remove-section filter.rot13");
    project.run("check --base main").assert_stops("crd.yaml: its git filter is not set up");
}

#[test]
fn a_file_outside_a_sparse_checkout_has_not_been_removed() {
    let project = Project::in_git();
    project.write("a/other.yaml", "apiVersion: v1").write("b/crd.yaml", fixed_crd()).commit();
    project.git("sparse-checkout set a");
    project
        .run("check --base main")
        .assert_prints(0, "skipped b/crd.yaml: the sparse checkout leaves out 1 file");
}

#[test]
fn the_variables_of_a_git_hook_change_nothing() {
    let project = Project::in_git();
    project
        .write("a/crd.yaml", fixed_crd())
        .write("b/crd.yaml", fixed_crd().replace("rofile", "roject"))
        .commit();
    project.write("a/crd.yaml", broken_crd());
    let findings = |variables: &[(&str, &str)]| {
        let mut check = project.command(CRDLINT);
        check.args(["check", "a", "--base=main", "--format=json"]).envs(variables.iter().copied());
        Run::of(&mut check, "").findings()
    };
    let expected = ["pruning-regression a/crd.yaml:31:23"];
    assert_eq!(findings(&[("GIT_DIR", ".git"), ("GIT_INDEX_FILE", ".git/index")]), expected);
    std::fs::rename(project.path(".git"), project.path("store")).unwrap();
    assert_eq!(findings(&[("GIT_DIR", "store"), ("GIT_WORK_TREE", ".")]), expected);
}

#[test]
fn an_overlay_is_followed_to_its_base_anywhere_in_the_repository_and_no_further() {
    let (project, outside) = (Project::in_git(), Project::new());
    let far = outside.write("crd.yaml", fixed_crd()).path("crd.yaml");
    project
        .write("base/crd.yaml", fixed_crd())
        .write("base/kustomization.yaml", "resources: [crd.yaml]");
    project
        .write("prod/kustomization.yaml", format!("resources: [../base, {}]", far.display()))
        .commit();
    let run = project.write("base/crd.yaml", broken_crd()).run("check prod --base main --verbose");
    for words in [LOSS, "crd.yaml is no file of this project", "1 CRD (1 compared)"] {
        run.assert_prints(1, words);
    }
    let ignored =
        broken_crd().replace("\nspec:", "\nspec: # crdlint: ignore[pruning-regression] intended");
    project
        .write("base/crd.yaml", ignored)
        .run("check prod --base main")
        .assert_prints(0, "1 accepted");
}
