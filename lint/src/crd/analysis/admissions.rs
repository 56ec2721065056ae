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
        let kind = GroupKind::of(object);
        let Some((all, distinct)) = crds.get(&kind).zip(in_use.get(&kind)) else {
            return Vec::new();
        };
        let written = object.document.root().to_json();
        let admit = |&copy: &&'a CrdCopy| {
            (copy, server.admit_unfilled(&copy.crd, &written, &object.unknowns))
        };
        let admitted = |copies: &[&'a CrdCopy]| Admitted {
            object,
            by_copy: copies.iter().map(admit).collect(),
        };
        // Where one root installs both, no other copy can speak for the object.
        let own: Vec<_> = all
            .iter()
            .filter(|copy| copy.roots.iter().any(|it| object.roots.contains(it)))
            .collect();
        let has_own = |root| own.iter().any(|copy| copy.roots.contains(root));
        let meets_any = own.is_empty() || !object.roots.iter().all(has_own);
        own.iter()
            .map(|&&copy| admitted(&[copy]))
            .chain(meets_any.then(|| admitted(distinct)))
            .collect()
    };
    objects.par_iter().flat_map_iter(admit).collect()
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
