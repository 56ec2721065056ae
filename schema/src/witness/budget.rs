//! A bound on the work of searching, counted in steps so that results do not depend on the machine.

use std::cell::Cell;

use crdlint_manifest::Growth;
use serde_json::Value;

/// A step is about the work of building or judging one small value.
const ONE_SEARCH: usize = 40_000;
const ALL_SEARCHES: usize = 50 * ONE_SEARCH;
/// The bytes of a copied value that make a step.
const SMALL_VALUE: usize = 64;

/// The steps left to the current search, and to all the searches of one comparison.
#[derive(Debug)]
pub(crate) struct Budget {
    search: Cell<usize>,
    total: Cell<usize>,
}

impl Budget {
    pub fn new() -> Self {
        Self { search: Cell::new(ONE_SEARCH), total: Cell::new(ALL_SEARCHES) }
    }

    /// The steps that it takes to judge a value with this JSON.
    pub fn cost_of(json: &str) -> usize {
        1 + json.len() / 256
    }

    /// Gives the next search its share.
    pub fn restart(&self) {
        self.search.set(ONE_SEARCH.min(self.total.get()));
    }

    /// Takes `steps`, and says whether the search may go on.
    pub fn spend(&self, steps: usize) -> bool {
        for left in [&self.search, &self.total] {
            left.set(left.get().saturating_sub(steps));
        }
        !self.ran_out()
    }

    /// What the current search has taken, if it began with a full share.
    pub fn spent(&self) -> usize {
        ONE_SEARCH - self.search.get()
    }

    /// Like [`Self::spend`], for copies of `value`: those of nested lists multiply.
    pub fn spend_on_copies(&self, value: &Value, copies: usize) -> bool {
        let mut growth = Growth::default();
        let size = growth.add(value, 0).map_or(usize::MAX, |()| growth.least_size());
        self.spend(copies.saturating_mul(1 + size / SMALL_VALUE))
    }

    pub fn ran_out(&self) -> bool {
        self.search.get() == 0
    }
}
