//! CRDs and their objects: what the API server would do with them, and how to repair them.

mod analysis;
pub(crate) mod cluster;
mod context;
pub(crate) mod edit;
pub(crate) mod facts;
mod go;
pub(crate) mod migrate;
mod read;
mod rules;
pub(crate) mod suites;

pub(crate) use analysis::unparsed;
pub(crate) use context::Context;
pub(crate) use read::Reader;
pub(crate) use rules::RULES;

use crate::finding::Finding;
use crate::rule;

pub(crate) fn check(context: &Context<'_>) -> Vec<Finding> {
    // A thread that waits inside a parallel analysis could pick up a rule that waits for it in
    // turn.
    rayon::join(|| context.admissions(), || context.installs());
    let mut findings = rule::run(RULES, context);
    go::link(context.head, &mut findings);
    findings
}
