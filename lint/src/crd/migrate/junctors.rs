//! `allOf`, `anyOf`, `oneOf` and `not`, which in `v1` may check values but not declare them.

use crdlint_manifest::Path;
use serde_json::{Value, json};

use super::Choices;
use super::structure::{INT_OR_STRING, Node, is_on, type_of};
use crate::crd::edit::MARKER;

const LISTS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

fn branches<'n>(node: &'n Node, key: &str) -> impl Iterator<Item = &'n Node> + use<'n> {
    node.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
}

/// The types that the branches allow, sorted. None if they do not say.
pub(super) fn types(node: &Node) -> Vec<String> {
    let of_all = branches(node, "allOf").find_map(type_of).map(|ty| vec![ty]);
    let of_any = |key| {
        branches(node, key)
            .map(type_of)
            .collect::<Option<Vec<_>>>()
            .filter(|types| !types.is_empty())
    };
    let mut types =
        of_all.or_else(|| of_any("anyOf")).or_else(|| of_any("oneOf")).unwrap_or_default();
    types.sort_unstable();
    types.dedup();
    types.into_iter().map(str::to_owned).collect()
}

/// Writes the choice between an integer and a string in the one form that `v1` takes.
pub(super) fn spell_int_or_string(node: &mut Node) {
    let is_bare =
        |key| node.contains_key(key) && branches(node, key).all(|branch| branch.len() == 1);
    if let Some(key) = ["anyOf", "oneOf"].into_iter().find(|key| is_bare(*key)) {
        node.retain(|name, _| name != key || key == "anyOf");
        node.insert("anyOf".into(), json!([{"type": "integer"}, {"type": "string"}]));
    }
    node.insert(INT_OR_STRING.into(), true.into());
}

/// Declares outside the junctors each field that only they name, which pruning would otherwise
/// drop.
pub(super) fn declare_what_they_name(node: &mut Node, at: &Path, choices: &mut Choices) {
    for key in LISTS {
        for branch in branches(node, key).cloned().collect::<Vec<_>>() {
            declare(node, &branch, key == "allOf", at, choices);
        }
    }
}

/// A branch that `always` applies lends its own declarations. Any other only shows that a field
/// exists.
fn declare(node: &mut Node, branch: &Node, always: bool, at: &Path, choices: &mut Choices) {
    for key in LISTS {
        branches(branch, key)
            .for_each(|inner| declare(node, inner, always && key == "allOf", at, choices));
    }
    if let (Some(Value::Object(items)), Some(Value::Object(inner))) =
        (node.get_mut("items"), branch.get("items"))
    {
        declare(items, inner, always, &at.child("items"), choices);
    }
    let is_object = type_of(node).is_none_or(|ty| ty == "object");
    if !is_object
        || is_on(node, MARKER)
        || node.get("additionalProperties").is_some_and(Value::is_object)
    {
        return;
    }
    let described = branch.get("properties").and_then(Value::as_object).into_iter().flatten();
    let required = branch.get("required").and_then(Value::as_array).into_iter().flatten();
    let required = required.filter_map(Value::as_str).map(|name| (name, None));
    for (name, inner) in
        described.map(|(name, inner)| (name.as_str(), inner.as_object())).chain(required)
    {
        let Some(Value::Object(properties)) = node.get_mut("properties") else { return };
        let at = at.child("properties").child(name);
        match (properties.get_mut(name), inner) {
            (Some(Value::Object(outer)), Some(inner)) => {
                declare(outer, inner, always, &at, choices)
            }
            (Some(_), _) => {}
            (None, inner) => {
                let lent = inner.filter(|_| always).cloned().map(Value::Object);
                properties.insert(name.into(), lent.unwrap_or_else(|| json!({MARKER: true})));
                choices.record(
                    &at,
                    "was named only in `allOf`, `anyOf` or `oneOf`, and is now declared",
                );
            }
        }
    }
}

/// Removes from the junctors what checks nothing: descriptions, and types that are declared
/// outside.
pub(super) fn strip_what_is_repeated(node: &mut Node, at: &Path, choices: &mut Choices) {
    for key in LISTS.into_iter().chain(["not"]) {
        let Some(written) = node.get(key) else { continue };
        let mut stripped = written.clone();
        strip(&mut stripped, Some(node));
        if stripped != *written {
            node.insert(key.into(), stripped);
            choices.record(at, format!("removed descriptions and repeated types from `{key}`"));
        }
    }
}

fn strip(branch: &mut Value, outer: Option<&Node>) {
    let branch = match branch {
        Value::Array(branches) => {
            return branches.iter_mut().for_each(|branch| strip(branch, outer));
        }
        Value::Object(branch) => branch,
        _ => return,
    };
    let outside = |key: &str| outer.and_then(|outer| outer.get(key));
    branch.retain(|key, value| match key.as_str() {
        "description" | "title" => false,
        "type" | "nullable" | "default" => outside(key) != Some(value),
        _ => true,
    });
    for (key, value) in branch {
        match (key.as_str(), value) {
            ("allOf" | "anyOf" | "oneOf" | "not", value) => strip(value, outer),
            ("items", value) => strip(value, outside(key).and_then(Value::as_object)),
            ("properties", Value::Object(properties)) => {
                for (name, inner) in properties {
                    strip(inner, outside(key).and_then(|declared| declared.get(name)?.as_object()));
                }
            }
            _ => {}
        }
    }
}
