//! Groups the copies of each CRD.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crdlint_schema::Crd;

use crate::crd::facts::{CrdCopy, Object};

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

pub(crate) type ByKind<'a> = HashMap<GroupKind<'a>, Vec<&'a CrdCopy>>;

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
    /// Those with a copy that is no snapshot.
    current_groups: HashSet<&'a str>,
    files: HashSet<&'a Path>,
}

impl<'a> CopyIndex<'a> {
    pub fn of(copies: &'a [CrdCopy]) -> Self {
        let current = copies.iter().filter(|copy| !copy.role.is_snapshot);
        Self {
            by_name: by_name(copies),
            current_groups: current.map(|copy| copy.crd.group.as_str()).collect(),
            files: copies.iter().map(CrdCopy::file).collect(),
        }
    }

    pub fn named(&self, name: &str) -> &[&'a CrdCopy] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The copies of the same CRD in the same file.
    pub fn in_place_of(&self, copy: &CrdCopy) -> impl Iterator<Item = &'a CrdCopy> {
        self.named(&copy.crd.name).iter().copied().filter(|other| other.file() == copy.file())
    }

    /// Whether the file of `copy` holds any CRD on this side.
    pub fn has_file_of(&self, copy: &CrdCopy) -> bool {
        self.files.contains(copy.file())
    }

    /// Whether `copy` is a snapshot, and its group has a current CRD on this side.
    pub fn is_archived(&self, copy: &CrdCopy) -> bool {
        copy.role.is_snapshot && self.current_groups.contains(copy.crd.group.as_str())
    }
}

/// The copies that define each group and kind, without snapshots where there is a current copy,
/// and without v1beta1 copies where there is a v1.
pub(crate) fn by_kind(copies: &[CrdCopy]) -> ByKind<'_> {
    let mut groups = HashMap::<_, Vec<&CrdCopy>>::new();
    for copy in copies {
        groups.entry(GroupKind::defined_by(&copy.crd)).or_default().push(copy);
    }
    for group in groups.values_mut() {
        prefer(group, |copy| !copy.role.is_snapshot);
        prefer(group, |copy| !copy.is_v1beta1());
    }
    groups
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

    /// Whether one `kubectl apply` of a folder would send both.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.file().parent() == other.file().parent()
    }
}

/// Leaves out each copy that has the `spec` of an earlier one.
pub(crate) fn distinct<'a>(copies: &[&'a CrdCopy]) -> Vec<&'a CrdCopy> {
    let mut seen = HashSet::new();
    copies.iter().copied().filter(|copy| seen.insert(Arc::as_ptr(&copy.canonical))).collect()
}
