//! Makes one finding of a fault that stands in several copies or versions of a CRD.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Judged;
use super::entries::record;
use crate::check::registry;
use crate::model::{Edit, Finding, Related};

/// Returns the findings in the order of every report: worst first, then by rule and by place.
pub(crate) fn merge(mut findings: Vec<Judged>) -> Vec<Judged> {
    findings.sort_by_cached_key(|finding| {
        let place = finding.place.in_file();
        (
            Reverse(finding.severity()),
            registry::rules().position(|rule| rule.name == finding.rule),
            place.source.path.clone(),
            place.span.start,
            finding.stopped.as_ref().map(|(_, step)| (step.source.path.clone(), step.span.start)),
            finding.message.clone(),
        )
    });
    let mut merged = Vec::<Judged>::with_capacity(findings.len());
    let mut first_of_fault = HashMap::<_, usize>::new();
    for finding in findings {
        let is_duplicate = |last: &Judged| {
            (last.rule, &last.place, &last.message, &last.stopped)
                == (finding.rule, &finding.place, &finding.message, &finding.stopped)
        };
        if let Some(last) = merged.last_mut().filter(|last| is_duplicate(last)) {
            last.merged_records.push(record(&finding));
            last.finding.spans_versions |= last.version != finding.version;
            continue;
        }
        let Some(cause) = finding.cause.clone() else {
            merged.push(finding);
            continue;
        };
        match first_of_fault.entry((
            finding.rule,
            finding.resource.clone(),
            finding.path.clone(),
            cause,
        )) {
            Entry::Occupied(first) => {
                let first = &mut merged[*first.get()];
                first.merged_records.extend(finding.blocks().then(|| record(&finding)));
                absorb(&mut first.finding, finding.finding);
            }
            Entry::Vacant(unseen) => {
                unseen.insert(merged.len());
                merged.push(finding);
            }
        }
    }
    // Versions that share a schema by an anchor ask for the same edit.
    for fix in merged.iter_mut().filter_map(|judged| judged.finding.fix.as_mut()) {
        let mut seen = HashSet::new();
        fix.edits.retain(|Edit { place, replacement }| {
            seen.insert((Arc::as_ptr(&place.source), place.span.clone(), replacement.clone()))
        });
    }
    merged
}

fn absorb(first: &mut Finding, repeat: Finding) {
    first.spans_versions |= first.version != repeat.version;
    let is_other_file = !first.place.shares_file(&repeat.place);
    let message = match repeat.version.filter(|version| Some(version) != first.version.as_ref()) {
        Some(version) if is_other_file => format!("also in {version} of another copy"),
        Some(version) => format!("also in {version}"),
        None if is_other_file => "also in another copy".to_owned(),
        None => "also here".to_owned(),
    };
    first.related.push(Related { place: repeat.place, message, is_repeat: true });
    if let (Some(fix), Some(more)) = (&mut first.fix, repeat.fix) {
        fix.edits.extend(more.edits);
    }
}
