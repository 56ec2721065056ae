//! Every rule, by name.

use crate::model::Rule;
use crate::triage::stale_acceptance;
use crate::{crd, gke};

/// In the order of the manual.
pub(crate) fn rules() -> impl Iterator<Item = &'static Rule> {
    let crd = crd::RULES.iter().map(|&(rule, _)| rule);
    let gke = gke::RULES.iter().map(|&(rule, _)| rule);
    crd.chain(gke).chain([&stale_acceptance::RULE])
}

/// The rule called `name`, or a complaint for the user.
pub(crate) fn find(name: &str) -> Result<&'static Rule, String> {
    rules().find(|rule| rule.name == name).ok_or_else(|| {
        match crdlint_manifest::suggest(name, rules().map(|rule| rule.name)) {
            Some(meant) => format!("unknown rule `{name}`; did you mean `{meant}`?"),
            None => format!("unknown rule `{name}`; `crdlint explain` lists the rules"),
        }
    })
}
