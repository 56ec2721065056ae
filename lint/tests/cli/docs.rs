//! Keeps the docs true to the program. `UPDATE_DOCS=1` rewrites the rule reference.

use std::path::Path;
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag};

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

/// The anchor that GitHub gives each heading of a page.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let headings = Parser::new(&text).into_offset_iter().filter_map(|(event, span)| {
        matches!(event, Event::Start(Tag::Heading { .. })).then(|| text[span].to_lowercase())
    });
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    headings.map(|heading| heading.replace(is_dropped, "").trim().replace(' ', "-")).collect()
}

#[test]
fn every_relative_link_resolves() {
    let files = ignore::Walk::new(repository()).flatten().map(ignore::DirEntry::into_path);
    let (mut links, mut broken) = (0, Vec::new());
    for page in files.filter(|file| file.extension() == Some("md".as_ref())) {
        let text = std::fs::read_to_string(&page).unwrap();
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url: link, .. }) = event else { continue };
            let (path, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let resolves = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor));
            links += usize::from(resolves);
            if !resolves && !link.contains("://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(links > 0 && broken.is_empty(), "{broken:#?}");
}
