//! Decides which files below a folder are ours to read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::folders::Folders;
use super::git::{Git, Mode, Tracked};
use super::{Entry, paths};
use crate::model::Unchecked;
use crate::terminal::plural;

/// Folders that hold other people's files, or deliberately broken ones.
const SKIPPED_FOLDERS: &[&str] = &[
    ".git",
    ".ipynb_checkpoints",
    ".terraform",
    ".tox",
    ".venv",
    "node_modules",
    "site-packages",
    "testdata",
    "vendor",
];

/// What to leave out of discovery. A named file is never left out.
pub(crate) struct Filter<'a> {
    /// Whether some reader takes a file of this name.
    pub has_reader: fn(&Path) -> bool,
    pub is_excluded: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl Filter<'_> {
    pub(super) fn admits(&self, root: &Path, path: &Path) -> bool {
        (self.has_reader)(path)
            && self.admits_folder(root, &path.with_file_name(""))
            && !(self.is_excluded)(path)
    }

    fn admits_folder(&self, root: &Path, folder: &Path) -> bool {
        !folder.strip_prefix(root).unwrap_or(folder).iter().any(is_skipped_folder)
    }

    /// Whether the files of a submodule would be read.
    pub(super) fn admits_submodule(&self, root: &Path, folder: &Path) -> bool {
        self.admits(root, &folder.join("crd.yaml"))
    }
}

fn is_skipped_folder(name: &std::ffi::OsStr) -> bool {
    SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
}

pub(super) struct Discovery<'a> {
    pub cwd: &'a Path,
    /// A link is followed only within this folder.
    pub project: &'a Path,
    pub roots: &'a Folders,
    pub filter: &'a Filter<'a>,
}

#[derive(Default)]
pub(super) struct Found {
    pub entries: Vec<Entry>,
    /// What git tracks and the disk lacks.
    pub left_out: Vec<Unchecked>,
    followed: HashSet<PathBuf>,
}

impl Discovery<'_> {
    pub fn run(&self) -> anyhow::Result<Found> {
        let mut found = Found::default();
        for root in self.roots.iter() {
            if self.cwd.join(root).is_dir() {
                self.walk(root, &mut found)?;
            } else {
                found.entries.push(Entry { path: root.to_owned(), is_named: true });
            }
        }
        // A file that is both named and discovered counts as named.
        found.entries.sort_by(|a, b| a.path.cmp(&b.path).then(b.is_named.cmp(&a.is_named)));
        found.entries.dedup_by(|later, earlier| later.path == earlier.path);
        Ok(found)
    }

    fn walk(&self, root: &Path, found: &mut Found) -> anyhow::Result<()> {
        let git = Git::in_folder(paths::normalize(&self.cwd.join(root)));
        let seen = std::thread::scope(|scope| {
            // git takes about as long to answer as the disk does.
            scope.spawn(|| git.index());
            self.add_unignored(root, &git.folder, found)
        })?;
        self.add_tracked(root, &git, &seen, found)
    }

    /// Returns all that it saw.
    fn add_unignored(
        &self,
        root: &Path,
        folder: &Path,
        found: &mut Found,
    ) -> anyhow::Result<HashSet<PathBuf>> {
        let walker = ignore::WalkBuilder::new(folder)
            .hidden(false)
            // A result must not depend on the settings of whoever runs the check.
            .git_global(false)
            .ignore(false)
            .filter_entry(|entry| !is_skipped_folder(entry.file_name()))
            .build();
        let mut seen = HashSet::new();
        for entry in walker.skip(1) {
            let entry = match entry {
                // A line of an ignore file that is not a valid glob; git passes over those too.
                Err(error) if !error.is_io() => continue,
                entry => entry.context("cannot list a folder")?,
            };
            if let Some(kind) = entry.file_type().filter(|kind| !kind.is_dir()) {
                self.take(root, entry.path(), kind.is_file(), found)?;
                seen.insert(entry.into_path());
            }
        }
        Ok(seen)
    }

    /// Whatever git tracks is read, ignored or not.
    fn add_tracked(
        &self,
        root: &Path,
        git: &Git,
        seen: &HashSet<PathBuf>,
        found: &mut Found,
    ) -> anyhow::Result<()> {
        let mut sparse = Vec::new();
        for &Tracked { ref name, mode, is_sparse, .. } in git.index() {
            let full = git.folder.join(name);
            let path = (!seen.contains(&full)).then(|| pathdiff::diff_paths(&full, self.cwd));
            let Some(path) = path.flatten() else { continue };
            if mode == Mode::Submodule && self.filter.admits_submodule(root, &path) {
                match git.submodule(name) {
                    Some(inner) => self.add_tracked(root, &inner, seen, found)?,
                    None => found.leave_out(path, "this submodule is not checked out".into()),
                }
            } else if is_sparse && !full.exists() {
                sparse.extend(self.filter.admits(root, &path).then_some(path));
            } else if self.filter.admits_folder(root, &path) && mode != Mode::Submodule {
                self.take(root, &full, false, found)?;
            }
        }
        if let Some(first) = sparse.first() {
            let reason = format!(
                "the sparse checkout leaves out {}, from this one on",
                plural(sparse.len(), "file")
            );
            found.leave_out(first.clone(), reason);
        }
        Ok(())
    }

    /// A file, or a link to a file or a folder. The disk is asked which, unless it `is_file`.
    fn take(
        &self,
        root: &Path,
        full: &Path,
        is_file: bool,
        found: &mut Found,
    ) -> anyhow::Result<()> {
        let Some(path) = pathdiff::diff_paths(full, self.cwd) else { return Ok(()) };
        if is_file || full.is_file() {
            if self.filter.admits(root, &path) {
                found.entries.push(Entry { path, is_named: false });
            }
        } else if full.is_dir() {
            let real = full.canonicalize()?;
            if self.is_found_only_by_link(&real)
                && !full.starts_with(&real)
                && found.followed.insert(real)
            {
                self.walk(&path, found)?;
            }
        }
        Ok(())
    }

    fn is_found_only_by_link(&self, real: &Path) -> bool {
        let is_found = |path: PathBuf| {
            self.roots
                .nearest_around(&path)
                .is_some_and(|root| self.filter.admits_folder(root, &path))
        };
        real.starts_with(self.project) && !pathdiff::diff_paths(real, self.cwd).is_none_or(is_found)
    }
}

impl Found {
    fn leave_out(&mut self, path: PathBuf, reason: String) {
        self.left_out.push(Unchecked::file(path, reason, false));
    }
}
