//! Runs a rule that searches for a fault inside one CRD.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use crdlint_schema::{Audit, Crd, Version};
use rayon::prelude::*;

use super::novelty::unless_old;
use crate::crd::facts::{CrdCopy, Facts};
use crate::crd::{Context, go};
use crate::model::{Cause, Finding, Severity};

/// The faults of each served version, in the order of the versions.
type Faults<T> = Arc<Vec<Vec<T>>>;
/// The forms of one CRD that have been searched.
type Searched<T> = Mutex<Vec<(Arc<Crd>, Faults<T>)>>;

/// A `finding` for each fault that `search` sees in a served version, which blocks only if it is
/// new. Equal copies are searched once, and a snapshot only if there is no other copy.
pub(crate) fn audit<T: Send + Sync>(
    context: &Context<'_>,
    search: fn(&Audit<'_>) -> Vec<T>,
    finding: fn(&CrdCopy, &Version, &T) -> Finding,
) -> Vec<Finding> {
    let by_name: HashMap<_, Searched<T>> =
        context.head.crds.iter().map(|copy| (&copy.crd.name, Mutex::default())).collect();
    let faults = |copy: &CrdCopy| {
        let crd = &copy.crd;
        let mut searched = by_name.get(&crd.name)?.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, faults)) = searched.iter().find(|(it, _)| are_alike(it, crd)) {
            return Some(Arc::clone(faults));
        }
        let of_version = |version| within_budget(context, copy, version, search);
        let faults: Faults<T> = Arc::new(served(copy).map(of_version).collect());
        searched.push((Arc::clone(crd), Arc::clone(&faults)));
        Some(faults)
    };
    let of_copy = |copy: &CrdCopy| {
        let faults = faults(copy).unwrap_or_default();
        let findings = served(copy).zip(faults.iter()).flat_map(|(version, faults)| {
            faults.iter().map(move |it| finding(copy, version, it).version(&version.name))
        });
        let excused = |it: Finding| match go::is_foreign(&context.head.go, copy, &it) {
            true => Finding { severity: Severity::Note, ..it }
                .note("it is inside a Go type from elsewhere, and has to be put right there"),
            false => it,
        };
        findings.map(|it| excused(it).about(copy)).collect::<Vec<_>>()
    };
    let of_side = |side: &Facts| {
        let current = side.crds.iter().filter(|copy| !copy.role.is_snapshot);
        let current: HashSet<_> = current.map(|copy| &copy.crd.name).collect();
        let copies = side.crds.par_iter().with_max_len(1);
        let copies =
            copies.filter(|copy| !copy.role.is_snapshot || !current.contains(&copy.crd.name));
        copies.flat_map_iter(of_copy).collect()
    };
    unless_old(context, of_side(context.head), of_side)
}

/// Asks about one version, and records it if the searches were cut short.
pub(crate) fn within_budget<T>(
    context: &Context<'_>,
    copy: &CrdCopy,
    version: &Version,
    ask: impl FnOnce(&Audit<'_>) -> T,
) -> T {
    let audit = context.server.audit(&copy.crd, version);
    let answer = ask(&audit);
    if audit.ran_out() {
        let place = copy.document.place(&version.path.child("name"));
        context.unchecked(
            place,
            Cause::Budget,
            "the search for faults inside this version ran out of budget",
        );
    }
    answer
}

/// Wider than sharing a canonical form, which takes the same text: a chart indents its copy anew.
fn are_alike(a: &Arc<Crd>, b: &Arc<Crd>) -> bool {
    Arc::ptr_eq(a, b)
        || (&a.names, &a.scope, a.converts_by_webhook(), &a.versions)
            == (&b.names, &b.scope, b.converts_by_webhook(), &b.versions)
}

fn served(copy: &CrdCopy) -> impl Iterator<Item = &Version> {
    copy.crd.versions.iter().filter(|version| version.served)
}
