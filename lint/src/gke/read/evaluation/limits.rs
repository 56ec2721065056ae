//! Bounds the work, depth and output of evaluating a module, a template or a script.

use crdlint_manifest::Budget;

use super::value::{Data, NODE_SIZE, Value};
use crate::gke::facts::{Facts, Grant, Pool};
use crate::model::Place;

const STEPS: usize = 1_000_000;
/// Setting up a call of a module or a template is the work of this many steps.
const CALL_STEPS: usize = 100;
/// A scope that is not familiar is compared with all that are, and may become a finding.
const UNFAMILIAR_SCOPE_STEPS: usize = 100;
/// What being refused for depth costs, so that a recursion that branches ends soon.
const TOO_DEEP_STEPS: usize = 1000;
/// A step pays for this much of the code that it runs, whose names it may copy or compare.
const CODE_PER_STEP: usize = 1024;
/// A step pays for this much of a value that is only read, or of the facts that are made of it.
const READ_PER_STEP: usize = 4 * NODE_SIZE;
const DEEPEST: usize = 96;
const LARGEST: usize = 4 << 20;

/// Past a limit, values are unknown.
pub(crate) struct Limits {
    steps: Budget,
    depth: usize,
    /// Where a limit was first passed, and which.
    overrun: Option<(Place, String)>,
}

impl Limits {
    pub fn new() -> Self {
        Self { steps: Budget::new(STEPS), depth: 0, overrun: None }
    }

    pub fn is_spent(&self) -> bool {
        self.steps.is_spent()
    }

    /// Pays for a step that touches `bytes` of values; false if it cannot.
    pub fn spend(&mut self, bytes: usize, place: &Place) -> bool {
        self.spend_steps(1 + bytes / NODE_SIZE, place)
    }

    /// Pays for calling a module or a template that is `bytes` large; false if it cannot.
    pub fn spend_on_call(&mut self, bytes: usize, place: &Place) -> bool {
        self.spend_steps(CALL_STEPS + bytes / NODE_SIZE, place)
    }

    /// Pays for going over `bytes` of values, however cheaply they were made; false if it cannot.
    pub fn spend_on_reading(&mut self, bytes: usize, place: &Place) -> bool {
        self.spend_steps(bytes / READ_PER_STEP, place)
    }

    /// Pays for judging the scopes of `pools`, which may all come from one shared list.
    pub fn spend_on_pools(&mut self, pools: &[Pool]) {
        for scope in pools.iter().flat_map(|pool| pool.identity.scopes.known()) {
            let steps = if scope.is_familiar() { 1 } else { UNFAMILIAR_SCOPE_STEPS };
            self.spend_steps(steps, &scope.place);
        }
    }

    /// Pays for keeping `grants`, of which a few roles and members make many.
    pub fn spend_on_grants(&mut self, grants: &[Grant]) {
        for Grant { member, role, place, .. } in grants {
            // Its remedy is about as large again.
            self.spend_on_reading(2 * (size_of::<Grant>() + member.len()) + role.len(), place);
        }
    }

    pub fn spend_steps(&mut self, steps: usize, place: &Place) -> bool {
        self.require(self.steps.spend(steps).is_ok(), place, || format!("{STEPS} steps"))
    }

    /// Goes one level down, into the code at `place`; if that is allowed, [`Self::leave`] must
    /// follow.
    pub fn enter(&mut self, place: &Place) -> bool {
        if !self.spend_steps(1 + place.span.len() / CODE_PER_STEP, place) {
            return false;
        }
        if !self.require(self.depth < DEEPEST, place, || format!("{DEEPEST} levels")) {
            self.spend_steps(TOO_DEEP_STEPS, place);
            return false;
        }
        self.depth += 1;
        true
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
            facts.out_of_budget(place, format!("evaluation ran out of its budget of {limit}"));
        }
    }
}
