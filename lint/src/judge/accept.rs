//! Applies `[[accept]]` entries and ignore comments, and notices those that no longer apply.

use std::collections::HashMap;
use std::path::Path;

use super::Judge;
use crate::config::Acceptance;
use crate::facts::Ignore;
use crate::finding::Finding;
use crate::rules::{self, Context, stale_acceptance};

/// Takes the accepted findings out and returns them, and adds one for each stale acceptance.
pub(super) fn remove_accepted(
    findings: &mut Vec<Finding>,
    context: &Context<'_>,
    judge: &Judge<'_>,
) -> Vec<Finding> {
    let mut entries: Vec<_> = judge.config.acceptances.iter().map(|entry| (entry, false)).collect();
    let mut comments = HashMap::<&Path, Vec<(&Ignore, bool)>>::new();
    for ignore in &context.head.ignores {
        comments.entry(&ignore.place.source.path).or_default().push((ignore, false));
    }
    let accepted = findings.extract_if(.., |finding| {
        // Both, so that each acceptance that applies is marked as used.
        mark(&mut entries, |entry| entry.accepts(finding)) | mark_comments(&mut comments, finding)
    });
    let accepted = accepted.collect();

    let unused_entries =
        entries.iter().filter(|(entry, used)| !used && could_match(entry, context, judge));
    findings
        .extend(unused_entries.map(|(entry, _)| stale_acceptance::stale(&entry.place, entry.rule)));
    let unused_comments = comments.into_values().flatten().filter(|(_, used)| !used);
    findings.extend(unused_comments.filter_map(|(ignore, _)| match rules::find(&ignore.rule) {
        Ok(rule) => rule.ran_in(context).then(|| stale_acceptance::stale(&ignore.place, rule.name)),
        Err(complaint) => Some(stale_acceptance::misspelt(&ignore.place, complaint)),
    }));
    accepted
}

fn mark<T>(acceptances: &mut [(&T, bool)], applies: impl Fn(&T) -> bool) -> bool {
    acceptances
        .iter_mut()
        .filter(|(acceptance, _)| applies(acceptance))
        .map(|(_, used)| *used = true)
        .count()
        > 0
}

/// A comment may stand at any place that the finding points to.
fn mark_comments(comments: &mut HashMap<&Path, Vec<(&Ignore, bool)>>, finding: &Finding) -> bool {
    let places = finding.related.iter().map(|related| &related.place).chain([&finding.place]);
    places.filter(|place| place.source.revision.is_none()).fold(false, |found, place| {
        let Some(in_file) = comments.get_mut(place.source.path.as_path()) else { return found };
        let line = place.in_file().position().line;
        mark(in_file, |ignore| ignore.rule == finding.rule && ignore.lines.contains(&line)) || found
    })
}

/// A check of one folder, or with no base, says nothing about the other entries.
fn could_match(entry: &Acceptance, context: &Context<'_>, judge: &Judge<'_>) -> bool {
    let sees_resource =
        || context.head.crds.iter().any(|copy| Some(&copy.crd.name) == entry.resource.as_ref());
    rules::find(entry.rule).is_ok_and(|rule| rule.ran_in(context))
        && (judge.sees_whole_project || sees_resource())
}
