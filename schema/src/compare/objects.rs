//! The caller's own objects, as evidence.

use std::sync::Arc;

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{Comparison, Evidence, Hit};
use crate::json::children;
use crate::witness::Side;
use crate::{Admission, Programs, Pruning, Request, Schema};

/// The metadata that a witness keeps. The rest is long, or stops a create.
const KEPT_METADATA: [&str; 4] = ["name", "generateName", "namespace", "labels"];

/// An object that is hit in more places is the witness only where none can be made.
const MOST_PLACES: usize = 100;

/// One of the caller's objects that the base accepts and the head prunes or refuses, cut down to what
/// the base keeps.
pub(super) struct Affected {
    pub index: usize,
    pub object: Value,
    evidence: Arc<Evidence>,
    /// What the head does with it.
    pub in_head: Admission,
}

impl Comparison<'_> {
    /// The objects written in this side's version that the head prunes or refuses.
    pub(super) fn affected(&self, old: &Side, objects: &[Value]) -> Vec<Affected> {
        let api_version = format!("{}/{}", old.crd.group, old.version.name);
        let mut programs = Programs::default();
        let mut admit = |crd, object: &Value| {
            self.searcher.server.admit(crd, Request::from(object).with_programs(&mut programs))
        };
        let real = |(index, object): (usize, &Value)| {
            let mut object = object.clone();
            if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.retain(|key, _| KEPT_METADATA.contains(&key.as_str()));
            }
            for version in [old.version].into_iter().chain(old.storage()) {
                version.prune(&mut object);
            }
            let in_head = admit(self.head, &object);
            if in_head.pruned.is_empty() && in_head.violations.is_empty() {
                return None;
            }
            let before = admit(self.base, &object);
            let unchecked = before.unchecked.into_iter().next().map(|check| check.cause);
            let is_whole = before.violations.is_empty() && before.pruned.is_empty();
            let mut versions = self.base.versions.iter().chain(&self.head.versions);
            let has_password = versions.any(|version| has_password(version.pruning(), &object));
            let evidence = Arc::new(match unchecked {
                _ if has_password => Evidence::Withheld,
                Some(cause) => Evidence::Unchecked(object.clone(), cause),
                None => Evidence::Witness(object.clone()),
            });
            is_whole.then_some(Affected { index, object, evidence, in_head })
        };
        let objects = objects.iter().enumerate();
        objects.filter(|(_, object)| object["apiVersion"] == api_version).filter_map(real).collect()
    }
}

impl Affected {
    pub fn hit(&self, path: Path) -> Hit {
        let is_crowded = self.in_head.pruned.len() + self.in_head.violations.len() > MOST_PLACES;
        Hit { index: self.index, path, evidence: Arc::clone(&self.evidence), is_crowded }
    }

    /// The values at a path with wildcards, each with its own path.
    pub fn values_at(&self, path: &Path) -> Vec<(Path, &Value)> {
        let mut found = vec![(Path::root(), &self.object)];
        for segment in path.segments() {
            let below = found.iter().flat_map(|(at, value)| {
                children(value, segment).into_iter().map(|(step, child)| (at.child(step), child))
            });
            found = below.collect();
        }
        found
    }
}

fn has_password(place: Pruning, value: &Value) -> bool {
    let is_password = |schema: &Schema| schema.keywords().format.as_deref() == Some("password");
    let below = match value {
        Value::Array(_) => children(value, &Segment::AnyItem),
        _ => children(value, &Segment::AnyValue),
    };
    place.schema().is_some_and(is_password)
        || (below.iter())
            .any(|(step, child)| place.step(step).is_some_and(|place| has_password(place, child)))
}

/// A place in one object as a place in any: with `[*]` for each index, and `.*` for each key of a
/// map.
pub(super) fn generalise(root: Pruning, path: &Path) -> Path {
    let mut place = Some(root);
    let general = path.segments().iter().map(|segment| {
        let is_map =
            place.and_then(Pruning::schema).is_some_and(|schema| schema.map_values().is_some());
        place = place.and_then(|place| place.step(segment));
        match segment {
            Segment::Index(_) => Segment::AnyItem,
            Segment::Key(_) if is_map => Segment::AnyValue,
            _ => segment.clone(),
        }
    });
    general.collect()
}
