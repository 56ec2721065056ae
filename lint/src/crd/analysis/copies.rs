//! Groups the copies of each CRD, and tells what a copy is for from its path.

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

/// The copies that define each group and kind, without snapshots where there is a current copy,
/// and without v1beta1 copies where there is a v1.
pub(crate) fn by_kind(copies: &[CrdCopy]) -> ByKind<'_> {
    let mut groups = HashMap::<_, Vec<&CrdCopy>>::new();
    for copy in copies {
        groups.entry(GroupKind::defined_by(&copy.crd)).or_default().push(copy);
    }
    for group in groups.values_mut() {
        prefer(group, |copy| !copy.is_snapshot());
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

    /// A record of one release, such as `releases/1.25.yaml`.
    pub(crate) fn is_snapshot(&self) -> bool {
        has_version_number(self.file())
    }

    /// Editions of a CRD that are meant to differ, and that have users of their own.
    pub(crate) fn channel(&self) -> Option<&'static str> {
        ["experimental", "minimal", "standard"].into_iter().find(|it| has_word(self.file(), &[it]))
    }
}

/// `1.25` or `v0.3.1`, and not `v1beta1`.
pub(crate) fn has_version_number(path: &Path) -> bool {
    let is_number = |it: &[u8]| matches!(it, [major, b'.', minor] if major.is_ascii_digit() && minor.is_ascii_digit());
    path.as_os_str().as_encoded_bytes().windows(3).any(is_number)
}

/// Whether one of `words` stands between punctuation in `path`, in any case.
pub(crate) fn has_word(path: &Path, words: &[&str]) -> bool {
    let path = path.to_string_lossy();
    let mut written = path.split(|c: char| !c.is_alphanumeric());
    written.any(|it| words.iter().any(|word| it.eq_ignore_ascii_case(word)))
}

/// Leaves out each copy that has the `spec` of an earlier one.
pub(crate) fn distinct<'a>(copies: &[&'a CrdCopy]) -> Vec<&'a CrdCopy> {
    let mut seen = HashSet::new();
    copies.iter().copied().filter(|copy| seen.insert(Arc::as_ptr(&copy.twin))).collect()
}
