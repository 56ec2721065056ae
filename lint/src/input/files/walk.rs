//! Decides which files below a folder are ours to read.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::{Entry, paths};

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
        let folders = path.strip_prefix(root).unwrap_or(path).parent().unwrap_or(Path::new(""));
        (self.has_reader)(path)
            && !folders.iter().any(is_skipped_folder)
            && !(self.is_excluded)(path)
    }
}

fn is_skipped_folder(name: &std::ffi::OsStr) -> bool {
    SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
}

pub(super) fn discover(
    cwd: &Path,
    roots: &[PathBuf],
    filter: &Filter<'_>,
) -> anyhow::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for root in roots {
        if cwd.join(root).is_dir() {
            walk(cwd, root, filter, &mut entries)?;
        } else {
            entries.push(Entry { path: root.clone(), is_named: true });
        }
    }
    // A file that is both named and discovered counts as named.
    entries.sort_by(|one, other| one.path.cmp(&other.path).then(other.is_named.cmp(&one.is_named)));
    entries.dedup_by(|later, earlier| later.path == earlier.path);
    Ok(entries)
}

fn walk(
    cwd: &Path,
    root: &Path,
    filter: &Filter<'_>,
    entries: &mut Vec<Entry>,
) -> anyhow::Result<()> {
    let walker = ignore::WalkBuilder::new(paths::normalize(&cwd.join(root)))
        .hidden(false)
        // A result must not depend on the settings of whoever runs the check.
        .git_global(false)
        .ignore(false)
        .filter_entry(|entry| !is_skipped_folder(entry.file_name()))
        .build();
    for entry in walker {
        let entry = match entry {
            // A line of an ignore file that is not a valid glob; git passes over those too.
            Err(error) if !error.is_io() => continue,
            entry => entry.context("cannot list a folder")?,
        };
        let is_file = entry
            .file_type()
            .is_some_and(|kind| kind.is_file() || kind.is_symlink() && entry.path().is_file());
        if is_file
            && (filter.has_reader)(entry.path())
            && let Some(path) = pathdiff::diff_paths(entry.path(), cwd)
            && !(filter.is_excluded)(&path)
        {
            entries.push(Entry { path, is_named: false });
        }
    }
    Ok(())
}
