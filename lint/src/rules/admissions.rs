//! What each copy of its CRD would do with each object.

use crdlint_schema::{Admission, ViolationKind};
use rayon::prelude::*;

use super::Context;
use crate::facts::{CrdCopy, Object};
use crate::finding::Finding;

pub(crate) struct Admitted<'a> {
    pub object: &'a Object,
    /// Never empty.
    pub by_copy: Vec<(&'a CrdCopy, Admission)>,
}

pub(super) fn admit_all<'a>(context: &Context<'a>) -> Vec<Admitted<'a>> {
    let admit = |object: &'a Object| {
        let copies = context.copies_for(object);
        let written = (!copies.is_empty()).then(|| object.document.root().to_json())?;
        Some(Admitted {
            object,
            by_copy: copies.iter().map(|&copy| (copy, copy.crd.admit(&written))).collect(),
        })
    };
    context.head.objects.par_iter().filter_map(admit).collect()
}

impl Admitted<'_> {
    /// The copies that serve the object's version.
    pub fn served(&self) -> impl Iterator<Item = &(&CrdCopy, Admission)> + Clone {
        self.by_copy.iter().filter(|(_, admission)| {
            admission.violations.iter().all(|violation| violation.kind != ViolationKind::NotServed)
        })
    }

    /// Names the object and `path` in `finding`. The same fault in other objects of its kind folds with it.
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
