//! Reading and editing a JSON value by path.

use crdlint_manifest::{Path, Segment};
use serde_json::{Map, Value};

/// The key that stands for any key of a map, or any undeclared one.
pub(crate) const ANY_KEY: &str = "any-key";

/// Like [`Map::get`], but among a few keys looking is quicker than hashing.
#[inline]
pub(crate) fn field<'v>(fields: &'v Map<String, Value>, name: &str) -> Option<&'v Value> {
    if fields.len() > 16 {
        return fields.get(name);
    }
    fields.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// Whether it is a string, a number or a boolean.
pub(crate) fn is_scalar(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.is_boolean()
}

/// The characters of a string, the items of a list or the keys of an object.
pub(crate) fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => value.as_str().unwrap_or_default().chars().count(),
    }
}

/// What a segment matches in a value.
pub(crate) fn children<'v>(value: &'v Value, segment: &Segment) -> Vec<(Segment, &'v Value)> {
    match (value, segment) {
        (Value::Array(items), Segment::AnyItem) => (0..).map(Segment::Index).zip(items).collect(),
        (Value::Object(fields), Segment::AnyValue) => {
            fields.iter().map(|(name, field)| (name.as_str().into(), field)).collect()
        }
        _ => step(value, segment).map(|child| (segment.clone(), child)).into_iter().collect(),
    }
}

/// The value at a path. A wildcard stands for the first item, or for [`ANY_KEY`].
pub(crate) fn value_at<'v>(value: &'v Value, path: &Path) -> Option<&'v Value> {
    path.segments().iter().try_fold(value, step)
}

fn step<'v>(value: &'v Value, segment: &Segment) -> Option<&'v Value> {
    match segment {
        Segment::Key(name) => value.get(name),
        Segment::AnyValue => value.get(ANY_KEY),
        Segment::Index(index) => value.get(index),
        Segment::AnyItem => value.get(0),
    }
}

/// A copy of `value` with `new` at `path`, whose last step need not exist yet.
pub(crate) fn replaced(value: &Value, path: &[Segment], new: Value) -> Value {
    let Some((segment, rest)) = path.split_first() else { return new };
    let new = replaced(step(value, segment).unwrap_or(&Value::Null), rest, new);
    let mut copy = value.clone();
    match (&mut copy, segment) {
        (Value::Object(fields), Segment::Key(name)) => fields.extend([(name.clone(), new)]),
        (Value::Object(fields), Segment::AnyValue) => fields.extend([(ANY_KEY.to_owned(), new)]),
        (Value::Array(items), Segment::AnyItem) => items.push(new),
        (Value::Array(items), Segment::Index(index)) => {
            if let Some(item) = items.get_mut(*index) {
                *item = new;
            }
        }
        _ => {}
    }
    copy
}

/// A copy of `value` without one key or item.
pub(crate) fn without(value: &Value, segment: &Segment) -> Value {
    match (value, segment) {
        (Value::Object(fields), Segment::Key(name)) => {
            fields.clone().into_iter().filter(|(key, _)| key != name).collect()
        }
        (Value::Array(items), Segment::Index(index)) => items
            .iter()
            .enumerate()
            .filter(|(at, _)| at != index)
            .map(|(_, item)| item.clone())
            .collect(),
        _ => value.clone(),
    }
}
