//! Matches each copy of a CRD with the copy that it was in the base.

use std::collections::HashMap;
use std::sync::Arc;

use crate::facts::CrdCopy;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair<'a> {
    pub base: &'a CrdCopy,
    pub head: &'a CrdCopy,
}

/// Pairs by name and path, then by name alone, so that a moved file still matches.
pub(super) fn changed<'a>(head: &'a [CrdCopy], base: &'a [CrdCopy]) -> Vec<Pair<'a>> {
    let (head_by_name, base_by_name) = (by_name(head), by_name(base));
    let pair = |head: &'a CrdCopy| {
        let name = head.crd.name.as_str();
        let (candidates, siblings) = (base_by_name.get(name)?, head_by_name.get(name)?);
        let likeness = |base: &CrdCopy| {
            let (old, new) = (&base.document.source.path, &head.document.source.path);
            let has_moved = siblings.iter().all(|sibling| sibling.document.source.path != *old);
            let shared_tail =
                old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
            (old == new, has_moved, shared_tail, is_same(base, head))
        };
        // Of equals the first wins, and `max_by_key` keeps the last.
        let base = candidates.iter().rev().copied().max_by_key(|base| likeness(base))?;
        (!is_same(base, head)).then_some(Pair { base, head })
    };
    head.iter().filter_map(pair).collect()
}

fn is_same(a: &CrdCopy, b: &CrdCopy) -> bool {
    Arc::ptr_eq(&a.crd, &b.crd) || a.crd == b.crd
}

/// The copies of each CRD, in file order.
pub(super) fn by_name(copies: &[CrdCopy]) -> HashMap<&str, Vec<&CrdCopy>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for copy in copies {
        groups.entry(copy.crd.name.as_str()).or_default().push(copy);
    }
    groups
}

/// The copies that define each group and kind, without v1beta1 copies where there is a v1.
pub(super) fn by_kind(copies: &[CrdCopy]) -> HashMap<(&str, &str), Vec<&CrdCopy>> {
    let mut groups = HashMap::<_, Vec<&CrdCopy>>::new();
    for copy in copies {
        groups
            .entry((copy.crd.group.as_str(), copy.crd.names.kind.as_str()))
            .or_default()
            .push(copy);
    }
    for group in groups.values_mut().filter(|group| group.iter().any(|copy| !copy.is_v1beta1())) {
        group.retain(|copy| !copy.is_v1beta1());
    }
    groups
}
