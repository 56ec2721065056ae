//! `--release`, and copies: which breaks stop a merge.

use crate::project::{Project, widgets};

const SIZE: &str = "size: {type: integer}";
const BOTH: &str = "size: {type: integer}, zone: {type: string}";
const CHECK: &str = "check --base HEAD --release auto";

/// Each schema is committed in turn, with its tag if it has one. The last stays uncommitted.
fn history(steps: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project.git("init --initial-branch main");
    for (position, (fields, tag)) in steps.iter().enumerate() {
        project.write("crd.yaml", widgets(fields)).write("step", position.to_string());
        if position + 1 < steps.len() {
            project.commit();
        }
        if !tag.is_empty() {
            project.git(&format!("tag {tag}"));
        }
    }
    project
}

#[test]
fn a_break_blocks_only_if_the_release_had_what_it_breaks() {
    let project =
        history(&[(SIZE, "v1.9.0"), (SIZE, "v1.10.0"), (BOTH, "v2.0.0-rc.1"), (SIZE, "")]);
    let run = project.run(&format!("{CHECK} --verbose"));
    run.assert_prints(0, "this breaks nothing that was released in v1.10.0");
    project.run("check --base HEAD").assert_prints(1, "now drops spec.zone");
    project.run("check --base HEAD --release v2.0.0-rc.1").assert_prints(1, "now drops spec.zone");

    project.write(".crdlint.toml", "release = 'auto'");
    project.run("check --base HEAD").assert_prints(0, "No problems, 1 note");
    project.run("check --base HEAD --release none").assert_prints(1, "now drops spec.zone");
    project.write("crd.yaml", widgets("zone: {type: string}"));
    project.run(CHECK).assert_prints(1, "now drops spec.size");
}

#[test]
fn each_prefix_has_a_release_and_with_none_everything_is_released() {
    let blocked = |steps| history(steps).run(CHECK).assert_prints(1, "now drops spec.zone");
    blocked(&[(BOTH, "chart-0.1.0"), (SIZE, "v1.0.0"), (BOTH, ""), (SIZE, "")]);
    blocked(&[(SIZE, "nightly"), (BOTH, ""), (SIZE, "")]);
}

#[test]
fn a_release_that_has_the_change_does_not_excuse_it() {
    let project = history(&[(BOTH, "v1.0.0"), (SIZE, "v1.1.0"), (SIZE, "")]);
    project.run("check --base HEAD^ --release auto").assert_prints(1, "now drops spec.zone");
}

#[test]
fn restoring_the_release_is_no_break_and_going_past_it_is() {
    let size = |most| format!("size: {{type: integer, maximum: {most}}}");
    let project = history(&[(&size(5), "v1.0.0"), (&size(9), ""), (&size(5), "")]);
    project.run(CHECK).assert_prints(0, "No problems");
    project.write("crd.yaml", widgets(&size(4)));
    project.run(CHECK).assert_prints(1, "error[validation-regression]");
}

#[test]
fn a_released_crd_is_found_where_it_was() {
    let project = history(&[(BOTH, "v1.0.0"), (BOTH, "")]);
    project.git("mv crd.yaml moved.yaml");
    project.commit();
    project.write("moved.yaml", widgets(SIZE));
    project.run(&format!("{CHECK} moved.yaml")).assert_prints(1, "now drops spec.zone");
}

#[test]
fn a_release_that_cannot_be_read_never_excuses() {
    let project = history(&[(SIZE, "v0.1.0"), (SIZE, "")]);
    project.write("crd.yaml", widgets(SIZE) + "\t[").commit();
    project.git("tag v1.0.0");
    project.write("crd.yaml", widgets(BOTH)).commit();
    project.write("crd.yaml", widgets(SIZE));
    let run = project.run(CHECK);
    run.assert_prints(1, "now drops spec.zone");
    assert!(run.err.contains("so everything counts as released"), "{}", run.err);
    let named = |name| project.run(&format!("check --base HEAD --release {name}"));
    named("v1.0.0").assert_stops("in the release `v1.0.0`: cannot read crd.yaml");
    named("v3.0.0").assert_stops("git fetch origin tag v3.0.0");
    project.shallow_clone().run(CHECK).assert_stops("git fetch --depth=1 --tags");
}

#[test]
fn a_copy_may_catch_up_but_not_fall_back_or_part() {
    let project = history(&[(SIZE, ""), (SIZE, "")]);
    project
        .write("bundle/crd.yaml", widgets(BOTH))
        .write("releases/1.0.yaml", widgets(""))
        .commit();
    project.write("bundle/crd.yaml", widgets(SIZE)).write("releases/1.1.yaml", widgets(SIZE));
    let run = project.run("check --base HEAD --verbose");
    run.assert_prints(0, "this copy only catches up: the base had this in crd.yaml");

    project.commit();
    project.write("crd.yaml", widgets(BOTH));
    project.run("check --base HEAD").assert_prints(1, "warning[diverging-copies]");
    project.write("crd.yaml", widgets("")).write("bundle/crd.yaml", widgets(""));
    project.run("check --base HEAD").assert_prints(1, "error[pruning-regression]");
}
