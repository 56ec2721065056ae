//! Keeps the docs true to the program. `UPDATE_DOCS=1` rewrites the rule reference.

use std::process::Command;

use crate::project::{CRDLINT, Run, repository};

fn crdlint(arguments: &str) -> Run {
    Run::of(
        Command::new(CRDLINT)
            .current_dir(repository())
            .env("NO_COLOR", "1")
            .args(arguments.split(' ')),
        "",
    )
}

fn rule_reference() -> String {
    let list = crdlint("explain").out;
    let rules: Vec<_> = list
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_once(' '))
        .collect();
    let mut page = "# Rules\n\nGenerated from `crdlint explain`; see [development](development.md) to update it.\n\n| rule | fires when |\n|---|---|\n".to_owned();
    page.extend(
        rules
            .iter()
            .map(|(name, summary)| format!("| [`{name}`](#{name}) | {} |\n", summary.trim())),
    );
    page.extend(
        rules.iter().map(|(name, _)| format!("\n#{}", crdlint(&format!("explain {name}")).out)),
    );
    page
}

#[test]
fn the_rule_reference_is_current() {
    let (path, current) = (repository().join("docs/rules.md"), rule_reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &current).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == current,
        "docs/rules.md is stale; run this test with UPDATE_DOCS=1"
    );
}

#[test]
fn the_readme_shows_what_its_command_prints() {
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let command =
        readme.lines().find_map(|line| line.strip_prefix("cargo run -q -p crdlint -- ")).unwrap();
    let run = crdlint(command.split('#').next().unwrap().trim());
    run.assert_prints(1, "warning[gcp-secret-image-pull]");
    run.assert_prints(1, readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap());
    crdlint("check examples/fixed --base examples/base").assert_prints(0, "No problems");
}
