//! Tells a fault once when two rules find it.

use std::collections::HashMap;
use std::path::PathBuf;

use crdlint_manifest::Path;

use crate::check::registry;
use crate::model::{Finding, Severity};
use crate::triage::config::Config;

/// What a finding shares with one that it overlaps.
#[derive(PartialEq, Eq, Hash)]
struct Subject {
    file: PathBuf,
    resource: Option<String>,
    version: Option<String>,
    path: Option<Path>,
}

impl Subject {
    fn of(finding: &Finding) -> Self {
        Self {
            file: finding.place.source.path.clone(),
            resource: finding.resource.clone(),
            version: finding.version.clone(),
            path: finding.path.clone(),
        }
    }
}

/// Takes out and returns each finding that overlaps an error or a warning which is at least as
/// grave.
pub(super) fn remove(findings: &mut Vec<Finding>, config: &Config) -> Vec<Finding> {
    let mut removed = Vec::new();
    for (rule, original) in registry::rules().filter_map(|rule| Some((rule.name, rule.overlaps?))) {
        let mut gravest = HashMap::<_, Option<Severity>>::new();
        for finding in findings
            .iter()
            .filter(|finding| finding.rule == original && finding.severity > Severity::Note)
        {
            let severity = gravest.entry(Subject::of(finding)).or_default();
            *severity = config.severity(finding).max(*severity);
        }
        removed.extend(findings.extract_if(.., |finding| {
            finding.rule == rule
                && gravest
                    .get(&Subject::of(finding))
                    .is_some_and(|&told| told >= config.severity(finding))
        }));
    }
    removed
}
