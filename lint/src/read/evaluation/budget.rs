//! Bounds the work, depth and output of evaluating a template.

use super::value::{Data, NODE_SIZE, Value};
use crate::facts::Facts;
use crate::source::Place;

const STEPS: usize = 1_000_000;
/// Setting up a call of a module or a template is the work of this many steps.
const CALL_STEPS: usize = 100;
const DEEPEST: usize = 96;
const LARGEST: usize = 4 << 20;

/// Past a limit, values are unknown.
pub(crate) struct Budget {
    fuel: usize,
    depth: usize,
    /// Where a limit was first passed, and which.
    overrun: Option<(Place, String)>,
}

impl Budget {
    pub fn new() -> Self {
        Self { fuel: STEPS, depth: 0, overrun: None }
    }

    pub fn is_spent(&self) -> bool {
        self.fuel == 0
    }

    /// Pays for a step that touches `bytes` of values; false if it cannot.
    pub fn spend(&mut self, bytes: usize, place: &Place) -> bool {
        self.fuel = self.fuel.saturating_sub(1 + bytes / NODE_SIZE);
        self.require(self.fuel > 0, place, || format!("{STEPS} steps"))
    }

    /// Pays for calling a module or a template that is `bytes` large; false if it cannot.
    pub fn spend_on_call(&mut self, bytes: usize, place: &Place) -> bool {
        self.spend(bytes + CALL_STEPS * NODE_SIZE, place)
    }

    /// Goes one level down; if that is allowed, [`Self::leave`] must follow.
    pub fn enter(&mut self, place: &Place) -> bool {
        let is_allowed = self.spend(0, place)
            && self.require(self.depth < DEEPEST, place, || format!("{DEEPEST} levels"));
        self.depth += usize::from(is_allowed);
        is_allowed
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Whether a value or an output may be this large.
    pub fn fits(&mut self, bytes: usize, place: &Place) -> bool {
        self.require(bytes <= LARGEST, place, || format!("{} MB for one value", LARGEST >> 20))
    }

    /// `value`, or an unknown if it is too large or too deep.
    pub fn admit(&mut self, value: Value) -> Value {
        let place = &value.place;
        let copied = if value.depth == 0 { value.size } else { 0 };
        let is_allowed = self.fits(value.size, place)
            && self.require(value.depth < DEEPEST, place, || format!("{DEEPEST} levels"))
            && self.spend(copied.saturating_sub(NODE_SIZE), place);
        if is_allowed { value } else { Self::beyond(place) }
    }

    /// What stands for a value that was not worked out.
    pub fn beyond(place: &Place) -> Value {
        Data::unknown("limit").at(place)
    }

    fn require(&mut self, holds: bool, place: &Place, limit: impl Fn() -> String) -> bool {
        if !holds && self.overrun.is_none() {
            self.overrun = Some((place.clone(), limit()));
        }
        holds
    }

    pub fn report(self, facts: &mut Facts) {
        if let Some((place, limit)) = self.overrun {
            facts.unknown(place, format!("evaluation ran out of its budget of {limit}"));
        }
    }
}
