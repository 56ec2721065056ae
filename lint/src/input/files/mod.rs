//! Finds the files to check and gets their bytes, from the disk or from a git revision.

mod fetch;
mod folders;
mod git;
mod paths;
mod walk;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::Limit;

use folders::Folders;
pub(crate) use git::Revision;
pub(crate) use paths::{display, normalize};
pub(crate) use walk::Filter;

/// The path that stands for standard input in reports.
pub(crate) const STDIN: &str = "<stdin>";

/// A set of files. Every path is relative to the working directory.
pub(crate) struct Files {
    cwd: PathBuf,
    /// The files and folders that were asked for.
    roots: Folders,
    /// Where a reader may follow a reference to.
    reach: Folders,
    /// Sorted by path.
    pub entries: Vec<Entry>,
    revision: Option<Arc<Revision>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    pub path: PathBuf,
    /// Named on the command line, and so always judged; otherwise discovered.
    pub is_named: bool,
}

/// The files of a git revision.
pub(crate) struct AtRevision {
    /// Those at or below the paths being checked.
    pub same_paths: Files,
    pub elsewhere: Files,
}

/// A file that could not be read.
#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    pub path: PathBuf,
    pub reason: String,
    /// The check means too little without this file to pass.
    pub is_fatal: bool,
}

impl Files {
    fn new(
        cwd: &Path,
        roots: Folders,
        entries: Vec<Entry>,
        revision: Option<Arc<Revision>>,
    ) -> Self {
        let mut files =
            Self { cwd: cwd.to_owned(), roots, reach: Folders::default(), entries, revision };
        let folder = |root: &Path| {
            let is_named_file = files.has(root) || root == Path::new(STDIN);
            root.parent().filter(|_| is_named_file).unwrap_or(root).to_owned()
        };
        files.reach = Folders::new(files.roots.iter().map(folder));
        files
    }

    /// The files at or below `paths`, where `-` is standard input. `cwd` must be canonical.
    pub fn on_disk(cwd: &Path, paths: &[PathBuf], filter: &Filter<'_>) -> anyhow::Result<Self> {
        let roots = paths
            .iter()
            .map(|path| paths::resolve(cwd, path))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let entries = walk::discover(cwd, &roots, filter)?;
        Ok(Self::new(cwd, Folders::new(roots), entries, None))
    }

    pub fn at(&self, revision: Revision, filter: &Filter<'_>) -> AtRevision {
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
        let revision = Some(Arc::new(revision));
        let files = |entries| Self::new(&self.cwd, self.roots.clone(), entries, revision.clone());
        AtRevision { same_paths: files(inside), elsewhere: files(outside) }
    }

    pub fn has(&self, path: &Path) -> bool {
        self.entries.binary_search_by(|entry| entry.path.as_path().cmp(path)).is_ok()
    }

    /// Whether all of `folder` was asked for.
    pub fn covers(&self, folder: &Path) -> bool {
        self.roots.nearest_around(folder).is_some()
    }

    pub fn revision_name(&self) -> Option<Arc<str>> {
        self.revision.as_ref().map(|revision| Arc::clone(&revision.name))
    }

    /// Whether the revision's `path` is, byte for byte, what was read from the disk.
    pub fn is_unchanged(&self, path: &Path, on_disk: &[u8]) -> bool {
        self.revision.as_ref().is_some_and(|revision| revision.matches_disk(path, on_disk))
    }

    /// Where this base's `path` would be among `head`.
    pub fn counterpart(&self, path: &Path, head: &Self) -> PathBuf {
        match path.strip_prefix(self.roots.first()) {
            Ok(below) if self.revision.is_none() => normalize(&head.roots.first().join(below)),
            _ => path.to_owned(),
        }
    }

    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let Some(revision) = &self.revision else { return self.disk_bytes(path) };
        // In a blobless clone each blob costs a fetch, so the disk's copy serves where it is the
        // same.
        if !revision.is_known_to_differ(path)
            && let Ok(on_disk) = self.disk_bytes(path)
            && revision.matches_disk(path, &on_disk)
        {
            return Ok(on_disk);
        }
        revision.bytes(path)
    }

    fn disk_bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path == Path::new(STDIN) {
            // The usual cause is that the command before the pipe failed, which must not pass.
            let bytes = read_bounded(io::stdin().lock(), 0)?;
            return if bytes.trim_ascii().is_empty() {
                Err(io::Error::other("it is empty"))
            } else {
                Ok(bytes)
            };
        }
        let file = File::open(self.cwd.join(path))?;
        let size = file.metadata()?.len();
        read_bounded(file, size)
    }

    /// Whether a reader may follow a reference to `path`: it must lie in a folder that was asked
    /// for, or beside or below a named file, with links resolved.
    pub fn may_follow(&self, path: &Path) -> bool {
        let real = match &self.revision {
            Some(_) => Some(path.to_owned()),
            None => (self.cwd.join(path).canonicalize().ok())
                .and_then(|real| pathdiff::diff_paths(real, &self.cwd)),
        };
        real.is_some_and(|real| self.reach.nearest_around(&real).is_some())
    }

    /// The files directly in `folder`, sorted.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        if let Some(revision) = &self.revision {
            return revision.list(folder);
        }
        let entries = std::fs::read_dir(self.cwd.join(folder)).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter(|entry| entry.path().is_file())
            .map(|entry| folder.join(entry.file_name()))
            .collect();
        files.sort();
        files
    }

    /// Whether `path` is a regular file, which can be read without blocking.
    pub fn is_file(&self, path: &Path) -> bool {
        self.revision
            .as_ref()
            .map_or_else(|| self.cwd.join(path).is_file(), |revision| revision.has(path))
    }
}

/// Reads to the end, or fails with the size limit's name. `expected` may be 0 if it is not known.
pub(crate) fn read_bounded(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let most = Limit::Size.most() as u64;
    let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, Limit::Size.to_string());
    if expected > most {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    reader.take(most + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most { Err(too_large()) } else { Ok(bytes) }
}
