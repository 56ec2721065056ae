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

use crate::model::{Finding, Rule};

pub(crate) fn check(context: &Context<'_>) -> Vec<Finding> {
    let of_rule = |(rule, check): &(&Rule, rules::Check)| {
        let mut findings = check(context);
        findings.iter_mut().for_each(|finding| finding.rule = rule.name);
        findings
    };
    let mut findings: Vec<_> = RULES.par_iter().with_max_len(1).flat_map_iter(of_rule).collect();
    // What several environments share is reported once, as it is in the worst of them.
    findings.sort_by_key(|finding| Reverse(finding.stands().then(|| finding.own_severity())));
    let mut seen = HashSet::new();
    findings.retain(|Finding { rule, place, resource, message, .. }| {
        let (file, part) = (place.source.path.clone(), place.source.part().map(str::to_owned));
        seen.insert((*rule, file, part, place.in_file().span, resource.clone(), message.clone()))
    });
    findings
}
