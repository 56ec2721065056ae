//! What each copy of its CRD would do with each object.

use crdlint_schema::{Admission, ApiServer, ViolationKind};
use rayon::prelude::*;

use super::copies::{self, ByKind, GroupKind};
use crate::crd::facts::{CrdCopy, Object};
use crate::finding::Finding;

pub(crate) struct Admitted<'a> {
    pub object: &'a Object,
    /// Never empty. Of copies that are alike, only the first is here.
    pub by_copy: Vec<(&'a CrdCopy, Admission)>,
}

/// Each of `objects` that has a CRD.
pub(crate) fn admit_all<'a>(
    server: &ApiServer,
    objects: &'a [Object],
    crds: &ByKind<'a>,
) -> Vec<Admitted<'a>> {
    let mut in_use = ByKind::new();
    for kind in objects.iter().map(GroupKind::of) {
        if let Some(all) = crds.get(&kind) {
            in_use.entry(kind).or_insert_with(|| copies::distinct(all));
        }
    }
    let admit = |object: &'a Object| {
        let copies = in_use.get(&GroupKind::of(object))?;
        let written = object.document.root().to_json();
        let admit = |copy: &CrdCopy| server.admit_unfilled(&copy.crd, &written, &object.unknowns);
        let by_copy = copies.iter().map(|&copy| (copy, admit(copy))).collect();
        Some(Admitted { object, by_copy })
    };
    objects.par_iter().filter_map(admit).collect()
}

impl Admitted<'_> {
    /// The copies that serve the object's version.
    pub fn served(&self) -> impl Iterator<Item = &(&CrdCopy, Admission)> + Clone {
        self.by_copy.iter().filter(|(_, admission)| {
            admission.violations.iter().all(|violation| violation.kind != ViolationKind::NotServed)
        })
    }

    /// Names the object and `path` in `finding`. The same fault in other objects of its kind folds
    /// with it.
    pub fn describe(
        &self,
        finding: Finding,
        copy: &CrdCopy,
        path: &crdlint_manifest::Path,
    ) -> Finding {
        let document = &self.object.document;
        finding
            .resource(self.object.name())
            .version(document.group_version().1)
            .path(path.clone())
            .theme(format!("{} {}", document.kind(), path.with_any_items()))
            .resting_on(copy)
    }
}
