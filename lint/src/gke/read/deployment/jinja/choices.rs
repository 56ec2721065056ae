//! Decides the conditions that rest on something unknown, another way for each render.

use std::collections::{BTreeSet, HashSet, VecDeque};

/// Each render takes its `exceptions` one way and every other condition the opposite way.
pub(crate) struct Choices {
    current: Plan,
    /// The conditions that this render took the usual way.
    met: BTreeSet<String>,
    waiting: VecDeque<Plan>,
    planned: HashSet<Plan>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Plan {
    usually: bool,
    exceptions: BTreeSet<String>,
}

impl Choices {
    pub fn new() -> Self {
        let current = Plan { usually: true, exceptions: BTreeSet::new() };
        let waiting = [current.clone()].into();
        Self { current, met: BTreeSet::new(), waiting, planned: HashSet::new() }
    }

    /// The same condition gets the same answer throughout a render.
    pub(super) fn decide(&mut self, condition: &str) -> bool {
        const MOST_VARIED: usize = 64;
        if self.current.exceptions.contains(condition) {
            return !self.current.usually;
        }
        if self.met.len() < MOST_VARIED {
            self.met.insert(condition.to_owned());
        }
        self.current.usually
    }

    /// Moves to the next render, if any is left: all true, all false, then ever more false ones.
    pub fn advance(&mut self) -> bool {
        let met = std::mem::take(&mut self.met);
        if self.current.usually {
            let all_false =
                (met.len() > 1).then(|| Plan { usually: false, exceptions: BTreeSet::new() });
            let one_more = met.into_iter().map(|condition| {
                let mut plan = self.current.clone();
                plan.exceptions.insert(condition);
                plan
            });
            let plans = all_false.into_iter().chain(one_more);
            self.waiting.extend(plans.filter(|plan| self.planned.insert(plan.clone())));
        }
        self.waiting.pop_front().map(|next| self.current = next).is_some()
    }
}
