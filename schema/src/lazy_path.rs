//! Where a walk is, kept on the stack, so that a [`Path`] is built only when there is something to
//! report.

use crdlint_manifest::{Path, Segment};

#[derive(Debug, Clone, Copy)]
pub(crate) enum LazyPath<'a> {
    Root,
    From(&'a Path),
    Key(&'a LazyPath<'a>, &'a str),
    Index(&'a LazyPath<'a>, usize),
}

impl<'a> LazyPath<'a> {
    pub fn key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }

    pub fn path(&self) -> Path {
        let (mut path, last) = match *self {
            Self::Root => return Path::root(),
            Self::From(path) => return path.clone(),
            Self::Key(parent, key) => (parent.path(), Segment::Key(key.into())),
            Self::Index(parent, index) => (parent.path(), Segment::Index(index)),
        };
        path.push(last);
        path
    }
}
