//! Where a stored object is not the expected one.

use std::collections::BTreeSet;

use crdlint_manifest::Path;
use serde_json::Value;

use crate::model::test_run::Failure;
use crate::terminal::first_few;

const MOST_SHOWN: usize = 10;
/// What the runner or the server makes up.
const IGNORED_METADATA: [&str; 11] = [
    "name",
    "generateName",
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
    "managedFields",
];

pub(super) fn between(expected: &Value, stored: &Value) -> Option<Failure> {
    let mut found = Vec::new();
    compare(Some(&comparable(expected)), Some(&comparable(stored)), &Path::root(), &mut found);
    let side =
        |side: usize| first_few(MOST_SHOWN, found.iter().map(|pair| pair[side].clone())).join("\n");
    (!found.is_empty()).then(|| Failure { is_undecided: false, expected: side(0), actual: side(1) })
}

/// The object without what is not compared.
pub(super) fn comparable(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
            metadata.retain(|key, _| !IGNORED_METADATA.contains(&key.as_str()));
        }
        let is_empty =
            |value: &Value| value.is_null() || value.as_object().is_some_and(|map| map.is_empty());
        fields.retain(|key, value| key != "metadata" || !is_empty(value));
    }
    object
}

fn compare(
    expected: Option<&Value>,
    stored: Option<&Value>,
    at: &Path,
    found: &mut Vec<[String; 2]>,
) {
    match (expected, stored) {
        _ if expected == stored => {}
        (Some(Value::Object(a)), Some(Value::Object(b))) => {
            for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                compare(a.get(key), b.get(key), &at.child(key.as_str()), found);
            }
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) => {
            (0..a.len().max(b.len()))
                .for_each(|index| compare(a.get(index), b.get(index), &at.child(index), found));
        }
        _ => found.push([expected, stored].map(|value| match value {
            Some(value) => format!("{at} is {value}"),
            None => format!("{at} is absent"),
        })),
    }
}
