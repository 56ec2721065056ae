//! Matches each copy of a CRD with the copy that it was in the base.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archive;
use super::copies::{CopyIndex, prefer};
use crate::crd::facts::CrdCopy;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair<'a> {
    pub base: &'a CrdCopy,
    pub head: &'a CrdCopy,
}

#[derive(Default)]
pub(crate) struct Pairing<'a> {
    /// Each copy that differs from a predecessor, in the order of the head.
    pub changed: Vec<Pair<'a>>,
    /// The copies that have a predecessor, changed or not, each with the likeliest, in the same order.
    pub compared: Vec<Pair<'a>>,
}

/// How a copy in the base may be the predecessor of one in the head, from the likeliest down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Match<'a> {
    /// One kustomize root emits both.
    SameRoot(&'a Path),
    /// Its root no longer emits the CRD, and the path of that root ends like this.
    MovedRoot(&'a Path),
    SameFile(&'a Path),
    /// Its file no longer holds the CRD, and its path ends like this.
    MovedFrom(&'a Path),
    /// Its file still holds the CRD, and its path ends like this.
    CopiedFrom(&'a Path),
}

/// A new copy beside those that stay replaces none of them, unless the base `is_apart`, or it is
/// the next in a series.
pub(crate) fn pair<'a>(
    head: &'a [CrdCopy],
    index: &CopyIndex<'_>,
    base: &'a [CrdCopy],
    is_apart: bool,
) -> Pairing<'a> {
    let file = CrdCopy::file;
    let roots = |copy: &'a CrdCopy| copy.install.roots.iter().map(PathBuf::as_path);
    let homes =
        |copy: &'a CrdCopy| roots(copy).chain([file(copy)]).map(|home| (&*copy.crd.name, home));
    let in_head: HashSet<_> = head.iter().flat_map(homes).collect();
    let mut predecessors = HashMap::<_, Vec<_>>::new();
    for copy in base {
        let remains = |home| in_head.contains(&(&*copy.crd.name, home));
        let origin = if remains(file(copy)) { Match::CopiedFrom } else { Match::MovedFrom };
        let moved_roots = roots(copy).filter(|root| !remains(root)).flat_map(named_endings);
        let matches = (roots(copy).map(Match::SameRoot).chain(moved_roots.map(Match::MovedRoot)))
            .chain(endings(file(copy)).map(origin))
            .chain([Match::SameFile(file(copy))]);
        matches.for_each(|key| predecessors.entry((&*copy.crd.name, key)).or_default().push(copy));
    }
    let branches: HashSet<_> =
        head.iter().map(|copy| (&copy.crd.name, &copy.install.branch)).collect();
    let mut pairing = Pairing::default();
    for head in head {
        let matching = |key| predecessors.get(&(&*head.crd.name, key));
        let of_root = |root| {
            matching(Match::SameRoot(root))
                .or_else(|| named_endings(root).map(Match::MovedRoot).find_map(matching))
        };
        let mut groups: Vec<_> = roots(head).filter_map(of_root).collect();
        let is_next = groups.is_empty()
            && matching(Match::SameFile(file(head))).is_none()
            && !index.is_archived(head);
        let in_series = Vec::from_iter(is_next.then(|| archive::one_before(head, base)).flatten());
        groups.extend(Some(&in_series).filter(|group| !group.is_empty()));
        if groups.is_empty() {
            let likeliest = ([Match::SameFile(file(head))].into_iter())
                .chain(endings(file(head)).map(Match::MovedFrom))
                .chain(endings(file(head)).filter(|_| is_apart).map(Match::CopiedFrom));
            // One more overlay beside those that go on is a new installation, and changes none.
            let goes_on = |base: &&'a CrdCopy| {
                let is_sibling = file(base) == file(head)
                    && !head.install.roots.is_empty()
                    && !base.install.roots.is_empty();
                is_sibling && roots(base).all(|root| in_head.contains(&(&*base.crd.name, root)))
            };
            groups.extend(
                likeliest.filter_map(matching).next().filter(|group| !group.iter().all(goes_on)),
            );
        }
        let is_same = |base: &&CrdCopy| Arc::ptr_eq(&base.crd, &head.crd) || base.crd == head.crd;
        let is_gone = |base: &CrdCopy| !branches.contains(&(&base.crd.name, &base.install.branch));
        let mut groups: Vec<_> =
            groups.iter().flat_map(|group| by_branch(group, head, is_gone)).collect();
        let likeliest =
            groups.first().map(|group| group.iter().copied().find(is_same).unwrap_or(group[0]));
        pairing.compared.extend(likeliest.map(|base| Pair { base, head }));
        let mut seen = HashSet::new();
        groups.retain(|group| {
            seen.insert(std::ptr::from_ref(group[0])) && !group.iter().any(is_same)
        });
        pairing.changed.extend(groups.iter().map(|group| Pair { base: group[0], head }));
    }
    pairing
}

/// Each branch of a template follows itself. The first stands in for one that either side lacks.
fn by_branch<'a>(
    group: &[&'a CrdCopy],
    head: &CrdCopy,
    is_gone: impl Fn(&CrdCopy) -> bool,
) -> Vec<Vec<&'a CrdCopy>> {
    let mut own = group.to_vec();
    prefer(&mut own, |base| [&head.install.branch, &None].contains(&&base.install.branch));
    prefer(&mut own, |base| base.install.branch == head.install.branch);
    let is_replaced = |base: &CrdCopy| {
        head.install.branch.is_none() && base.install.branch.is_some() && is_gone(base)
    };
    let replaced = group.iter().filter(|base| is_replaced(base)).map(|&base| vec![base]);
    [own].into_iter().chain(replaced).collect()
}

fn named_endings(path: &Path) -> impl Iterator<Item = &Path> {
    endings(path).filter(|ending| ending.file_name().is_some())
}

/// `a/b`, then `b`, then the empty path.
fn endings(path: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(path), |path| {
        let mut rest = path.components();
        rest.next().map(|_| rest.as_path())
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{Check, widget_crd};

    #[test]
    fn the_predecessor_is_in_the_same_file_or_else_the_moved_one_with_the_likest_path() {
        let check = |files: &[&str]| {
            files
                .iter()
                .fold(Check::new(), |check, file| {
                    check.file(
                        file,
                        widget_crd(&format!(
                            "type: object\ntitle: {file}\nmaxProperties: {}",
                            files.len()
                        )),
                    )
                })
                .facts()
                .crd
        };
        let base = check(&["a/crd.yaml", "old/v1/crd.yaml", "old/v2/crd.yaml"]);
        let head = check(&["a/crd.yaml", "new/a/crd.yaml", "new/v2/crd.yaml", "x.yaml"]);
        let pairs =
            super::pair(&head.crds, &super::CopyIndex::of(&head.crds), &base.crds, true).changed;
        let predecessors: Vec<_> =
            pairs.iter().map(|pair| pair.base.document.source.file()).collect();
        assert_eq!(
            predecessors,
            ["a/crd.yaml", "old/v1/crd.yaml", "old/v2/crd.yaml", "old/v1/crd.yaml"]
        );
    }
}
