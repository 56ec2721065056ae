//! Picks the copies of a CRD that an object is held to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use super::copies::distinct;
use crate::crd::facts::{CrdCopy, Object};

/// With more different copies than this, each is taken to belong to the objects near it.
const MOST_COPIES: usize = 4;

type Copies<'a> = Vec<&'a CrdCopy>;

/// The copies of one kind.
pub(super) struct Nearest<'a> {
    by_root: HashMap<&'a Path, Copies<'a>>,
    /// Those for the objects in and below a folder. The empty path stands for anywhere.
    by_folder: HashMap<&'a Path, Copies<'a>>,
}

impl<'a> Nearest<'a> {
    pub fn among(copies: &[&'a CrdCopy]) -> Self {
        let (mut by_root, mut by_folder) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let is_local = distinct(copies).len() > MOST_COPIES;
        for &copy in copies {
            copy.install
                .roots
                .iter()
                .for_each(|root| by_root.entry(&**root).or_default().push(copy));
            let folders = copy.file().ancestors().skip(1).filter(|_| is_local);
            for folder in folders.chain([Path::new("")]) {
                by_folder.entry(folder).or_default().push(copy);
            }
        }
        for copies in by_folder.values_mut() {
            if is_local {
                copies.sort_by_key(|copy| Reverse(&copy.role.numbers));
            }
            *copies = distinct(copies);
            copies.truncate(MOST_COPIES);
        }
        Self { by_root, by_folder }
    }

    /// Each set of copies that may get `object`. None is empty.
    pub fn to(&self, object: &Object) -> Vec<Copies<'a>> {
        // Where one root installs both, no other copy can speak for the object.
        let of_roots: Vec<_> =
            object.install.roots.iter().filter_map(|it| self.by_root.get(&**it)).collect();
        let meets_any = of_roots.is_empty() || of_roots.len() < object.install.roots.len();
        let own = distinct(&of_roots.into_iter().flatten().copied().collect::<Copies<'_>>());
        let mut folders = object.document.source.path.ancestors().chain([Path::new("")]);
        let near = folders.find_map(|folder| self.by_folder.get(folder)).filter(|_| meets_any);
        own.into_iter().map(|copy| vec![copy]).chain(near.cloned()).collect()
    }
}
