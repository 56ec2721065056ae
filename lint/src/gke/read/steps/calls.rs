//! Bounds the work of following a workflow, whose templates may call each other without end.

use std::collections::HashSet;

use crdlint_manifest::Budget;

use super::yaml::{NodeId, Parameters, Yaml};
use crate::gke::facts::Facts;

/// A step is a byte of a template that is called.
const BASE_STEPS: usize = 16 << 20;
const STEPS_PER_BYTE: usize = 64;
const CALL_STEPS: usize = 512;
const PARAMETER_STEPS: usize = 32;

pub(super) fn budget_for(workflow: Yaml<'_>) -> Budget {
    Budget::new(BASE_STEPS + STEPS_PER_BYTE * workflow.node.span().len())
}

/// Pays for one call. The first that cannot be paid for is reported.
pub(super) fn affords(
    budget: &Budget,
    callee: Yaml<'_>,
    parameters: &Parameters,
    facts: &mut Facts,
) -> bool {
    let cost = CALL_STEPS + callee.node.span().len() + PARAMETER_STEPS * parameters.count();
    if !budget.is_spent() && budget.spend(cost).is_err() {
        let message = "the budget for following calls ran out, so steps may be missing";
        facts.out_of_budget(callee.place(), message);
    }
    !budget.is_spent()
}

/// The calls that are still to be read, each distinct one once.
pub(super) struct Calls<'a, T> {
    pub budget: Budget,
    pending: Vec<(Yaml<'a>, Parameters, T)>,
    seen: HashSet<(NodeId, u64)>,
}

impl<'a, T> Calls<'a, T> {
    pub fn within(workflow: Yaml<'_>) -> Self {
        Self { budget: budget_for(workflow), pending: Vec::new(), seen: HashSet::new() }
    }

    /// False once the budget is spent.
    pub fn push(
        &mut self,
        callee: Yaml<'a>,
        parameters: Parameters,
        context: T,
        facts: &mut Facts,
    ) -> bool {
        let is_paid = affords(&self.budget, callee, &parameters, facts);
        if is_paid && self.seen.insert((callee.id(), parameters.fingerprint())) {
            self.pending.push((callee, parameters, context));
        }
        is_paid
    }

    pub fn pop(&mut self) -> Option<(Yaml<'a>, Parameters, T)> {
        self.pending.pop()
    }
}
