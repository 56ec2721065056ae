//! Growing an object until its CRDs accept it, one edit at a time, the most promising first.

use std::collections::{BTreeMap, HashSet};

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{Marks, Predicate, Searcher, Side, Slot, cases};
use crate::json::{children, replaced, value_at, without};
use crate::{Cause, Programs};

/// How many times more it costs to judge an object by a whole CRD than by one constraint.
const ADMISSION: usize = 16;
/// How many objects are judged before a seed is given up.
const MAX_TRIES: usize = 250;
/// How many values are tried for one field.
const MAX_VALUES: usize = 12;

/// A search for an object that every side accepts and that the first keeps whole.
pub(crate) struct Search<'a> {
    pub sides: &'a [&'a Side<'a>],
    /// Where new values come from, the preferred first.
    pub roots: &'a [Slot<'a>],
    /// What the object is wanted for. No edit may undo it.
    pub shows: &'a dyn Fn(&Value) -> bool,
    pub searcher: &'a Searcher,
}

pub(crate) struct Found {
    pub object: Value,
    /// Why the engine could not check all of it.
    pub unchecked: Option<Cause>,
}

/// What stands between an object and acceptance.
struct Faults<'a> {
    refused: Vec<(&'a Side<'a>, Path)>,
    unchecked: Option<Cause>,
}

/// A constraint that an object breaks.
struct Breach<'a> {
    path: Path,
    slot: Slot<'a>,
    predicate: Predicate<'a>,
}

impl<'a> Search<'a> {
    pub fn complete(&self, seed: Value) -> Option<Found> {
        let mut seen = HashSet::new();
        let (mut queue, mut programs) = (BTreeMap::new(), Programs::default());
        let (mut objects, mut repairing) = (vec![seed], None::<Breach>);
        while seen.len() < MAX_TRIES {
            for object in objects.drain(..).filter(|object| (self.shows)(object)) {
                let text = object.to_string();
                let cost = ADMISSION * Searcher::cost_of(&text);
                if !seen.insert(text) {
                    continue;
                }
                if !self.searcher.spend(cost) {
                    return None;
                }
                let Some(faults) = self.faults(&object, &mut programs) else { continue };
                if faults.refused.is_empty() {
                    return Some(Found { object, unchecked: faults.unchecked });
                }
                // One mended breach can uncover others, and is progress all the same.
                let stuck = repairing.as_ref().is_some_and(|breach| breach.is_in(&object));
                let distance = faults.refused.len() + 2 * usize::from(stuck);
                queue.insert((distance, seen.len()), (object, faults));
            }
            let (object, faults) = queue.pop_first()?.1;
            repairing = faults
                .refused
                .iter()
                .find_map(|(side, path)| breach(side, &object, path, self.searcher));
            objects = repairing.iter().flat_map(|breach| self.repairs(&object, breach)).collect();
        }
        None
    }

    /// `None` if the first side does not keep the object whole.
    fn faults(&self, object: &Value, programs: &mut Programs<'a>) -> Option<Faults<'a>> {
        let mut faults = Faults { refused: Vec::new(), unchecked: None };
        for (index, side) in self.sides.iter().enumerate() {
            let admission = side.admit(object, programs, self.searcher);
            let is_kept =
                admission.violations.is_empty().then(|| is_kept(side, object, &admission.stored));
            if index == 0 && (!admission.pruned.is_empty() || is_kept == Some(false)) {
                return None;
            }
            faults
                .refused
                .extend(admission.violations.into_iter().map(|found| (*side, found.path)));
            let unchecked = admission.unchecked.into_iter().next().map(|unchecked| unchecked.cause);
            faults.unchecked = faults.unchecked.or(unchecked);
        }
        Some(faults)
    }

    fn repairs(&self, object: &Value, breach: &Breach) -> Vec<Value> {
        let Some(value) = value_at(object, &breach.path) else { return Vec::new() };
        let slots = self.roots.iter().filter_map(|root| root.follow(&breach.path));
        let marks = breach.predicate.constraint.marks(&breach.slot);
        let edits = slots.flat_map(|slot| edits(&slot, &marks, value, self.searcher));
        edits.map(|edit| replaced(object, breach.path.segments(), edit)).collect()
    }
}

impl Breach<'_> {
    fn is_in(&self, object: &Value) -> bool {
        value_at(object, &self.path)
            .is_some_and(|value| self.predicate.refuses(&self.slot.normalise(value)))
    }
}

/// Whether all of an object is stored. Besides unknown keys, the server drops nulls and empty
/// metadata.
fn is_kept(side: &Side, object: &Value, stored: &Value) -> bool {
    fn is_within(part: &Value, whole: &Value) -> bool {
        match (part, whole) {
            (Value::Object(fields), Value::Object(all)) => fields
                .iter()
                .all(|(key, field)| all.get(key).is_some_and(|kept| is_within(field, kept))),
            (Value::Array(items), Value::Array(all)) => {
                items.iter().zip(all).all(|(a, b)| is_within(a, b))
            }
            _ => part == whole,
        }
    }
    let mut fields = object.as_object().into_iter().flatten();
    fields.all(|(key, field)| {
        (key == "status" && side.version.status_subresource)
            || stored.get(key).is_some_and(|kept| is_within(field, kept))
    })
}

/// The broken constraint at `path` or nearest above it: a violation may blame a field below its
/// cause.
fn breach<'a>(
    side: &'a Side,
    object: &Value,
    path: &Path,
    searcher: &Searcher,
) -> Option<Breach<'a>> {
    (0..=path.segments().len()).rev().find_map(|depth| {
        let path: Path = path.segments().iter().take(depth).cloned().collect();
        let slot = side.request_root().follow(&path)?;
        let value = slot.normalise(value_at(object, &path)?);
        let mut predicates =
            slot.constraints().into_iter().map(|own| own.predicate(&slot, &searcher.server));
        let predicate = predicates.find(|predicate| predicate.refuses(&value))?;
        Some(Breach { path, slot, predicate })
    })
}

/// The values that differ from `value` in one marked spot.
fn edits(slot: &Slot, marks: &Marks, value: &Value, searcher: &Searcher) -> Vec<Value> {
    let fresh = |slot: &Slot, marks| cases(slot, marks, MAX_VALUES, searcher).values.into_iter();
    let (mut found, is_searched) = (Vec::new(), marks.quantifiers > 0);
    for (segment, marks) in &marks.below {
        let Some(child) = slot.step(segment) else { continue };
        let present = children(value, segment);
        // A rule may want one more item.
        if present.is_empty() || (*segment == Segment::AnyItem && is_searched) {
            found.extend(
                fresh(&child, marks).map(|new| replaced(value, std::slice::from_ref(segment), new)),
            );
        }
        for (at, old) in present.into_iter().take(2) {
            let edited = edits(&child, marks, old, searcher).into_iter();
            found.extend(edited.map(|new| replaced(value, std::slice::from_ref(&at), new)));
            found.push(without(value, &at));
        }
    }
    if marks.below.is_empty() || !marks.sizes.is_empty() {
        found.extend(fresh(slot, marks));
    }
    found
}
