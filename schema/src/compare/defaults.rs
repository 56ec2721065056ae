//! Defaults that differ, on fields that both sides declare, and on new fields in an atomic list.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::Comparison;
use crate::{ListType, Schema};

/// A field whose default was added, changed or removed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DefaultChange {
    /// The version whose schema has it.
    pub version: String,
    /// The field's place in an object.
    pub path: Path,
    /// The default in the base.
    pub old: Option<Value>,
    /// The default in the head.
    pub new: Option<Value>,
}

impl Comparison<'_> {
    /// The defaults that differ, in each version that is served or stored.
    pub fn default_changes(&self) -> Vec<DefaultChange> {
        let mut changes = Vec::new();
        for (old, new) in self.shared().filter(|(_, new)| new.served || new.storage) {
            if let (Some(before), Some(after)) = (&old.schema, &new.schema) {
                walk(before, after, &mut Path::root(), false, &new.name, &mut changes);
            }
        }
        changes
    }
}

fn walk(
    old: &Schema,
    new: &Schema,
    path: &mut Path,
    is_atomic: bool,
    version: &str,
    into: &mut Vec<DefaultChange>,
) {
    if old == new {
        return;
    }
    let (before, after) = (&old.keywords().default, &new.keywords().default);
    if before != after {
        let (old, new) = (before.clone(), after.clone());
        into.push(DefaultChange { version: version.to_owned(), path: path.clone(), old, new });
    }
    for name in new.properties.defaulted().filter(|name| is_atomic && old.child(name).is_none()) {
        let new = new.child(name).and_then(|field| field.keywords().default.clone());
        let (version, path) = (version.to_owned(), path.child(name));
        into.push(DefaultChange { version, path, old: None, new });
    }
    let is_atomic =
        is_atomic || new.items.is_some() && new.keywords().list_type != Some(ListType::Map);
    let properties =
        old.properties.iter().map(|(name, old)| (name.into(), Some(old), new.child(name)));
    let others = [
        (Segment::AnyItem, old.items.as_deref(), new.items.as_deref()),
        (Segment::AnyValue, old.map_values(), new.map_values()),
    ];
    for (segment, old, new) in properties.chain(others) {
        if let (Some(old), Some(new)) = (old, new) {
            path.push(segment);
            walk(old, new, path, is_atomic, version, into);
            path.pop();
        }
    }
}
