//! Lists the changes to each CRD, and marks those that the rules call breaks.

mod changes;
mod keywords;

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;

use super::Context;
use super::analysis::pairing::Pair;
use super::facts::CrdCopy;
use super::go::kubernetes::Inside;
use crate::model::Finding;
use crate::model::difference::{Action, Change, Difference, Differences};

/// By the name of the CRD, and then by the file of the copy.
type Copies<'a> = BTreeMap<&'a str, BTreeMap<String, Vec<Change>>>;

pub(crate) fn of<'f>(
    context: &Context<'_>,
    breaks: impl Iterator<Item = &'f Finding>,
) -> Differences {
    let mut copies = changed_copies(context);
    for finding in breaks {
        let files = copies.entry(finding.resource.as_deref().unwrap_or_default()).or_default();
        // A finding may stand in a patch, and not in the file of its copy.
        let own = finding.place.source.file();
        let file = files.keys().next().filter(|_| !files.contains_key(&own)).cloned();
        mark(files.entry(file.unwrap_or(own)).or_default(), finding);
    }
    let mut crds = Vec::<Difference>::new();
    for (name, files) in copies {
        let first = crds.len();
        for (file, changes) in files.into_iter().filter(|(_, changes)| !changes.is_empty()) {
            let changes = in_order(changes);
            match crds[first..].iter_mut().find(|crd| crd.changes == changes) {
                Some(alike) => alike.files.push(file),
                None => crds.push(Difference { name: name.to_owned(), files: vec![file], changes }),
            }
        }
    }
    crds.sort_by_key(|crd| !crd.changes.iter().any(Change::is_breaking));
    Differences { crds, is_in_doubt: context.is_in_doubt() }
}

fn changed_copies<'a>(context: &Context<'a>) -> Copies<'a> {
    let mut copies = Copies::new();
    let mut add = |copy: &'a CrdCopy, changes: Vec<Change>| {
        let files = copies.entry(&copy.crd.name).or_default();
        files.entry(copy.document.source.file()).or_default().extend(changes);
    };
    for &pair in context.pairs() {
        let mut changes = changes::between(&pair.base.crd, &pair.head.crd);
        changes.iter_mut().for_each(|change| change.upstream = upstream(context, pair, change));
        add(pair.head, changes);
    }
    let (head, base) = (&context.head.crds[..], context.base_crds());
    for (action, side, other) in [(Action::Added, head, base), (Action::Removed, base, head)] {
        let known: HashSet<_> = other.iter().map(|copy| &copy.crd.name).collect();
        for copy in side.iter().filter(|copy| !known.contains(&copy.crd.name)) {
            add(copy, vec![changes::whole(action, None)]);
        }
    }
    copies
}

/// The update of Kubernetes' module, if `change` is inside one of its types.
fn upstream(
    context: &Context<'_>,
    Pair { base, head }: Pair<'_>,
    change: &Change,
) -> Option<String> {
    let (version, path) = (change.versions.first()?, change.path.as_ref()?);
    let now = Inside::of(&context.head.go, head, version, path)?;
    let (module, old, new) =
        now.moved_on_from(&Inside::of(&context.base?.go, base, version, path)?)?;
    Some(format!("{module} {old} to {new}"))
}

/// Marks the change that `finding` is about. If there is none, it is one.
fn mark(changes: &mut Vec<Change>, finding: &Finding) {
    let version = Vec::from_iter(finding.version.clone());
    let path = finding.path.as_ref().map(|path| path.with_any_items());
    let nearness = |change: &Change| match (&change.path, &path) {
        _ if change.versions != version => None,
        (own, other) if own == other => Some(usize::MAX),
        (Some(own), Some(other)) if own.covers(other) => Some(own.segments().len()),
        _ => None,
    };
    let near = changes.iter_mut().filter_map(|change| Some((nearness(change)?, change)));
    match near.max_by_key(|(nearness, _)| *nearness) {
        Some((_, change)) if change.breaks.contains(&finding.rule) => {}
        Some((_, change)) => change.breaks.push(finding.rule),
        None => changes.push(Change {
            versions: version,
            path,
            details: vec![finding.message.clone()],
            breaks: vec![finding.rule],
            ..changes::whole(Action::Changed, None)
        }),
    }
}

/// A change that several versions have is listed once.
fn in_order(changes: Vec<Change>) -> Vec<Change> {
    let mut merged = IndexMap::<_, Change>::new();
    for change in changes {
        let key = (
            change.action,
            change.path.clone(),
            change.details.clone(),
            change.versions.is_empty(),
        );
        let first = merged.entry(key).or_insert_with(|| change.clone());
        let versions = change.versions.into_iter().filter(|name| !first.versions.contains(name));
        first.versions.extend(versions.collect::<Vec<_>>());
        first.breaks.extend(change.breaks);
        first.breaks.sort_unstable();
        first.breaks.dedup();
    }
    let mut changes: Vec<_> = merged.into_values().collect();
    changes.sort_by_key(|change| (!change.is_breaking(), change.action));
    changes
}
