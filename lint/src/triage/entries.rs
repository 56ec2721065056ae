//! The `[[accept]]` entries that accept some findings, and nothing else.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::model::Finding;
use crate::terminal::is_active;

/// What stands for the reason in an entry to paste.
pub(crate) const ANY_REASON: &str = "why this is intended";
const WIDTH: usize = 100;

/// Findings that differ only in their paths share an entry.
pub(crate) fn entries_for<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    reason: &str,
) -> Vec<String> {
    let mut entries = IndexMap::<_, IndexSet<_>>::new();
    for finding in findings {
        let path = finding.path.as_ref().filter(|path| !path.is_root());
        let paths = entries.entry((subject(finding), path.is_some())).or_default();
        paths.extend(path.map(|path| quoted(&path.to_string())));
    }
    let entry = |((subject, _), paths): ((String, _), IndexSet<_>)| {
        let paths = match &Vec::from_iter(paths)[..] {
            [] => String::new(),
            [path] => format!("path = {path}\n"),
            paths => format!("paths = [\n{}]\n", wrapped(paths)),
        };
        format!("[[accept]]\n{subject}{paths}exact = true\nreason = {}", quoted(reason))
    };
    entries.into_iter().map(entry).collect()
}

fn subject(finding: &Finding) -> String {
    let mut lines = format!("rule = {}\n", quoted(finding.rule));
    lines += &match &finding.resource {
        Some(resource) => format!("resource = {}\n", quoted(resource)),
        None => {
            let name = finding.place.source.path.file_name().unwrap_or_default();
            format!("files = [{}]\n", quoted(&literal(&name.to_string_lossy())))
        }
    };
    if let Some(version) = finding.version.as_ref().filter(|_| !finding.spans_versions) {
        lines += &format!("version = {}\n", quoted(version));
    }
    lines
}

fn wrapped(items: &[String]) -> String {
    let mut lines = Vec::<String>::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() + 2 <= WIDTH) {
            Some(line) => *line += &format!(" {item},"),
            None => lines.push(format!("  {item},")),
        }
    }
    lines.join("\n") + "\n"
}

/// A JSON string is also a TOML one, once it has no character that a terminal would act on.
fn quoted(text: &str) -> String {
    let escape = |it: char| match is_active(it) {
        true => format!("\\u{:04x}", u32::from(it)),
        false => it.to_string(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}

/// The pattern for files with exactly this name.
fn literal(name: &str) -> String {
    let escape = |it: char| r"\*?[]{}#!".contains(it).then_some('\\').into_iter().chain([it]);
    name.chars().flat_map(escape).collect()
}
