//! Tells a fault once when two rules find it.

use std::collections::HashMap;
use std::path::PathBuf;

use crdlint_manifest::Path;

use crate::config::Config;
use crate::finding::{Finding, Severity};
use crate::rules::{RULES, Restates, Sameness};

/// What a finding shares with its restatement.
#[derive(PartialEq, Eq, Hash)]
struct Spot {
    file: PathBuf,
    resource: Option<String>,
    version: Option<String>,
    path: Option<Path>,
    key_offset: Option<usize>,
}

impl Spot {
    fn of(finding: &Finding, sameness: Sameness) -> Self {
        Self {
            file: finding.place.source.path.clone(),
            resource: finding.resource.clone(),
            version: finding.version.clone(),
            path: finding.path.clone(),
            key_offset: (sameness == Sameness::Key).then_some(finding.place.span.start),
        }
    }
}

/// The rules that restate another, by name.
fn restating_rules() -> impl Iterator<Item = (&'static str, Restates)> {
    RULES.iter().filter_map(|rule| Some((rule.name, rule.restates?)))
}

/// Takes out and returns each finding that restates an error or a warning which is at least as grave.
pub(super) fn remove(findings: &mut Vec<Finding>, config: &Config) -> Vec<Finding> {
    let mut removed = Vec::new();
    for (rule, Restates { original, sameness }) in restating_rules() {
        let mut gravest = HashMap::<_, Option<Severity>>::new();
        for finding in findings
            .iter()
            .filter(|finding| finding.rule == original && finding.severity > Severity::Note)
        {
            let severity = gravest.entry(Spot::of(finding, sameness)).or_default();
            *severity = config.severity(finding).max(*severity);
        }
        removed.extend(findings.extract_if(.., |finding| {
            finding.rule == rule
                && gravest
                    .get(&Spot::of(finding, sameness))
                    .is_some_and(|&told| told >= config.severity(finding))
        }));
    }
    removed
}

/// Gives the help and the fix of each removed finding to the one that stays, if both are about one key.
pub(super) fn pass_on_advice(removed: &[Finding], findings: &mut [Finding]) {
    for (rule, Restates { original, sameness }) in restating_rules() {
        if sameness != Sameness::Key {
            continue;
        }
        let of_rule = removed.iter().filter(|finding| finding.rule == rule);
        let by_spot: HashMap<_, _> =
            of_rule.map(|finding| (Spot::of(finding, sameness), finding)).collect();
        for finding in findings.iter_mut().filter(|finding| finding.rule == original) {
            if let Some(restatement) = by_spot.get(&Spot::of(finding, sameness)) {
                finding.help.clone_from(&restatement.help);
                finding.fix.clone_from(&restatement.fix);
            }
        }
    }
}
