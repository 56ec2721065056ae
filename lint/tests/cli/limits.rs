//! Files past a limit, and files that are within the limits but of an awkward shape.

use std::fs::File;

use crate::project::{Project, broken_crd, fixed_crd};

const DEEP: usize = 10_000;

fn nested(before: &str, opening: &str) -> String {
    format!("{before}{}", opening.repeat(DEEP))
}

fn assert_refused(project: &Project, name: &str, limit: &str) {
    project.run(&format!("check {name}")).assert_stops(limit);
    let run = project.run("check --format json");
    let skipped = &run.json()["skipped"][0];
    assert_eq!(skipped["file"], name);
    assert!(skipped["reason"].as_str().unwrap().contains(limit), "{skipped}");
    assert_eq!(run.status, 1, "the other files are still checked");
    let run = project.write("crd.yaml", fixed_crd()).run("check");
    let is_listed =
        |line: &str| line.starts_with(&format!("skipped {name}: ")) && line.contains(limit);
    assert!(run.out.lines().any(is_listed), "{run:?}");
    if name.ends_with(".yaml") {
        run.assert_prints(0, "1 file skipped");
    }
}

#[test]
fn past_a_limit_a_named_file_stops_the_check_and_a_discovered_one_costs_only_itself() {
    let doubling = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let aliases = format!("apiVersion: v1\na0: &a0 x\n{}", doubling.collect::<String>());
    for (name, text, limit) in [
        ("aliases.yaml", aliases, "5 million nodes"),
        ("block.yaml", nested("apiVersion: v1\na:\n", "- "), "256 levels"),
        ("flow.yaml", nested("apiVersion: ", "["), "256 levels"),
        ("bad.yaml", "apiVersion: v1\n  kind: x: y".to_owned(), "line 2, column 7"),
        ("deep.json", nested("", "{\"apiVersion\":"), "256 levels"),
        ("deep.py", nested("ContainerOp", "("), "1000 levels"),
        ("deep.tf", nested("# google roles/viewer\na = ", "["), "64 nested levels"),
        ("chain.jinja", nested("resources: container.v1 {{ 1", " + 1"), "200 operators"),
    ] {
        assert_refused(Project::broken().write(name, text), name, limit);
    }
    let project = Project::broken();
    File::create(project.path("large.yaml")).unwrap().set_len(65 << 20).unwrap();
    assert_refused(&project, "large.yaml", "64 MB");
}

#[test]
fn a_minified_line_is_pointed_at_and_not_quoted() {
    let padding = "x".repeat(100_000);
    let profile = format!(
        r#"{{"apiVersion": "kubeflow.org/v1", "kind": "Profile", "metadata": {{"name": "a", "annotations": {{"a": "{padding}"}}}}, "extra": 1}}"#
    );
    let column = profile.find("\"extra\"").unwrap() + 1;
    let run = Project::new().write("crd.yaml", broken_crd()).write("p.json", profile).run("check");
    run.assert_prints(1, &format!("--> p.json:1:{column}\n"));
    assert!(!run.out.contains("xxx"), "{}", run.out);
}
