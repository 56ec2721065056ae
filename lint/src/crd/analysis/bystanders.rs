//! Documents that no user installs today, and whose faults so stop nothing: old releases and tests.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use crate::crd::Context;
use crate::crd::facts::Object;
use crate::model::Finding;

const SNAPSHOT: &str = "this file is a snapshot of one release, and there is a current copy";
const OLD_OBJECT: &str = "its folder is that of one release, which may have had another CRD";

/// Makes a note of each finding that stands in such a document.
pub(crate) fn excuse<'f>(context: &Context<'_>, findings: impl Iterator<Item = &'f mut Finding>) {
    let (snapshots, current): (Vec<_>, Vec<_>) =
        context.head.crds.iter().partition(|copy| copy.role.is_snapshot);
    let current: HashSet<_> = current.iter().map(|copy| &copy.crd.group).collect();
    let mut excuses = HashMap::<&Path, Vec<(Range<usize>, &str)>>::new();
    for copy in snapshots.iter().filter(|copy| current.contains(&copy.crd.group)) {
        excuses.insert(copy.file(), vec![(0..usize::MAX, SNAPSHOT)]);
    }
    let is_old = |object: &Object| {
        object.role.is_snapshot
            && context.copies_for(object).iter().any(|copy| !copy.role.is_snapshot)
    };
    for object in &context.head.objects {
        if let Some(excuse) = object.excuse().or_else(|| is_old(object).then_some(OLD_OBJECT)) {
            let document = &object.document;
            let span = document.place_of(document.written()).in_file().span;
            excuses.entry(&document.source.path).or_default().push((span, excuse));
        }
    }
    for finding in findings {
        let place = finding.place.in_file();
        let mut in_file = excuses.get(&*place.source.path).into_iter().flatten();
        if let Some((_, excuse)) = in_file.find(|(span, _)| span.contains(&place.span.start)) {
            finding.excuse(*excuse);
        }
    }
}
