//! Tells a fault once when two rules find it.

use std::collections::HashMap;
use std::path::PathBuf;

use crdlint_manifest::Path;

use crate::config::Config;
use crate::finding::{Finding, Severity};
use crate::rules::RULES;

/// What a finding shares with its restatement.
#[derive(PartialEq, Eq, Hash)]
struct Spot {
    file: PathBuf,
    resource: Option<String>,
    version: Option<String>,
    path: Option<Path>,
}

impl Spot {
    fn of(finding: &Finding) -> Self {
        Self {
            file: finding.place.source.path.clone(),
            resource: finding.resource.clone(),
            version: finding.version.clone(),
            path: finding.path.clone(),
        }
    }
}

/// Takes out and returns each finding that restates an error or a warning which is at least as
/// grave.
pub(super) fn remove(findings: &mut Vec<Finding>, config: &Config) -> Vec<Finding> {
    let mut removed = Vec::new();
    for (rule, original) in RULES.iter().filter_map(|rule| Some((rule.name, rule.restates?))) {
        let mut gravest = HashMap::<_, Option<Severity>>::new();
        for finding in findings
            .iter()
            .filter(|finding| finding.rule == original && finding.severity > Severity::Note)
        {
            let severity = gravest.entry(Spot::of(finding)).or_default();
            *severity = config.severity(finding).max(*severity);
        }
        removed.extend(findings.extract_if(.., |finding| {
            finding.rule == rule
                && gravest
                    .get(&Spot::of(finding))
                    .is_some_and(|&told| told >= config.severity(finding))
        }));
    }
    removed
}
