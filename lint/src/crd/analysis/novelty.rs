//! Faults that block only the change which brings them.

use std::collections::HashSet;
use std::hash::Hash;

use crdlint_manifest::Path;
use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::facts::{CrdCopy, Facts};
use crate::model::{Finding, Severity};

/// The findings of `faults` in each copy. One is a note unless this change brings it or its CRD.
pub(crate) fn if_new(
    context: &Context<'_>,
    faults: impl Fn(&CrdCopy) -> Vec<Finding> + Sync,
) -> Vec<Finding> {
    let old_names: HashSet<_> = context.base_crds().iter().map(|copy| &copy.crd.name).collect();
    let key = |it: &Finding| (it.version.clone(), it.path.clone(), it.cause.clone());
    let of_copy = |copy: &CrdCopy| {
        let mut findings = faults(copy);
        if context.base.is_none() || old_names.contains(&copy.crd.name) {
            let base = context.changed_from(copy).filter(|_| !findings.is_empty());
            note_old(&mut findings, base.map(&faults), key);
        }
        findings
    };
    context.head.crds.par_iter().with_max_len(1).flat_map_iter(of_copy).collect()
}

/// Makes a note of each finding, unless there is a base and no field of that name has that fault
/// there. A new version, or one more use of a type, is not to blame for what it inherits.
pub(crate) fn unless_old<'a>(
    context: &Context<'a>,
    mut findings: Vec<Finding>,
    of_base: impl FnOnce(&'a Facts) -> Vec<Finding>,
) -> Vec<Finding> {
    let key = |it: &Finding| {
        // `spec` and `status` are in every CRD, and are no type that they share.
        let name =
            it.path.as_ref().filter(|path| path.segments().len() > 1).and_then(Path::last_key);
        let place = name.map(str::to_owned).ok_or_else(|| (it.resource.clone(), it.path.clone()));
        (place, it.cause.clone())
    };
    let base = context.base.filter(|_| findings.iter().any(|it| it.severity > Severity::Note));
    note_old(&mut findings, base.map(of_base), key);
    findings
}

/// With nothing to compare with, every finding counts as old.
fn note_old<K: Eq + Hash>(
    findings: &mut [Finding],
    old: Option<Vec<Finding>>,
    key: impl Fn(&Finding) -> K,
) {
    let old: Option<HashSet<_>> = old.map(|old| old.iter().map(&key).collect());
    for finding in findings {
        if old.as_ref().is_none_or(|old| old.contains(&key(finding))) {
            finding.severity = Severity::Note;
        }
    }
}
