//! The rules. Each is one file that holds its manual and its check, and is listed here.

mod context;
mod manual;
mod merge;
mod pairing;
mod pulls;

pub(crate) use context::{Context, Settings};
pub(crate) use manual::{Example, Sample};
pub(crate) use merge::merge;

use crate::finding::Finding;

pub(crate) struct Rule {
    /// States the fault, never the remedy.
    pub name: &'static str,
    /// What it finds, in one sentence.
    pub summary: &'static str,
    /// Why that matters, and how the severity is chosen. Markdown.
    pub why: &'static str,
    /// What to do about it. Markdown.
    pub fix: &'static str,
    pub example: Example,
    pub check: fn(&Context<'_>) -> Vec<Finding>,
}

// A CRD against its base.

// A CRD alone.
mod removed_api;

// An object against its CRD.

// Image pulls and node identity.
mod gcp_secret_image_pull;
mod key_as_pull_secret;

/// In the order of the manual.
pub(crate) const RULES: &[&Rule] = &[
    // A CRD against its base.

    // A CRD alone.
    &removed_api::RULE,
    // An object against its CRD.

    // Image pulls and node identity.
    &gcp_secret_image_pull::RULE,
    &key_as_pull_secret::RULE,
];

/// Rules run one after another, so each may use every core and the context's shared analyses.
pub(crate) fn run(context: &Context<'_>) -> Vec<Finding> {
    let named = |rule: &&Rule| {
        let name = rule.name;
        (rule.check)(context).into_iter().map(move |finding| Finding { rule: name, ..finding })
    };
    RULES.iter().flat_map(named).collect()
}
