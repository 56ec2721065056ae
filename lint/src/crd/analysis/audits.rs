//! Runs a rule that searches for a fault inside one CRD.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crdlint_schema::{Audit, Crd, Version};

use super::novelty::if_new;
use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::finding::Finding;

/// The faults of each served version, in the order of the versions.
type Faults<T> = Arc<Vec<Vec<T>>>;
/// The forms of one CRD that have been searched.
type Searched<T> = Mutex<Vec<(Arc<Crd>, Faults<T>)>>;

/// A `finding` for each fault that `search` sees in a served version, which blocks only if it is
/// new. Copies with the same versions are searched once.
pub(crate) fn audit<T: Send + Sync>(
    context: &Context<'_>,
    search: fn(&Audit<'_>) -> Vec<T>,
    finding: fn(&CrdCopy, &Version, &T) -> Finding,
) -> Vec<Finding> {
    let copies = context.head.crds.iter().chain(context.base_crds());
    let by_name: HashMap<_, Searched<T>> =
        copies.map(|copy| (&copy.crd.name, Mutex::default())).collect();
    let faults = |copy: &CrdCopy| {
        let crd = &copy.crd;
        let mut searched = by_name.get(&crd.name)?.lock().unwrap_or_else(PoisonError::into_inner);
        let is_alike = |it: &Crd| {
            (&it.names, &it.scope, it.converts_by_webhook(), &it.versions)
                == (&crd.names, &crd.scope, crd.converts_by_webhook(), &crd.versions)
        };
        if let Some((_, faults)) = searched.iter().find(|(it, _)| is_alike(it)) {
            return Some(Arc::clone(faults));
        }
        let of_version = |version| within_budget(context, copy, version, search);
        let faults: Faults<T> = Arc::new(served(copy).map(of_version).collect());
        searched.push((Arc::clone(crd), Arc::clone(&faults)));
        Some(faults)
    };
    if_new(context, |copy| {
        let faults = faults(copy).unwrap_or_default();
        let findings = served(copy).zip(faults.iter()).flat_map(|(version, faults)| {
            faults.iter().map(move |it| finding(copy, version, it).version(&version.name))
        });
        findings.map(|it| it.about(copy)).collect()
    })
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
        context.unknown(place, "the search for faults inside this version ran out of budget");
    }
    answer
}

fn served(copy: &CrdCopy) -> impl Iterator<Item = &Version> {
    copy.crd.versions.iter().filter(|version| version.served)
}
