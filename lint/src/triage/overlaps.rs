//! Tells a fault once when two rules find it.

use std::collections::HashMap;
use std::path::PathBuf;

use crdlint_manifest::Path;

use super::Judged;
use crate::check::registry;
use crate::model::{Finding, Severity};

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
pub(super) fn remove(findings: &mut Vec<Judged>) -> Vec<Judged> {
    let mut removed = Vec::new();
    for (rule, original) in registry::rules().filter_map(|rule| Some((rule.name, rule.overlaps?))) {
        let mut gravest = HashMap::new();
        for judged in findings.iter().filter(|judged| judged.rule == original && judged.stands()) {
            let severity = gravest.entry(Subject::of(judged)).or_insert(Severity::Note);
            *severity = judged.severity().max(*severity);
        }
        removed.extend(findings.extract_if(.., |judged| {
            judged.rule == rule
                && gravest.get(&Subject::of(judged)).is_some_and(|&told| told >= judged.severity())
        }));
    }
    removed
}
