//! Matches each copy of a CRD with the copy that it was in the base.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crate::crd::facts::CrdCopy;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair<'a> {
    pub base: &'a CrdCopy,
    pub head: &'a CrdCopy,
}

/// How a copy in the base may be the forerunner of one in the head, from the likeliest down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kinship<'a> {
    SameFile(&'a Path),
    /// Its file no longer holds the CRD, and its path ends like this.
    MovedFrom(&'a Path),
    /// Its file still holds the CRD, and its path ends like this.
    CopiedFrom(&'a Path),
}

/// Each copy in `head` that differs from its forerunner, in the order of `head`.
pub(crate) fn changed<'a>(head: &'a [CrdCopy], base: &'a [CrdCopy]) -> Vec<Pair<'a>> {
    let name_and_file =
        |copy: &'a CrdCopy| (copy.crd.name.as_str(), copy.document.source.path.as_path());
    let in_head: HashSet<_> = head.iter().map(name_and_file).collect();
    let mut forerunners = HashMap::<_, Vec<_>>::new();
    for copy in base {
        let (name, file) = name_and_file(copy);
        let origin =
            if in_head.contains(&(name, file)) { Kinship::CopiedFrom } else { Kinship::MovedFrom };
        for kinship in endings(file).map(origin).chain([Kinship::SameFile(file)]) {
            forerunners.entry((name, kinship)).or_default().push(copy);
        }
    }
    let pair = |head: &'a CrdCopy| {
        let (name, file) = name_and_file(head);
        let likeliest = [Kinship::SameFile(file)]
            .into_iter()
            .chain(endings(file).map(Kinship::MovedFrom))
            .chain(endings(file).map(Kinship::CopiedFrom))
            .find_map(|kinship| forerunners.get(&(name, kinship)))?;
        let is_same = |base: &&CrdCopy| Arc::ptr_eq(&base.crd, &head.crd) || base.crd == head.crd;
        (!likeliest.iter().any(is_same)).then_some(Pair { base: likeliest.first()?, head })
    };
    head.iter().filter_map(pair).collect()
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
    fn the_forerunner_is_in_the_same_file_or_else_the_moved_one_with_the_likest_path() {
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
        let pairs = super::changed(&head.crds, &base.crds);
        let forerunners: Vec<_> =
            pairs.iter().map(|pair| pair.base.document.source.file()).collect();
        assert_eq!(
            forerunners,
            ["a/crd.yaml", "old/v1/crd.yaml", "old/v2/crd.yaml", "old/v1/crd.yaml"]
        );
    }
}
