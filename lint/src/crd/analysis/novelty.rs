//! Faults that block only the change which brings them.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::finding::{Finding, Severity};

/// The findings of `faults` in each copy. One is a note unless this change brings it or its CRD.
pub(crate) fn if_new(
    context: &Context<'_>,
    faults: impl Fn(&CrdCopy) -> Vec<Finding> + Sync,
) -> Vec<Finding> {
    let old_names: HashSet<_> = context.base_crds().iter().map(|copy| &copy.crd.name).collect();
    let key = |it: &Finding| (it.version.clone(), it.path.clone(), it.cause.clone());
    let of_copy = |copy: &CrdCopy| {
        let mut findings = faults(copy);
        let is_added = context.base.is_some() && !old_names.contains(&copy.crd.name);
        let base = context.changed_from(copy).filter(|_| !findings.is_empty());
        let old: Option<HashSet<_>> = base.map(|base| faults(base).iter().map(key).collect());
        for finding in &mut findings {
            if !is_added && old.as_ref().is_none_or(|old| old.contains(&key(finding))) {
                finding.severity = Severity::Note;
            }
        }
        findings
    };
    context.head.crds.par_iter().with_max_len(1).flat_map_iter(of_copy).collect()
}
