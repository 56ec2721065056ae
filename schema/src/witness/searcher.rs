//! What searches share: the server that they ask, their budgets, and what their work costs.

use crdlint_manifest::{Budget, Growth};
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

/// Runs the searches of one comparison or audit, one after another.
#[derive(Debug)]
pub(crate) struct Searcher {
    /// The budget of the current search.
    search: Budget,
    total: Budget,
    pub server: ApiServer,
}

impl Searcher {
    pub fn new(server: ApiServer) -> Self {
        Self { search: Budget::new(ONE_SEARCH), total: Budget::new(ALL_SEARCHES), server }
    }

    /// The steps that it takes to judge a value with this JSON.
    pub fn cost_of(json: &str) -> usize {
        1 + json.len() / 256
    }

    /// Gives the next search its share.
    pub fn restart(&self) {
        self.search.refill();
    }

    /// Takes `steps`, and says whether the search may go on.
    pub fn spend(&self, steps: usize) -> bool {
        self.search.spend(steps).and(self.total.spend(steps)).is_ok()
    }

    /// Takes `steps` from the total alone, for work that grows with the CRD. A large CRD then gets
    /// fewer searches rather than shorter ones.
    pub fn spend_on_overhead(&self, steps: usize) {
        _ = self.total.spend(steps);
    }

    /// The steps that it takes to get one node's defaults and constraints ready.
    pub fn cost_of_node(schema: &Schema) -> usize {
        let own = schema.keywords();
        let rules: usize =
            own.validations.iter().map(|rule| 1 + rule.rule.len() / RULE_BYTES_A_STEP).sum();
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
        ONE_SEARCH - self.search.left().min(self.total.left())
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
        self.search.is_spent() || self.total.is_spent()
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
        let (searcher, list) = (Searcher::new(ApiServer::default()), json!(vec![1; 4000]));
        assert!(!searcher.affords_copies(&list, 4000));
        assert_eq!(searcher.total.left(), ALL_SEARCHES);
        assert!(searcher.affords_copies(&list, 40));
        assert!(searcher.total.left() < ALL_SEARCHES);
    }

    #[test]
    fn overhead_shortens_a_search_only_once_the_total_is_short() {
        let searcher = Searcher::new(ApiServer::default());
        searcher.spend_on_overhead(ALL_SEARCHES - ONE_SEARCH);
        assert_eq!(searcher.spent(), 0);
        searcher.spend_on_overhead(ONE_SEARCH);
        searcher.restart();
        assert!(searcher.ran_out());
    }
}
