//! Edits the strings of an object.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

/// `at` is the path of `value`.
pub(super) fn each_string(
    value: &mut Value,
    at: &mut Path,
    visit: &mut impl FnMut(&Path, &mut Value),
) {
    let below: Vec<(Segment, _)> = match value {
        Value::String(_) => return visit(at, value),
        Value::Array(items) => {
            items.iter_mut().enumerate().map(|(index, item)| (index.into(), item)).collect()
        }
        Value::Object(entries) => {
            entries.iter_mut().map(|(key, entry)| (key.as_str().into(), entry)).collect()
        }
        _ => return,
    };
    for (segment, value) in below {
        at.push(segment);
        each_string(value, at, visit);
        at.pop();
    }
}
