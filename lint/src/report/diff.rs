//! Renders what `crdlint diff` found.

use crdlint_manifest::{Path, Segment};
use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::markdown::{code, prose, screenful};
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

/// How many other uses of a type are named. More are counted.
const NAMED_PLACES: usize = 3;

/// A line of the report.
enum Entry<'a> {
    /// One change, at each use of a type.
    Change(Vec<&'a Change>),
    /// All that an update of Kubernetes' own types made, and that breaks nothing.
    Upstream(&'a str, Vec<&'a Change>),
}

/// With `verbose`, each place has a line.
pub(crate) fn render(differences: &Differences, format: Format, verbose: bool) -> String {
    let crds: Vec<_> = differences.crds.iter().map(|crd| (crd, entries(crd, verbose))).collect();
    let all = crds.iter().flat_map(|(crd, entries)| entries.iter().map(move |entry| (*crd, entry)));
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, entry)| (!entry.is_breaking(), matches!(entry, Entry::Upstream(..))));
    let sections = match format {
        Format::Json => return json(differences),
        Format::Text => crds.iter().map(|(crd, entries)| text(crd, entries)).collect(),
        Format::Markdown => {
            let sections = crds.iter().map(|(crd, entries)| markdown(crd, entries)).collect();
            // Copies that changed unlike each other repeat most lines.
            let lines =
                all.iter().map(|(crd, entry)| format!("- {}: {}", code(&crd.name), item(entry)));
            screenful(sections, "CRD", IndexSet::<_>::from_iter(lines).into_iter())
        }
    };
    let breaking = all.iter().filter(|(_, entry)| entry.is_breaking()).count();
    let doubt = if differences.is_in_doubt {
        "; some CRDs could not be read in full, which `crdlint check --verbose` explains"
    } else {
        ""
    };
    no_workflow_commands(&match all.len() {
        0 => format!("No changes to any CRD{doubt}.\n"),
        count => format!("{sections}{}, {breaking} breaking{doubt}.\n", plural(count, "change")),
    })
}

fn text(crd: &Difference, entries: &[Entry<'_>]) -> String {
    let line = |entry: &Entry<'_>| {
        let mark = if entry.is_breaking() { "BREAKING " } else { "" };
        format!("  {mark}{}\n", inert(&entry.sentence("")))
    };
    let title = inert(&format!("{} in {}", crd.name, crd.files.join(", ")));
    format!("{title}\n{}\n", entries.iter().map(line).collect::<String>())
}

fn markdown(crd: &Difference, entries: &[Entry<'_>]) -> String {
    let files: Vec<_> = crd.files.iter().map(|file| code(file)).collect();
    let lines: String = entries.iter().map(|entry| format!("- {}", item(entry))).collect();
    format!("### {}\n\nIn {}.\n\n{lines}\n", code(&crd.name), files.join(", "))
}

fn item(entry: &Entry<'_>) -> String {
    let mark = if entry.is_breaking() { "**Breaking:** " } else { "" };
    format!("{mark}{}\n", prose(&entry.sentence("`")))
}

fn entries(crd: &Difference, verbose: bool) -> Vec<Entry<'_>> {
    let (mut own, mut updates) = (IndexMap::<_, Vec<_>>::new(), IndexMap::<_, Vec<_>>::new());
    for change @ Change { action, versions, path, details, breaks, .. } in &crd.changes {
        if let Some(update) = change.upstream.as_deref().filter(|_| !verbose && breaks.is_empty()) {
            updates.entry(update).or_default().push(change);
            continue;
        }
        let steps = path.as_ref().map_or(&[][..], Path::segments);
        let last_key = steps.iter().rposition(|step| matches!(step, Segment::Key(_)));
        let shared_type = change.shared_type.as_ref().filter(|_| !verbose);
        let place = (shared_type, &steps[shared_type.and(last_key).unwrap_or(0)..]);
        own.entry((action, versions, place, details, breaks)).or_default().push(change);
    }
    let updates = updates.into_iter().map(|(update, changes)| Entry::Upstream(update, changes));
    own.into_values().map(Entry::Change).chain(updates).collect()
}

impl Entry<'_> {
    fn is_breaking(&self) -> bool {
        matches!(self, Self::Change(changes) if changes[0].is_breaking())
    }

    fn sentence(&self, quote: &str) -> String {
        let changes = match self {
            Self::Change(changes) => changes,
            Self::Upstream(update, changes) => {
                let counts = [Action::Added, Action::Changed, Action::Removed].map(|action| {
                    let count = changes.iter().filter(|change| change.action == action).count();
                    (count > 0).then(|| format!("{count} {}", verb(action)))
                });
                let counts = Vec::from_iter(counts.into_iter().flatten()).join(", ");
                return format!(
                    "updated Kubernetes' own types from {update}: {counts} (--verbose lists them)"
                );
            }
        };
        let Change { action, versions, path, details, .. } = changes[0];
        let (versions, more) = (versions.join(", "), changes.len() - 1);
        let subject = match path {
            None if versions.is_empty() => "the CRD".to_owned(),
            None => format!("version {versions}"),
            Some(path) if path.is_root() => format!("the object in {versions}"),
            Some(path) if more > NAMED_PLACES => {
                format!("{quote}{path}{quote} and {more} more uses of the same type in {versions}")
            }
            Some(_) => {
                let paths = changes.iter().flat_map(|change| &change.path);
                let paths: Vec<_> = paths.map(|path| format!("{quote}{path}{quote}")).collect();
                format!("{} in {versions}", paths.join(", "))
            }
        };
        let colon = if details.is_empty() { "" } else { ": " };
        format!("{} {subject}{colon}{}", verb(*action), details.join("; "))
    }
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Added => "added",
        Action::Removed => "removed",
        Action::Changed => "changed",
    }
}

fn json(Differences { crds, is_in_doubt }: &Differences) -> String {
    let change = |change: &Change| {
        json!({
            "action": change.action,
            "versions": change.versions,
            "path": change.path.as_ref().map(ToString::to_string),
            "details": change.details,
            "breaking": change.is_breaking(),
            "rules": change.breaks,
            "upstream": change.upstream,
        })
    };
    let crd = |crd: &Difference| {
        let changes: Vec<_> = crd.changes.iter().map(change).collect();
        json!({"name": crd.name, "files": crd.files, "changes": changes})
    };
    inert_json(&json!({"crds": crds.iter().map(crd).collect::<Vec<_>>(), "complete": !is_in_doubt}))
}
