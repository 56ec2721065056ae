//! Removes what `v1` refuses and nothing can express. That only ever lets more objects through.

use crdlint_manifest::{Path, Segment};
use crdlint_schema::{Crd, Misread, MisreadKind, Problem};
use serde_json::Value;

use super::structure::mark;
use super::{Choices, Schemas, take, value_at};
use crate::crd::edit::MARKER;

const LIST_KEYWORDS: [&str; 2] = ["x-kubernetes-list-type", "x-kubernetes-list-map-keys"];

/// The old server ignored these, and the new one refuses them. Correcting one could refuse stored
/// objects.
pub(super) fn drop_unknown_keys(draft: &mut Value, old: &Crd, choices: &mut Choices) {
    for Misread { path, kind } in &old.misreads {
        let key = path.last_key().unwrap_or_default();
        let is_known_to_v1 =
            matches!(key, "jsonPath" | "x-kubernetes-validations" | "selectableFields");
        if is_known_to_v1 || matches!(kind, MisreadKind::WrongType { .. }) {
            continue;
        }
        let Some(value) = take(draft, path) else { continue };
        let was_kept =
            old.preserve_unknown_fields && matches!(kind, MisreadKind::UnknownKeyword { .. });
        if was_kept && adopt(draft, path, &value) {
            choices.record(path, format!("`{key}` stood outside `properties`, unchecked, and is now one that keeps anything"));
            continue;
        }
        // Misspelt `properties`, or a misspelt marker, shows that the object holds more than it
        // lists.
        let hints_at_more =
            value.is_object() && !key.starts_with("x-") || key.to_lowercase().contains("preserve");
        let is_opened = was_kept && hints_at_more && open(draft, &path.parent());
        choices.record(
            path,
            with_opening(format!("removed `{key}`, which the server never knew"), is_opened),
        );
    }
}

/// Declares a property whose `schema` was written at `path`, beside `properties` instead of in
/// them.
fn adopt(draft: &mut Value, path: &Path, schema: &Value) -> bool {
    let name = path.last_key().filter(|_| schema["type"].is_string());
    let siblings =
        value_at(draft, &path.parent().child("properties")).and_then(Value::as_object_mut);
    let Some((name, siblings)) = name.zip(siblings) else { return false };
    let description = schema.get("description").map(|text| ("description", text.clone()));
    siblings
        .entry(name)
        .or_insert(description.into_iter().chain([(MARKER, true.into())]).collect());
    true
}

/// Removes the keyword behind each problem that has one, and says whether any had.
pub(super) fn drop_refused(schemas: &mut Schemas<'_>, new: &Crd, problems: &[Problem]) -> bool {
    let mut has_dropped = false;
    for problem in problems {
        let Some((root, below)) = schemas.split(new, &problem.path) else { continue };
        let Some((node, keyword)) = culprit(root, below) else { continue };
        let Some(value) = take(schemas.draft, &node.child(keyword)) else { continue };
        if LIST_KEYWORDS.contains(&keyword) {
            LIST_KEYWORDS
                .iter()
                .for_each(|keyword| drop(take(schemas.draft, &node.child(*keyword))));
        }
        let declared_keys =
            matches!(keyword, "additionalProperties" | "patternProperties") && value != false;
        let is_opened = declared_keys && open(schemas.draft, &node);
        let choice =
            with_opening(format!("removed `{keyword}`, since {}", problem.message), is_opened);
        schemas.choices.record(&node.child(keyword), choice);
        has_dropped = true;
    }
    has_dropped
}

/// The last schema outside junctors on the way `below` the one `at`, and its keyword that the way
/// takes.
fn culprit(at: Path, below: &[Segment]) -> Option<(Path, &str)> {
    let [Segment::Key(keyword), rest @ ..] = below else { return None };
    match (keyword.as_str(), rest) {
        ("properties", [name, rest @ ..]) => {
            culprit(at.child("properties").child(name.clone()), rest)
        }
        ("items" | "additionalProperties", [_, ..]) => culprit(at.child(keyword.as_str()), rest),
        _ => Some((at, keyword)),
    }
}

fn open(draft: &mut Value, at: &Path) -> bool {
    let node = value_at(draft, at).and_then(Value::as_object_mut);
    node.filter(|node| node.contains_key("properties")).is_some_and(mark)
}

fn with_opening(choice: String, is_opened: bool) -> String {
    if is_opened { choice + "; it now keeps unlisted keys" } else { choice }
}
