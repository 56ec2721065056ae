//! The caller's own objects, as evidence.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{Comparison, Evidence, Sighting};
use crate::json::children;
use crate::witness::Side;
use crate::{Admission, Pruning};

/// The metadata that a witness keeps. The rest is long, or stops a create.
const KEPT_METADATA: [&str; 4] = ["name", "generateName", "namespace", "labels"];

/// An object that the base accepts, cut down to what the base keeps.
pub(super) struct Specimen {
    index: usize,
    pub object: Value,
    unchecked: Option<String>,
    /// What the head does with it.
    pub fate: Admission,
}

impl Comparison<'_> {
    /// The objects written in this side's version that the head prunes or refuses.
    pub(super) fn specimens(&self, old: &Side, objects: &[Value]) -> Vec<Specimen> {
        let api_version = format!("{}/{}", old.crd.group, old.version.name);
        let specimen = |(index, object): (usize, &Value)| {
            let mut object = object.clone();
            if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.retain(|key, _| KEPT_METADATA.contains(&key.as_str()));
            }
            for version in [old.version].into_iter().chain(old.storage()) {
                version.prune(&mut object);
            }
            let fate = self.budget.server.admit(self.head, &object);
            if fate.pruned.is_empty() && fate.violations.is_empty() {
                return None;
            }
            let before = self.budget.server.admit(self.base, &object);
            let unchecked = before.unchecked.into_iter().next().map(|check| check.reason);
            let is_whole = before.violations.is_empty() && before.pruned.is_empty();
            is_whole.then_some(Specimen { index, object, unchecked, fate })
        };
        let objects = objects.iter().enumerate();
        objects
            .filter(|(_, object)| object["apiVersion"] == api_version)
            .filter_map(specimen)
            .collect()
    }
}

impl Specimen {
    pub fn sighting(&self, path: Path) -> Sighting {
        let object = self.object.clone();
        let evidence = match self.unchecked.clone() {
            Some(reason) => Evidence::Unchecked(object, reason),
            None => Evidence::Witness(object),
        };
        Sighting { index: self.index, path, evidence }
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
