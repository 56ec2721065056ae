//! Defaults that differ, on fields that both sides declare, and on new fields in an atomic list.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::Comparison;
use super::walk::{Pair, Visitor, walk};
use crate::{ListType, Pruning};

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
            walk(
                &mut Defaults { version: &new.name, changes: &mut changes },
                old.pruning(),
                new.pruning(),
            );
        }
        changes
    }
}

struct Defaults<'v> {
    version: &'v str,
    changes: &'v mut Vec<DefaultChange>,
}

impl<'a> Visitor<'a> for Defaults<'_> {
    type Old = Pruning<'a>;
    type New = Pruning<'a>;
    /// Whether the place is an atomic list, or inside one.
    type State = bool;

    fn enter(&mut self, pair: &Pair<Self::Old, Self::New>, parent: Option<&bool>) -> Option<bool> {
        let (old, new) = pair.old.schema().zip(pair.new.schema())?;
        let is_in_atomic = parent == Some(&true);
        let mut report = |path, old, new| {
            self.changes.push(DefaultChange { version: self.version.to_owned(), path, old, new });
        };
        let (before, after) = (&old.keywords().default, &new.keywords().default);
        if before != after {
            report(pair.path.clone(), before.clone(), after.clone());
        }
        for name in
            new.properties.defaulted().filter(|name| is_in_atomic && old.child(name).is_none())
        {
            let default = new.child(name).and_then(|field| field.keywords().default.clone());
            report(pair.path.child(name), None, default);
        }
        Some(is_in_atomic || new.items.is_some() && new.keywords().list_type != Some(ListType::Map))
    }

    fn keys(&mut self, pair: &Pair<Self::Old, Self::New>, _: &mut bool) -> Vec<Segment> {
        let declared = pair.old.schema().into_iter().flat_map(|old| old.properties.names());
        declared.map(Segment::from).chain([Segment::AnyValue]).collect()
    }

    fn has_items(&self, _: &Pair<Self::Old, Self::New>, _: &bool) -> bool {
        true
    }
}
