//! Decides which findings count: severities, acceptances, the baseline and merging.

mod baseline;
mod comments;
pub(crate) mod config;
pub(crate) mod entries;
pub(crate) mod ignores;
mod merge;
mod overlaps;
pub(crate) mod stale_acceptance;
mod suppression;

use std::collections::HashSet;

use self::config::Config;
pub(crate) use self::ignores::Ignore;
use self::suppression::Suppressions;
use crate::model::Finding;

pub(crate) struct Triage<'a> {
    pub config: &'a Config,
    pub ignores: &'a [Ignore],
    pub scope: Scope<'a>,
}

/// How much a run saw, and so which acceptances it could have matched.
pub(crate) struct Scope<'a> {
    pub has_base: bool,
    /// All that the configuration speaks of.
    pub is_whole_project: bool,
    pub crd_names: HashSet<&'a str>,
}

pub(crate) struct Triaged {
    /// Worst first.
    pub findings: Vec<Finding>,
    pub suppressed: usize,
    pub preexisting: usize,
    /// The positions of the acceptances that matched nothing.
    pub stale: Vec<usize>,
}

impl Triage<'_> {
    /// `baseline` holds the findings of the base, if those are to be hidden.
    pub fn apply(&self, mut findings: Vec<Finding>, baseline: Vec<Finding>) -> Triaged {
        let mut overlapping = overlaps::remove(&mut findings, self.config);

        let mut suppressions = Suppressions::new(self);
        let mut suppressed = suppressions.remove_accepted(&mut findings);
        // So that an acceptance of one of these is not called stale.
        suppressions.remove_accepted(&mut overlapping);

        // That an acceptance is stale can be accepted too, so those that do so come last.
        let mut stale = suppressions.stale(|rule| rule != stale_acceptance::RULE.name);
        suppressed.extend(suppressions.remove_accepted(&mut stale));
        findings.extend(stale);
        findings.extend(suppressions.stale(|rule| rule == stale_acceptance::RULE.name));

        let mut findings = self.with_configured_severity(findings);
        let preexisting = baseline::remove(&mut findings, &self.with_configured_severity(baseline));
        let [suppressed, preexisting] = [suppressed, preexisting].map(|it| merge::merge(it).len());
        let stale = suppressions.unused_entries().map(|(position, _)| position).collect();
        Triaged { findings: merge::merge(findings), suppressed, preexisting, stale }
    }

    fn with_configured_severity(&self, findings: Vec<Finding>) -> Vec<Finding> {
        findings
            .into_iter()
            .filter_map(|finding| {
                Some(Finding { severity: self.config.severity(&finding)?, ..finding })
            })
            .collect()
    }
}
