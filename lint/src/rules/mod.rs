//! The rules. Each is one file that holds its manual and its check, and is listed here.

mod admissions;
mod attribution;
mod changes;
mod context;
mod copies;
mod manual;
mod objects;
mod pairing;
mod path_set;
mod pulls;
mod spelling;
mod versions;

pub(crate) use context::{Context, Settings};
use manual::{Example, Sample};

use rayon::prelude::*;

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
    /// A rule that finds some of the same faults. Where both do, only that one reports.
    pub restates: Option<&'static str>,
    example: Example,
    check: fn(&Context<'_>) -> Vec<Finding>,
}

// A CRD against its base.
mod crd_removed;
mod default_changed;
mod identity_changed;
mod pruning_regression;
mod validation_regression;
mod version_removed;

// A CRD alone.
mod diverging_copies;
mod invalid_crd;
mod lossy_version;
mod opaque_object;
mod oversized_crd;
mod removed_api;
mod unknown_keyword;
mod unreachable_field;

// An object against its CRD.
mod invalid_object;
mod invalid_profile_plugin;
mod pruned_field;

// Image pulls and node identity.
mod autoprovisioning_identity;
mod control_plane_identity;
mod deprecated_role;
mod gcp_secret_image_pull;
mod implicit_scopes;
mod ip_forwarding_disabled;
mod key_as_pull_secret;
mod missing_pull_scope;
mod missing_registry_role;
mod port_by_index;
mod unknown_scope;

// crdlint's own settings.
pub(crate) mod stale_acceptance;

/// In the order of the manual.
pub(crate) const RULES: &[&Rule] = &[
    // A CRD against its base.
    &pruning_regression::RULE,
    &validation_regression::RULE,
    &version_removed::RULE,
    &crd_removed::RULE,
    &identity_changed::RULE,
    &default_changed::RULE,
    // A CRD alone.
    &invalid_crd::RULE,
    &removed_api::RULE,
    &opaque_object::RULE,
    &unknown_keyword::RULE,
    &unreachable_field::RULE,
    &lossy_version::RULE,
    &diverging_copies::RULE,
    &oversized_crd::RULE,
    // An object against its CRD.
    &pruned_field::RULE,
    &invalid_object::RULE,
    &invalid_profile_plugin::RULE,
    // Image pulls and node identity.
    &gcp_secret_image_pull::RULE,
    &key_as_pull_secret::RULE,
    &missing_pull_scope::RULE,
    &implicit_scopes::RULE,
    &unknown_scope::RULE,
    &autoprovisioning_identity::RULE,
    &missing_registry_role::RULE,
    &control_plane_identity::RULE,
    &ip_forwarding_disabled::RULE,
    &deprecated_role::RULE,
    &port_by_index::RULE,
    // crdlint's own settings.
    &stale_acceptance::RULE,
];

pub(crate) fn run(context: &Context<'_>) -> Vec<Finding> {
    // A thread that waits inside this parallel analysis could pick up a rule that waits for it in
    // turn.
    context.admissions();
    let named = |rule: &&Rule| {
        let name = rule.name;
        (rule.check)(context).into_iter().map(move |finding| Finding { rule: name, ..finding })
    };
    RULES.par_iter().with_max_len(1).flat_map_iter(named).collect()
}

/// The rule called `name`, or a complaint for the user.
pub(crate) fn find(name: &str) -> Result<&'static Rule, String> {
    RULES.iter().copied().find(|rule| rule.name == name).ok_or_else(|| {
        match crdlint_manifest::suggest(name, RULES.iter().map(|rule| rule.name)) {
            Some(meant) => format!("unknown rule `{name}`; did you mean `{meant}`?"),
            None => format!("unknown rule `{name}`; `crdlint explain` lists the rules"),
        }
    })
}

impl Rule {
    /// Whether it is about a change, and so finds nothing without a base.
    pub fn needs_base(&self) -> bool {
        !self.example.base.is_empty()
    }

    pub fn ran_in(&self, context: &Context<'_>) -> bool {
        context.base.is_some() || !self.needs_base()
    }
}
