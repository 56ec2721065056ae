//! What each copy of its CRD would do with each object.

use std::collections::HashMap;

use crdlint_schema::{Admission, ApiServer, Programs, Request, ViolationKind};
use rayon::prelude::*;

use super::copies::{ByKind, GroupKind};
use super::nearest::Nearest;
use crate::crd::facts::{CrdCopy, Object};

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
    let mut in_use = HashMap::new();
    for kind in objects.iter().map(GroupKind::of) {
        if let Some(all) = crds.get(&kind) {
            in_use.entry(kind).or_insert_with(|| Nearest::among(all));
        }
    }
    let admit = |programs: &mut Programs<'a>, object: &'a Object| {
        let Some(copies) = in_use.get(&GroupKind::of(object)) else { return Vec::new() };
        let written = object.document.root().to_json();
        let mut admit = |copy: &'a CrdCopy| {
            let request = Request::from(&written).with_unknowns(&object.unknowns);
            (copy, server.admit(&copy.crd, request.with_programs(programs)))
        };
        let admitted = |copies: Vec<_>| Admitted {
            object,
            by_copy: copies.into_iter().map(&mut admit).collect(),
        };
        copies.to(object).into_iter().map(admitted).collect()
    };
    objects.par_iter().map_init(Programs::default, admit).flatten_iter().collect()
}

impl<'a> Admitted<'a> {
    /// The copies that serve the object's version.
    pub fn served(&self) -> impl Iterator<Item = &(&'a CrdCopy, Admission)> + Clone {
        self.by_copy.iter().filter(|(_, admission)| {
            admission.violations.iter().all(|violation| violation.kind != ViolationKind::NotServed)
        })
    }
}
