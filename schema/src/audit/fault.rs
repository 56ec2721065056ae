//! Why the server refuses a given value at a given place.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{Audit, in_witness};
use crate::compare::describe;
use crate::json::{replaced, value_at};
use crate::witness::{Constraint, Slot, sample, sample_with};

/// A constraint that a value, or a part of it, does not meet.
pub struct Fault {
    /// The part. For a missing key, where it should be.
    pub path: Path,
    /// What validation sees there.
    pub value: Option<Value>,
    /// What is asked, worded to follow the path.
    pub requirement: String,
    /// Where that is in the CRD's document.
    pub source: Path,
    /// Whether every key on the way from the value to the part is required.
    pub is_required: bool,
}

impl Audit<'_> {
    /// The first fault of `value` at `path`, and of each value in its keys.
    pub fn faults_of(&self, path: &Path, value: &Value) -> Vec<Fault> {
        let (mut faults, side) = (Vec::new(), self.side());
        let slot = side.as_ref().and_then(|side| side.root().follow(path));
        if let Some(slot) = slot.filter(|slot| !(value.is_null() && slot.drops_null())) {
            self.find_faults(&slot, path, &slot.normalise(value), true, &mut faults);
        }
        faults
    }

    fn find_faults(
        &self,
        slot: &Slot,
        at: &Path,
        value: &Value,
        is_required: bool,
        faults: &mut Vec<Fault>,
    ) {
        let constraints = slot.constraints();
        let refuses = |constraint: &&Constraint| {
            !constraint.is_for_updates() && constraint.predicate(slot, self.server).refuses(value)
        };
        if let Some(&constraint) = constraints.iter().find(refuses) {
            let (keyword, requirement) =
                describe(constraint, &Slot::new(slot.pruning(), Vec::new(), Vec::new()));
            let (path, value) = match constraint {
                Constraint::Required(key) => (at.child(key), None),
                _ => (at.clone(), Some(value.clone())),
            };
            let source = self.source(at).child(keyword);
            faults.push(Fault { path, value, requirement, source, is_required });
        }
        for (key, child) in value.as_object().into_iter().flatten() {
            let requires = |constraint: &Constraint| matches!(constraint, Constraint::Required(name) if name == key);
            if let Some(below) = slot.key(key) {
                let is_required = is_required && constraints.iter().any(requires);
                self.find_faults(&below, &at.child(key.as_str()), child, is_required, faults);
            }
        }
    }

    /// An object that has `value` at `path`, and that the server refuses for `fault`.
    pub fn refused(&self, path: &Path, value: &Value, fault: &Fault) -> Option<Value> {
        let side = self.side()?;
        let (above, searcher) = (path.parent(), &self.searcher);
        let parent = sample(&self.begin(&side, &above)?, searcher);
        let seed = sample_with(&[side.root()], above.segments(), parent, searcher);
        // With all else in order, the refusal is for this value alone.
        let whole =
            self.complete(&side, seed.clone(), &|object| value_at(object, &above).is_some());
        let whole = whole.unwrap_or(seed);
        let object = match path.segments().last()? {
            Segment::AnyItem => {
                replaced(&whole, in_witness(&above).segments(), Value::Array(vec![value.clone()]))
            }
            _ => replaced(&whole, in_witness(path).segments(), value.clone()),
        };
        let (violations, blamed) =
            (self.write(self.server, &object, None).violations, in_witness(&fault.path));
        violations.iter().any(|violation| blamed.covers(&violation.path)).then_some(object)
    }
}
