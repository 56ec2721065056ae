//! Decides how each finding is reported, and so whether it blocks.

use std::collections::HashSet;
use std::ops::Deref;

use super::config::{Config, Setting};
use super::suppression::Suppressions;
use super::{Earlier, Ignore, novelty, overlaps};
use crate::model::{Finding, Found, Reason, Severity};

pub(crate) struct Gate<'a> {
    pub config: &'a Config,
    pub ignores: &'a [Ignore],
    pub earlier: Option<Earlier<'a>>,
    pub scope: Scope<'a>,
    /// Hide the findings that the base has too.
    pub only_new: bool,
}

/// How much a run saw, and so which acceptances it could have matched.
#[derive(Default)]
pub(crate) struct Scope<'a> {
    pub has_base: bool,
    /// All that the configuration speaks of.
    pub is_whole_project: bool,
    pub crd_names: HashSet<&'a str>,
}

/// A finding with the severity that it is reported with. Only `triage` can make or change one.
pub(crate) struct Judged {
    pub(super) finding: Finding,
    severity: Severity,
    /// What an entry must also record, to accept the findings that were merged into it.
    pub(super) merged_records: Vec<String>,
}

pub(crate) struct Triaged {
    pub reported: Vec<Judged>,
    pub accepted: Vec<Judged>,
    /// What `--only-new` hides.
    pub preexisting: Vec<Judged>,
    /// The positions of the acceptances that matched nothing.
    pub stale: Vec<usize>,
}

impl Gate<'_> {
    pub fn apply(&self, Found { mut findings, mut baseline }: Found) -> Triaged {
        let is_off = |finding: &mut Finding| self.config.setting(finding) == Setting::Off;
        let off: Vec<_> = findings.extract_if(.., is_off).collect();
        let mut reported = self.judge(findings);
        let overlapping = overlaps::remove(&mut reported);

        let stale_before = self.only_new.then(|| Suppressions::stale_in_base(self, &mut baseline));
        let mut suppressions = Suppressions::new(self, &baseline);
        let mut accepted: Vec<_> =
            reported.extract_if(.., |judged| suppressions.accepts(&mut judged.finding)).collect();
        // So that an acceptance of one of these is not called stale.
        for mut finding in
            off.into_iter().chain(overlapping.into_iter().map(|judged| judged.finding))
        {
            suppressions.accepts(&mut finding);
        }
        let (stale, accepted_stale) = suppressions.stale();
        reported.extend(self.judge(stale));
        accepted.extend(self.judge(accepted_stale));

        let mut baseline = self.judge(baseline);
        match stale_before {
            // The note that an acceptance is stale is shown until it is removed.
            Some(stale) => baseline.extend(self.judge(stale).into_iter().filter(Judged::blocks)),
            None => baseline.retain(|judged| judged.sites.is_some() || judged.is_in_doubt),
        }
        let are_old = novelty::are_old(&reported, &baseline);
        let (mut shown, mut preexisting) = (Vec::new(), Vec::new());
        for (mut judged, is_old) in reported.into_iter().zip(are_old) {
            if is_old && judged.blocks() {
                judged.finding.add_reason(Reason::Preexisting, "the base has this fault too");
                judged.severity = Severity::Note;
            }
            if is_old && self.only_new { preexisting.push(judged) } else { shown.push(judged) }
        }
        let stale = suppressions.unused_entries().map(|(position, _)| position).collect();
        Triaged { reported: shown, accepted, preexisting, stale }
    }

    /// The configured severity, and then the reasons. Leaves out the rules that are off.
    fn judge(&self, findings: Vec<Finding>) -> Vec<Judged> {
        let judge = |mut finding: Finding| {
            let severity = match self.config.setting(&finding) {
                Setting::Off => return None,
                // That there is no base is no evidence, so it does not undo what the user asks for.
                Setting::To(severity) => severity,
                Setting::Own => {
                    let lacks_base = |sites: &Vec<_>| !self.scope.has_base || sites.is_empty();
                    let may_be_old = finding.sites.as_ref().is_some_and(lacks_base)
                        || finding.is_in_doubt && !self.scope.has_base;
                    if may_be_old && finding.stands() {
                        let why = "it stops only the change that brings it, and there is no base";
                        finding.add_reason(Reason::NoBase, why);
                    }
                    finding.own_severity()
                }
            };
            let severity = if finding.reasons.is_empty() { severity } else { Severity::Note };
            Some(Judged { finding, severity, merged_records: Vec::new() })
        };
        findings.into_iter().filter_map(judge).collect()
    }
}

impl Judged {
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether it is an error or a warning.
    pub fn blocks(&self) -> bool {
        self.severity > Severity::Note
    }

    /// The first, if it has several.
    pub fn reason(&self) -> Option<Reason> {
        self.reasons.first().map(|&(reason, _)| reason)
    }

    /// Why it does not block, and then what its rule has to add.
    pub fn all_notes(&self) -> impl Iterator<Item = String> {
        let reasons = self.reasons.iter();
        let reasons = reasons.map(|(reason, why)| format!("does not block ({reason}): {why}"));
        reasons.chain(self.notes.iter().cloned())
    }
}

impl Deref for Judged {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}
