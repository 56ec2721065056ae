//! A bound on the work of searching, counted in steps so that results do not depend on the machine.

use std::cell::Cell;

use crdlint_manifest::Growth;
use serde_json::Value;

use crate::{ApiServer, Schema};

/// A step is about the work of building or judging one small value.
const ONE_SEARCH: usize = 40_000;
pub(crate) const ALL_SEARCHES: usize = 50 * ONE_SEARCH;
/// The bytes of a copied value that make a step.
const SMALL_VALUE: usize = 64;
/// The steps of a value of 3 MiB, the most that the server reads.
const LARGEST_COPY: usize = (3 << 20) / SMALL_VALUE;
const RULE_BYTES_A_STEP: usize = 8;

/// The steps left to the current search, and to all the searches of one comparison.
#[derive(Debug)]
pub(crate) struct Budget {
    search: Cell<usize>,
    total: Cell<usize>,
    /// What the steps are spent on asking.
    pub server: ApiServer,
}

impl Budget {
    pub fn new(server: ApiServer) -> Self {
        Self { search: Cell::new(ONE_SEARCH), total: Cell::new(ALL_SEARCHES), server }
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

    /// Takes `steps` from the total alone, for work that grows with the CRD. A large CRD then gets
    /// fewer searches rather than shorter ones.
    pub fn spend_on_overhead(&self, steps: usize) {
        self.total.set(self.total.get().saturating_sub(steps));
        self.search.set(self.search.get().min(self.total.get()));
    }

    /// The steps that it takes to get one node's defaults and constraints ready.
    pub fn cost_of_node(schema: &Schema) -> usize {
        let own = schema.keywords();
        let rules: usize =
            own.validations.iter().map(|it| 1 + it.rule.len() / RULE_BYTES_A_STEP).sum();
        let branches = own.all_of.len() + own.any_of.len() + own.one_of.len();
        rules + branches + schema.required.len() + schema.properties.defaulted().count()
    }

    /// The same for every node that `value` reaches. A list's items share theirs.
    pub fn cost_of_admission(schema: &Schema, value: &Value) -> usize {
        let below = match (value, &schema.items) {
            (Value::Object(fields), _) => fields
                .iter()
                .filter_map(|(key, field)| Some(Self::cost_of_admission(schema.child(key)?, field)))
                .sum(),
            (Value::Array(items), Some(schema)) => {
                items.iter().map(|item| Self::cost_of_admission(schema, item)).max().unwrap_or(0)
            }
            _ => 0,
        };
        Self::cost_of_node(schema) + below
    }

    /// What the current search has taken, if it began with a full share.
    pub fn spent(&self) -> usize {
        ONE_SEARCH - self.search.get()
    }

    /// Like [`Self::spend`], for copies of `value`: those of nested lists multiply.
    pub fn spend_on_copies(&self, value: &Value, copies: usize) -> bool {
        self.spend(copies.saturating_mul(1 + bulk(value)))
    }

    /// Whether so many copies of `value` are worth building. If so, they are paid for as overhead.
    pub fn affords_copies(&self, value: &Value, copies: usize) -> bool {
        let steps = copies.saturating_mul(bulk(value));
        if steps > LARGEST_COPY {
            return false;
        }
        self.spend_on_overhead(steps);
        !self.ran_out()
    }

    pub fn ran_out(&self) -> bool {
        self.search.get() == 0
    }
}

/// How many small values make up this one.
fn bulk(value: &Value) -> usize {
    let mut growth = Growth::default();
    growth.add(value, 0).map_or(usize::MAX, |()| growth.least_size()) / SMALL_VALUE
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn copies_larger_than_a_request_are_not_afforded_and_cost_nothing() {
        let (budget, list) = (Budget::new(ApiServer::default()), json!(vec![1; 4000]));
        assert!(!budget.affords_copies(&list, 4000));
        assert_eq!(budget.total.get(), ALL_SEARCHES);
        assert!(budget.affords_copies(&list, 40));
        assert!(budget.total.get() < ALL_SEARCHES);
    }

    #[test]
    fn overhead_shortens_a_search_only_once_the_total_is_short() {
        let budget = Budget::new(ApiServer::default());
        budget.spend_on_overhead(ALL_SEARCHES - ONE_SEARCH);
        assert_eq!(budget.spent(), 0);
        budget.spend_on_overhead(ONE_SEARCH);
        budget.restart();
        assert!(budget.ran_out());
    }
}
