//! Renders what `crdlint diff` found.

use indexmap::IndexMap;
use serde_json::json;

use super::markdown::{code, prose};
use crate::model::difference::{Action, Change, Difference, Differences};
use crate::terminal::{inert, inert_json, no_workflow_commands, plural};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    /// A line for each change
    Text,
    /// For release notes or a comment on a pull request
    Markdown,
    /// One JSON document
    Json,
}

pub(crate) fn render(differences: &Differences, format: Format) -> String {
    let section = match format {
        Format::Json => return json(differences),
        Format::Text => text,
        Format::Markdown => markdown,
    };
    let sections: String = differences.crds.iter().map(section).collect();
    no_workflow_commands(&format!("{sections}{}.\n", tally(differences)))
}

fn text(crd: &Difference) -> String {
    let line = |(change, more): (&Change, usize)| {
        let mark = if change.is_breaking() { "BREAKING " } else { "" };
        format!("  {mark}{}\n", inert(&sentence(change, more, "")))
    };
    let title = inert(&format!("{} in {}", crd.name, crd.files.join(", ")));
    format!("{title}\n{}\n", folded(crd).map(line).collect::<String>())
}

fn markdown(crd: &Difference) -> String {
    let line = |(change, more): (&Change, usize)| {
        let mark = if change.is_breaking() { "**Breaking:** " } else { "" };
        format!("- {mark}{}\n", prose(&sentence(change, more, "`")))
    };
    let files: Vec<_> = crd.files.iter().map(|file| code(file)).collect();
    let lines: String = folded(crd).map(line).collect();
    format!("### {}\n\nIn {}.\n\n{lines}\n", code(&crd.name), files.join(", "))
}

/// A type that many fields have is listed at its first place, with the count of the others.
fn folded(crd: &Difference) -> impl Iterator<Item = (&Change, usize)> {
    let mut folds = IndexMap::<_, (&Change, usize)>::new();
    for change @ Change { action, versions, path, details, breaks } in &crd.changes {
        let name =
            path.as_ref().map(|it| it.last_key().map_or_else(|| it.to_string(), str::to_owned));
        folds
            .entry((action, versions, name, details, breaks))
            .and_modify(|it| it.1 += 1)
            .or_insert((change, 0));
    }
    folds.into_values()
}

fn sentence(change: &Change, more: usize, quote: &str) -> String {
    let action = match change.action {
        Action::Added => "added",
        Action::Removed => "removed",
        Action::Changed => "changed",
    };
    let versions = change.versions.join(", ");
    let others =
        if more > 0 { format!(" and {}", plural(more, "more place")) } else { String::new() };
    let subject = match &change.path {
        None if versions.is_empty() => "the CRD".to_owned(),
        None => format!("version {versions}"),
        Some(path) if path.is_root() => format!("the object in {versions}"),
        Some(path) => format!("{quote}{path}{quote}{others} in {versions}"),
    };
    let colon = if change.details.is_empty() { "" } else { ": " };
    format!("{action} {subject}{colon}{}", change.details.join("; "))
}

fn tally(differences: &Differences) -> String {
    let changes = || differences.crds.iter().flat_map(folded).map(|(change, _)| change);
    let doubt = if differences.is_in_doubt {
        "; some CRDs could not be read in full, which `crdlint check --verbose` explains"
    } else {
        ""
    };
    match changes().count() {
        0 => format!("No changes to any CRD{doubt}"),
        count => {
            let breaking = changes().filter(|it| it.is_breaking()).count();
            format!("{}, {breaking} breaking{doubt}", plural(count, "change"))
        }
    }
}

fn json(Differences { crds, is_in_doubt }: &Differences) -> String {
    let change = |it: &Change| {
        json!({
            "action": it.action,
            "versions": it.versions,
            "path": it.path.as_ref().map(ToString::to_string),
            "details": it.details,
            "breaking": it.is_breaking(),
            "rules": it.breaks,
        })
    };
    let crd = |it: &Difference| {
        let changes: Vec<_> = it.changes.iter().map(change).collect();
        json!({"name": it.name, "files": it.files, "changes": changes})
    };
    inert_json(&json!({"crds": crds.iter().map(crd).collect::<Vec<_>>(), "complete": !is_in_doubt}))
}
