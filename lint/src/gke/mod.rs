//! Pipelines and the clusters that they run on: whether each step can pull its image.

mod context;
pub(crate) mod facts;
mod placement;
mod pulls;
pub(crate) mod read;
mod rules;

pub(crate) use context::{Context, Settings};
pub(crate) use rules::RULES;

use crate::finding::Finding;
use crate::rule;

pub(crate) fn check(context: &Context<'_>) -> Vec<Finding> {
    rule::run(RULES, context)
}
