//! Pipelines and the clusters that they run on: whether each step can pull its image.

mod context;
pub(crate) mod facts;
mod placement;
mod pulls;
pub(crate) mod read;
mod rules;

use std::cmp::Reverse;
use std::collections::HashSet;

pub(crate) use context::{Context, Settings};
pub(crate) use placement::Declared as Environment;
use rayon::prelude::*;
pub(crate) use rules::RULES;

use crate::model::{Finding, Found, Rule};

pub(crate) fn check(context: &Context<'_>) -> Found {
    let of_rule = |(rule, check): &(&Rule, rules::Check)| {
        let findings = check(context);
        let has_sites =
            findings.iter().any(|finding| finding.sites.iter().any(|sites| !sites.is_empty()));
        let base = context.of_base().filter(|_| has_sites);
        let mut found = Found { findings, baseline: base.as_ref().map(check).unwrap_or_default() };
        found.iter_mut().for_each(|finding| finding.rule = rule.name);
        found
    };
    let Found { mut findings, baseline } = RULES.par_iter().with_max_len(1).map(of_rule).sum();
    findings.extend(pulls::charts::brought(context));
    // What several environments share is reported once, as it is in the worst of them.
    findings.sort_by_key(|finding| Reverse(finding.stands().then(|| finding.own_severity())));
    let mut seen = HashSet::new();
    findings.retain(|Finding { rule, place, resource, message, stopped, .. }| {
        let (file, part) = (place.source.path.clone(), place.source.part().map(str::to_owned));
        let subject = (resource.clone(), stopped.as_ref().map(|(_, step)| step.to_string()));
        seen.insert((*rule, file, part, place.in_file().span, subject, message.clone()))
    });
    Found { findings, baseline }
}
