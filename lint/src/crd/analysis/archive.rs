//! Which copies of a CRD are only records of an old release.

use std::collections::HashMap;
use std::sync::Arc;

use super::copies::{CopyIndex, are_alike};
use crate::crd::facts::CrdCopy;
use crate::model::Document;

/// Among the copies of one CRD, those with a version number that a current copy supersedes: one
/// without a number, or else the newest of their series.
pub(super) fn superseded<'a>(copies: &[&'a CrdCopy]) -> Vec<&'a CrdCopy> {
    let plain: Vec<_> = copies.iter().filter(|copy| copy.role.numbered.is_none()).collect();
    if plain.len() == copies.len() {
        return Vec::new();
    }
    let mut newest = HashMap::new();
    for numbered in copies.iter().filter_map(|copy| copy.role.numbered.as_ref()) {
        let version = newest.entry(&numbered.series).or_insert(&numbered.version);
        *version = (&numbered.version).max(version);
    }
    let is_superseded = |copy: &&CrdCopy| {
        copy.role.numbered.as_ref().is_some_and(|numbered| {
            plain.iter().any(|current| current.has_schema() || !copy.has_schema())
                || newest.get(&numbered.series) > Some(&&numbered.version)
        })
    };
    copies.iter().copied().filter(is_superseded).collect()
}

/// Whether a change leaves the superseded `copy` as it was, moves it, or adds it as a record of a
/// current one.
pub(super) fn stays_archived(copy: &CrdCopy, head: &CopyIndex<'_>, base: &CopyIndex<'_>) -> bool {
    let is_as_before =
        |old: &CrdCopy| has_same_file_text(&old.document, &copy.document) && old.crd == copy.crd;
    if base.in_place_of(copy).next().is_some() {
        return base.in_place_of(copy).any(is_as_before);
    }
    let name = &copy.crd.name;
    let mut current = head.named(name).iter().filter(|other| !head.is_archived(other));
    let mut moved = base.named(name).iter().filter(|old| head.in_place_of(old).next().is_none());
    current.any(|other| are_alike(&other.crd, &copy.crd))
        || moved.any(|old| base.is_archived(old) && is_as_before(old))
}

/// The last copy in `base` before `copy` in its series.
pub(super) fn one_before<'a>(copy: &CrdCopy, base: &'a [CrdCopy]) -> Option<&'a CrdCopy> {
    let own = copy.role.numbered.as_ref()?;
    let earlier = base.iter().filter(|old| old.crd.name == copy.crd.name).filter_map(|old| {
        let numbered = old.role.numbered.as_ref()?;
        let is_namesake = old.file().file_name() == copy.file().file_name();
        (numbered.series == own.series && numbered.version < own.version)
            .then_some(((&numbered.version, is_namesake), old))
    });
    Some(earlier.max_by_key(|&(rank, _)| rank)?.1)
}

pub(super) fn has_same_file_text(one: &Document, other: &Document) -> bool {
    Arc::ptr_eq(&one.source, &other.source) || one.source.text == other.source.text
}
