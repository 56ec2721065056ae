//! CRDs and their objects: what the API server would do with them, and how to repair them.

mod analysis;
mod checks;
pub(crate) mod cluster;
mod context;
pub(crate) mod diff;
pub(crate) mod edit;
pub(crate) mod facts;
pub(crate) mod given;
mod go;
pub(crate) mod migrate;
mod read;
mod rules;
mod secrets;
pub(crate) mod suites;

use std::collections::HashSet;
use std::sync::PoisonError;

pub(crate) use analysis::admissions::with_programs;
pub(crate) use analysis::attribution::may_matter;
pub(crate) use analysis::breaks::touched;
pub(crate) use analysis::upgrade::count_changes;
pub(crate) use context::Context;
pub(crate) use go::read_later as read_go_later;
use rayon::prelude::*;
pub(crate) use read::Reader;
pub(crate) use rules::RULES;
pub(crate) use secrets::{is_secret, secrets};

use self::analysis::pairing::Pair;
use self::checks::Check;
use self::facts::CrdCopy;
use crate::model::{About, Finding, Found, Rule};

pub(crate) fn check(context: &Context<'_>) -> Found {
    context.prepare(None);
    run(context, |_, _| true)
}

/// What the `wanted` rules find in a base, and have not looked for there already.
pub(crate) fn baseline(
    base: &Context<'_>,
    head: &Context<'_>,
    wanted: &HashSet<&str>,
) -> Vec<Finding> {
    base.prepare(Some(head));
    run(base, |rule, check| wanted.contains(rule.name) && !check.has_baseline()).findings
}

/// What the rules about a change find.
pub(crate) fn breaks(context: &Context<'_>) -> Found {
    run(context, |rule, _| rule.about == About::Change)
}

/// The other copies whose history may show that a break only catches up with them.
pub(crate) fn leaders(context: Context<'_>) -> Vec<&CrdCopy> {
    if context
        .pairs()
        .iter()
        .any(|&pair| !analysis::breaks::copies_ahead(&context, pair).is_empty())
    {
        breaks(&context);
    }
    context.leaders.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Each copy in the head, with a version that it has lost and that its base did not store.
pub(crate) fn retired_versions<'a>(context: &Context<'a>) -> Vec<(&'a CrdCopy, &'a str)> {
    let of_pair = |&Pair { base, head }: &Pair<'a>| {
        let gone = base.crd.versions.iter().filter(|old| head.crd.version(&old.name).is_none());
        gone.filter(|old| !old.storage).map(move |old| (head, &*old.name))
    };
    context.pairs().iter().flat_map(of_pair).collect()
}

fn run(context: &Context<'_>, is_wanted: impl Fn(&Rule, Check) -> bool) -> Found {
    let checks =
        RULES.iter().flat_map(|&(rule, checks)| checks.iter().map(move |&check| (rule, check)));
    let checks: Vec<_> = checks.filter(|&(rule, check)| is_wanted(rule, check)).collect();
    let roles = analysis::roles::Reasons::of(context);
    let run_one = |&(rule, check): &(&Rule, Check)| {
        let mut found = check.run(context);
        found.iter_mut().for_each(|finding| finding.rule = rule.name);
        if rule.about != About::Change {
            found.findings.iter_mut().for_each(|finding| roles.add_to(finding));
        }
        found.findings.iter_mut().for_each(|finding| _ = go::link(context, rule, finding));
        found
    };
    checks.par_iter().with_max_len(1).map(run_one).sum()
}
