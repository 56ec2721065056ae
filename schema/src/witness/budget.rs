//! A bound on the work of searching, counted in steps so that results do not depend on the machine.

use std::cell::Cell;

/// A step is about the work of building or judging one small value.
const ONE_SEARCH: usize = 40_000;
const ALL_SEARCHES: usize = 50 * ONE_SEARCH;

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

    pub fn ran_out(&self) -> bool {
        self.search.get() == 0
    }
}
