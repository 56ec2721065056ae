//! Groups the copies of each CRD.

use std::collections::HashMap;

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

/// The copies that define each group and kind, without v1beta1 copies where there is a v1.
pub(crate) fn by_kind(copies: &[CrdCopy]) -> ByKind<'_> {
    let mut groups = HashMap::<_, Vec<&CrdCopy>>::new();
    for copy in copies {
        groups.entry(GroupKind::defined_by(&copy.crd)).or_default().push(copy);
    }
    for group in groups.values_mut().filter(|group| group.iter().any(|copy| !copy.is_v1beta1())) {
        group.retain(|copy| !copy.is_v1beta1());
    }
    groups
}

/// Leaves out each copy that is written like an earlier one and means the same.
pub(crate) fn distinct<'a>(copies: &[&'a CrdCopy]) -> Vec<&'a CrdCopy> {
    if let [only] = copies {
        return vec![only];
    }
    let mut first_by_text = HashMap::new();
    let is_new = |copy: &&'a CrdCopy| {
        let text = copy.document.source.text.get(copy.document.written().span());
        let first = *first_by_text.entry(text).or_insert(*copy);
        std::ptr::eq(first, *copy) || first.crd != copy.crd
    };
    copies.iter().copied().filter(is_new).collect()
}
