//! Groups the copies of each CRD.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::ptr;
use std::sync::Arc;

use crdlint_schema::{Crd, Version};

use super::archive;
use crate::crd::facts::{CrdCopy, Facts, Object};
use crate::model::Place;

const ENVELOPE: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];

/// What ties an object to its CRD.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct GroupKind<'a> {
    group: &'a str,
    kind: &'a str,
}

impl<'a> GroupKind<'a> {
    pub fn defined_by(crd: &'a Crd) -> Self {
        Self { group: &crd.group, kind: &crd.names.kind }
    }

    pub fn of(object: &'a Object) -> Self {
        Self { group: object.document.group(), kind: object.document.kind() }
    }
}

pub(crate) type ByKind<'a> = HashMap<GroupKind<'a>, Vec<&'a CrdCopy>, foldhash::fast::RandomState>;

/// The copies of each CRD, in file order.
pub(crate) fn by_name(copies: &[CrdCopy]) -> HashMap<&str, Vec<&CrdCopy>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for copy in copies {
        groups.entry(copy.crd.name.as_str()).or_default().push(copy);
    }
    groups
}

/// The copies of one side.
pub(crate) struct CopyIndex<'a> {
    by_name: HashMap<&'a str, Vec<&'a CrdCopy>>,
    /// By address.
    archived: HashSet<usize>,
}

impl<'a> CopyIndex<'a> {
    pub fn of(copies: &'a [CrdCopy]) -> Self {
        let by_name = by_name(copies);
        let archived = by_name.values().flat_map(|copies| archive::superseded(copies));
        Self { archived: archived.map(CrdCopy::address).collect(), by_name }
    }

    /// Those of the head, where what the change edits is not archived.
    pub fn changed(copies: &'a [CrdCopy], base: &Facts, before: &Self) -> Self {
        let index = Self::of(copies);
        // A cluster, or a base of one file, does not show what became of an archive.
        if base.is_apart && before.archived.is_empty() {
            return index;
        }
        let archived = (copies.iter().filter(|copy| index.is_archived(copy)))
            .filter(|copy| archive::stays_archived(copy, &index, before));
        Self { archived: archived.map(CrdCopy::address).collect(), ..index }
    }

    pub fn named(&self, name: &str) -> &[&'a CrdCopy] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The copies of the same CRD in the same file.
    pub fn in_place_of(&self, copy: &CrdCopy) -> impl Iterator<Item = &'a CrdCopy> {
        self.named(&copy.crd.name).iter().copied().filter(|other| other.file() == copy.file())
    }

    /// Whether `copy`, which is of this side, is only the record of an old release.
    pub fn is_archived(&self, copy: &CrdCopy) -> bool {
        self.archived.contains(&copy.address())
    }

    /// The current copies that define each group and kind. Those without a schema do not count
    /// beside one with, nor v1beta1 copies beside a v1.
    pub fn by_kind(&self, copies: &'a [CrdCopy]) -> ByKind<'a> {
        let mut groups = ByKind::default();
        for copy in copies {
            groups.entry(GroupKind::defined_by(&copy.crd)).or_default().push(copy);
        }
        for group in groups.values_mut() {
            prefer(group, |copy| !self.is_archived(copy));
            prefer(group, CrdCopy::has_schema);
            prefer(group, |copy| !copy.is_v1beta1());
            prefer(group, |copy| copy.install.branch.is_none());
        }
        groups
    }
}

/// Keeps the copies that are wanted, if any is.
pub(crate) fn prefer(copies: &mut Vec<&CrdCopy>, is_wanted: impl Fn(&CrdCopy) -> bool) {
    if copies.iter().any(|copy| is_wanted(copy)) {
        copies.retain(|copy| is_wanted(copy));
    }
}

impl CrdCopy {
    pub(crate) fn file(&self) -> &Path {
        &self.document.source.path
    }

    pub(crate) fn name_place(&self) -> Place {
        self.document.place(&["metadata", "name"].into())
    }

    /// What tells it from every other copy.
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// Whether some version says anything of what is in an object's `spec`.
    pub(crate) fn has_schema(&self) -> bool {
        let says_something = |version: &Version| {
            let Some(root) = &version.schema else { return false };
            let is_open = |key| version.pruning().key(key).is_some_and(|at| at.keeps_everything());
            match root.properties.get("spec") {
                Some(spec) => !spec.properties.is_empty() || !is_open("spec"),
                None => {
                    root.properties.names().any(|key| !ENVELOPE.contains(&key)) || !is_open("spec")
                }
            }
        };
        self.crd.versions.iter().any(says_something)
    }
}

/// Wider than sharing a canonical form, which takes the same text: a chart indents its copy anew.
pub(crate) fn are_alike(a: &Arc<Crd>, b: &Arc<Crd>) -> bool {
    Arc::ptr_eq(a, b)
        || (&a.names, &a.scope, a.converts_by_webhook(), &a.versions)
            == (&b.names, &b.scope, b.converts_by_webhook(), &b.versions)
}

/// Leaves out each copy that has the `spec` of an earlier one.
pub(crate) fn distinct<'a>(copies: &[&'a CrdCopy]) -> Vec<&'a CrdCopy> {
    let mut seen = HashSet::new();
    copies.iter().copied().filter(|copy| seen.insert(Arc::as_ptr(&copy.canonical))).collect()
}
