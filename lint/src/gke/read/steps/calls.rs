//! Bounds the work of following a workflow, whose templates may call each other without end.

use std::collections::HashSet;

use super::yaml::{NodeId, Parameters, Yaml};
use crate::gke::facts::Facts;

/// Counts the bytes of the templates that are called, and of the parameters that they are given.
pub(super) struct Budget(Option<usize>);

impl Budget {
    const BASE: usize = 16 << 20;
    const PER_BYTE: usize = 64;
    const PER_CALL: usize = 512;
    const PER_PARAMETER: usize = 32;

    pub fn of(workflow: Yaml<'_>) -> Self {
        Self(Some(Self::BASE + Self::PER_BYTE * workflow.node.span().len()))
    }

    pub fn is_spent(&self) -> bool {
        self.0.is_none()
    }

    /// Pays for one call. The first that it cannot pay for is reported.
    pub fn affords(
        &mut self,
        callee: Yaml<'_>,
        parameters: &Parameters,
        facts: &mut Facts,
    ) -> bool {
        let Some(left) = self.0 else { return false };
        let cost =
            Self::PER_CALL + callee.node.span().len() + Self::PER_PARAMETER * parameters.count();
        self.0 = left.checked_sub(cost);
        if self.is_spent() {
            facts.out_of_budget(
                callee.place(),
                "the budget for following calls ran out, so steps may be missing",
            );
        }
        !self.is_spent()
    }
}

/// The calls that are still to be read, each distinct one once.
pub(super) struct Calls<'a, T> {
    pub budget: Budget,
    pending: Vec<(Yaml<'a>, Parameters, T)>,
    seen: HashSet<(NodeId, u64)>,
}

impl<'a, T> Calls<'a, T> {
    pub fn within(workflow: Yaml<'_>) -> Self {
        Self { budget: Budget::of(workflow), pending: Vec::new(), seen: HashSet::new() }
    }

    /// False once the budget is spent.
    pub fn push(
        &mut self,
        callee: Yaml<'a>,
        parameters: Parameters,
        context: T,
        facts: &mut Facts,
    ) -> bool {
        let is_paid = self.budget.affords(callee, &parameters, facts);
        if is_paid && self.seen.insert((callee.id(), parameters.fingerprint())) {
            self.pending.push((callee, parameters, context));
        }
        is_paid
    }

    pub fn pop(&mut self) -> Option<(Yaml<'a>, Parameters, T)> {
        self.pending.pop()
    }
}
