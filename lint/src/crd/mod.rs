//! CRDs and their objects: what the API server would do with them, and how to repair them.

mod analysis;
pub(crate) mod cluster;
mod context;
pub(crate) mod diff;
pub(crate) mod edit;
pub(crate) mod facts;
mod go;
pub(crate) mod migrate;
mod read;
mod rules;
pub(crate) mod suites;

pub(crate) use analysis::breaks::touched;
pub(crate) use context::Context;
pub(crate) use read::Reader;
pub(crate) use rules::RULES;

use crate::model::{Finding, rule};

pub(crate) fn check(context: &Context<'_>) -> Vec<Finding> {
    // A thread that waits inside a parallel analysis could pick up a rule that waits for it in
    // turn.
    rayon::join(|| context.admissions(), || context.installability());
    let mut findings = rule::run(RULES, context);
    // An edit to a snapshot is still a change to what its users have.
    let alone = findings.iter_mut().filter(|finding| !is_break(finding));
    analysis::bystanders::excuse(context, alone);
    go::link(context.head, &mut findings);
    findings
}

/// Whether it is about a CRD against its base.
fn is_break(finding: &Finding) -> bool {
    RULES.iter().any(|(rule, _)| rule.name == finding.rule && rule.needs_base())
        && finding.rule != "invalid-update"
}
