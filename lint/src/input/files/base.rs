//! The files of a base, and how they answer to those on the disk.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::questions::{Question, Questions};
use super::{Entry, Files, Filter, Folders, Revision, normalize, take_go};
use crate::model::{Memo, Unchecked};

/// The files of a git revision.
pub(crate) struct AtRevision {
    /// Those at or below the paths being checked.
    pub same_paths: Files,
    pub elsewhere: Files,
}

impl AtRevision {
    /// Only the Go files.
    pub fn go(&self) -> Option<Files> {
        let all = &self.same_paths;
        Some(all.of_revision(all.revision.as_ref()?, all.go.clone(), Vec::new()))
    }

    /// Without the Go files, which are seldom needed.
    pub fn whole(self) -> Files {
        let Self { mut same_paths, elsewhere } = self;
        same_paths.entries.extend(elsewhere.entries);
        same_paths.entries.sort();
        same_paths.go.clear();
        same_paths
    }
}

impl Files {
    pub fn at(&self, revision: &Arc<Revision>, filter: &Filter<'_>) -> AtRevision {
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        for path in revision.paths() {
            let root = self.roots.nearest_around(path);
            let entry = Entry { path: path.to_owned(), is_named: root == Some(path) };
            match root {
                _ if entry.is_named => inside.push(entry),
                _ if !filter.admits(root.unwrap_or(Path::new("")), path) => {}
                // A file that is still there and was not discovered is ignored, not removed.
                Some(_) if self.has(path) || !self.cwd.join(path).exists() => inside.push(entry),
                Some(_) => {}
                None => outside.push(entry),
            }
        }
        let is_checked = |submodule: &&Unchecked| {
            let path = submodule.path();
            self.roots.nearest_around(path).is_some_and(|root| filter.admits_submodule(root, path))
        };
        let missing = revision
            .missing
            .iter()
            .map(|(submodule, _)| submodule)
            .filter(is_checked)
            .cloned()
            .collect();
        AtRevision {
            same_paths: self.of_revision(revision, inside, missing),
            elsewhere: self.of_revision(revision, outside, Vec::new()),
        }
    }

    /// Those that `filter` admits, whatever is being checked or ignored now.
    pub fn all_at(&self, revision: &Arc<Revision>, filter: &Filter<'_>) -> Self {
        let paths = revision.paths().filter(|path| filter.admits(Path::new(""), path));
        let entries = paths.map(|path| Entry { path: path.to_owned(), is_named: false }).collect();
        self.of_revision(revision, entries, Vec::new())
    }

    /// What this base has in the place of `head`'s file or folder `root`. `None` if it does not
    /// reach there.
    pub fn below(&self, root: &Path, head: &Self, filter: &Filter<'_>) -> Option<Self> {
        let Some(revision) = &self.revision else {
            let below = root.strip_prefix(head.roots.first()).ok().filter(|_| head.covers(root))?;
            return Self::on_disk(&self.cwd, &[self.roots.first().join(below)], filter).ok();
        };
        if !self.on_disk_at(root).starts_with(&revision.top) {
            return None;
        }
        let roots = Folders::new([root.to_owned()]);
        let entries = (revision.paths().filter(|path| roots.nearest_around(path).is_some()))
            .filter(|&path| path == root || filter.admits(root, path))
            .map(|path| Entry { path: path.to_owned(), is_named: path == root });
        let is_needed = |submodule: &&Unchecked| {
            root.starts_with(submodule.path()) || submodule.path().starts_with(root)
        };
        let missing = revision
            .missing
            .iter()
            .map(|(submodule, _)| submodule)
            .filter(is_needed)
            .cloned()
            .collect();
        let files = self.of_revision(revision, entries.collect(), missing);
        Some(Self { reach: roots.clone(), roots, ..files })
    }

    fn of_revision(
        &self,
        revision: &Arc<Revision>,
        mut entries: Vec<Entry>,
        left_out: Vec<Unchecked>,
    ) -> Self {
        Self {
            cwd: self.cwd.clone(),
            roots: self.roots.clone(),
            reach: self.reach.clone(),
            project: self.project.clone(),
            go: take_go(&mut entries),
            entries,
            left_out,
            members: HashMap::new(),
            revision: Some(Arc::clone(revision)),
            parsed: Memo::default(),
            questions: Questions::new(),
            git: self.git.clone(),
        }
    }

    /// The submodules that a build has led into, and that cannot be had.
    pub fn needed_submodules(&self) -> impl Iterator<Item = &Unchecked> {
        let missing = self.revision.iter().flat_map(|revision| &revision.missing);
        let needed =
            missing.filter_map(|(submodule, is_needed)| is_needed.get().map(|()| submodule));
        needed.filter(|submodule| !self.left_out.contains(submodule))
    }

    /// Whether the revision's `path` is, byte for byte, what was read from the disk.
    pub fn is_unchanged(&self, path: &Path, on_disk: &[u8]) -> bool {
        self.revision.as_ref().is_some_and(|revision| match self.members.get(path) {
            Some((_, bytes)) => bytes == on_disk,
            None => revision.matches_disk(path, on_disk),
        })
    }

    /// Where this base's `path` would be among `head`.
    pub fn counterpart(&self, path: &Path, head: &Self) -> PathBuf {
        match path.strip_prefix(self.roots.first()) {
            Ok(below) if self.revision.is_none() => normalize(&head.roots.first().join(below)),
            _ => path.to_owned(),
        }
    }

    /// A folder that stands for the working directory, for another program to read. A revision's
    /// files for which `is_wanted` holds are written below `scratch`.
    pub fn checkout(
        &self,
        scratch: &Path,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> io::Result<PathBuf> {
        self.note(Question::Unrepeatable, scratch);
        let Some(revision) = &self.revision else { return Ok(self.cwd.clone()) };
        // The working directory need not lie within the work tree.
        let shared = self.cwd.ancestors().find(|above| revision.top.starts_with(above));
        let below = shared.and_then(|shared| self.cwd.strip_prefix(shared).ok());
        let cwd = scratch.join(below.ok_or(io::ErrorKind::InvalidInput)?);
        for path in revision.paths().filter(|path| is_wanted(path)) {
            let copy = normalize(&cwd.join(path));
            match self.bytes(path) {
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {}
                bytes => {
                    std::fs::create_dir_all(copy.with_file_name(""))?;
                    std::fs::write(copy, bytes?)?;
                }
            }
        }
        Ok(cwd)
    }
}
