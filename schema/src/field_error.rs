//! A violation in the API server's own words.

use std::collections::HashMap;

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use crate::json::value_at;
use crate::verdict::Verdict;
use crate::{Schema, Violation, ViolationKind};

/// One line for each violation. Where the server's words were not kept, ours stand in its frame.
pub(crate) fn all(verdict: &Verdict, schema: Option<&Schema>, object: &Value) -> Vec<String> {
    let said: HashMap<_, _> =
        verdict.said.iter().map(|(it, words)| ((&it.path, &it.message), words)).collect();
    let line = |Violation { path, kind, message }: &Violation| {
        // The server's own walks write a map's key in brackets, and its OpenAPI library does not.
        let has_brackets = matches!(kind, ViolationKind::Rule | ViolationKind::Duplicate);
        let place = if path.is_root() {
            "<nil>".to_owned()
        } else {
            spelt(path, schema.filter(|_| has_brackets))
        };
        match (said.get(&(path, message)), value_at(object, path)) {
            (Some(words), _) => format!("{place}: {words}"),
            (None, None) if *kind == ViolationKind::Required => format!("{place}: Required value"),
            (None, value) => format!("{place}: {}", invalid(value.unwrap_or_default(), message)),
        }
    };
    verdict.violations.iter().map(line).collect()
}

pub(crate) fn invalid(value: &Value, detail: &str) -> String {
    format!("Invalid value: {value}: {detail}")
}

/// How the server's OpenAPI library words a fault.
pub(crate) fn in_body(path: &Path, value: &Value, detail: &str) -> String {
    invalid(value, &format!("{} in body {detail}", spelt(path, None)))
}

/// With a schema, the keys of its maps are in brackets.
fn spelt(path: &Path, mut schema: Option<&Schema>) -> String {
    let mut text = String::new();
    for segment in path.segments() {
        let is_map = schema.is_some_and(|it| it.map_values().is_some());
        match segment {
            Segment::Key(key) if is_map => text += &format!("[{key}]"),
            Segment::Key(key) if text.is_empty() => text += key,
            Segment::Key(key) => text += &format!(".{key}"),
            Segment::Index(index) => text += &format!("[{index}]"),
            Segment::AnyItem | Segment::AnyValue => text += "[*]",
        }
        schema = schema.and_then(|schema| match segment {
            Segment::Key(key) => schema.child(key),
            _ => schema.items.as_deref(),
        });
    }
    text
}
