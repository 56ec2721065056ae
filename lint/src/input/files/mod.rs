//! Finds the files to check and gets their bytes, from the disk, a git revision or a chart package.

mod fetch;
mod folders;
mod git;
mod package;
mod paths;
mod revision;
mod store;
mod tags;
mod walk;

use std::any::Any;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crdlint_manifest::{Encoding, Limit};
use rayon::prelude::*;

use folders::Folders;
use git::Git;
use package::Package;
pub(crate) use package::is_package;
pub(crate) use paths::{display, normalize};
pub(crate) use revision::Revision;
pub(crate) use tags::{Released, Tag};
use walk::Discovery;
pub(crate) use walk::Filter;

use super::Unreadable;
use crate::source::Source;

/// The path that stands for standard input in reports.
pub(crate) const STDIN: &str = "<stdin>";

/// A set of files. Every path is relative to the working directory.
pub(crate) struct Files {
    cwd: PathBuf,
    /// The files and folders that were asked for.
    roots: Folders,
    /// Where a reader may follow a reference to.
    reach: Folders,
    /// The top of the work tree, or else the working directory. Absolute.
    project: PathBuf,
    /// Sorted by path.
    pub entries: Vec<Entry>,
    /// The Go files, sorted. They are read only where a CRD leads to them.
    pub go: Vec<Entry>,
    /// What should be among the entries and could not be had.
    pub left_out: Vec<Skipped>,
    /// The files within chart packages, each with the path of the package.
    members: HashMap<PathBuf, (Arc<Path>, Vec<u8>)>,
    revision: Option<Arc<Revision>>,
    /// What readers have made of the files that many others refer to.
    parsed: Mutex<HashMap<PathBuf, Arc<OnceLock<Arc<dyn Any + Send + Sync>>>>>,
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

impl AtRevision {
    /// Without the Go files, which say nothing of what users have.
    pub fn whole(self) -> Files {
        let Self { mut same_paths, elsewhere } = self;
        same_paths.entries.extend(elsewhere.entries);
        same_paths.entries.sort();
        same_paths.go.clear();
        same_paths
    }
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
    /// The files at or below `paths`, where `-` is standard input. `cwd` must be canonical.
    pub fn on_disk(cwd: &Path, paths: &[PathBuf], filter: &Filter<'_>) -> anyhow::Result<Self> {
        let roots = paths.iter().map(|path| paths::resolve(cwd, path));
        let roots = Folders::new(roots.collect::<anyhow::Result<Vec<_>>>()?);
        let first = normalize(&cwd.join(roots.first()));
        let project = first.ancestors().find(|it| it.join(".git").exists()).unwrap_or(cwd);
        let mut found = Discovery { cwd, project, roots: &roots, filter }.run()?;
        let folder = |root: &Path| {
            root.parent().filter(|_| !cwd.join(root).is_dir()).unwrap_or(root).to_owned()
        };
        Ok(Self {
            cwd: cwd.to_owned(),
            reach: Folders::new(roots.iter().map(folder)),
            roots,
            project: project.to_owned(),
            go: take_go(&mut found.entries),
            entries: found.entries,
            left_out: found.left_out,
            members: HashMap::new(),
            revision: None,
            parsed: Mutex::default(),
        })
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
        let is_checked = |Skipped { path, .. }: &&Skipped| {
            self.roots.nearest_around(path).is_some_and(|root| filter.admits_submodule(root, path))
        };
        let missing = revision.missing.iter().filter(is_checked).cloned().collect();
        let revision = Some(Arc::new(revision));
        let files = |mut entries, left_out| Self {
            cwd: self.cwd.clone(),
            roots: self.roots.clone(),
            reach: self.reach.clone(),
            project: self.project.clone(),
            go: take_go(&mut entries),
            entries,
            left_out,
            members: HashMap::new(),
            revision: revision.clone(),
            parsed: Mutex::default(),
        };
        AtRevision { same_paths: files(inside, missing), elsewhere: files(outside, Vec::new()) }
    }

    /// Adds the files within each chart package, as if the package were a folder.
    pub fn unpacked(self) -> Self {
        self.unpacked_if(|_| true)
    }

    pub fn unpacked_if(mut self, is_wanted: impl Fn(&Path) -> bool + Sync) -> Self {
        let unpack = |entry: &Entry| {
            let mut package = Package::default();
            let outcome = package.unpack(&entry.path, &self.bytes(&entry.path).ok()?, 0);
            package.is_chart.then(|| (entry.clone(), outcome.map(|()| package.members)))
        };
        let packages =
            self.entries.par_iter().filter(|it| is_package(&it.path) && is_wanted(&it.path));
        for (Entry { path, is_named }, members) in packages.filter_map(unpack).collect::<Vec<_>>() {
            let package = Arc::<Path>::from(&*path);
            let members = members.unwrap_or_else(|error| {
                let reason = format!("cannot unpack this chart: {error}");
                self.left_out.push(Skipped { path, reason, is_fatal: is_named });
                Vec::new()
            });
            for (path, bytes) in members {
                self.entries.push(Entry { path: path.clone(), is_named: false });
                self.members.insert(path, (Arc::clone(&package), bytes));
            }
        }
        self.entries.sort();
        self.entries.dedup();
        self
    }

    fn git(&self) -> anyhow::Result<Git> {
        Git::around(&self.on_disk_at(self.roots.first()), &self.cwd)
    }

    pub fn has(&self, path: &Path) -> bool {
        let entries = if is_go(path) { &self.go } else { &self.entries };
        entries.binary_search_by(|entry| entry.path.as_path().cmp(path)).is_ok()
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
        if let Some((_, bytes)) = self.members.get(path) {
            return Ok(bytes.clone());
        }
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

    /// What `parse` gave when it was first asked for `path`. It must not use rayon.
    pub fn parsed_once<T: Any + Send + Sync>(&self, path: &Path, parse: impl Fn() -> T) -> Arc<T> {
        let mut all = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(all.entry(path.to_owned()).or_default());
        drop(all);
        let known = Arc::clone(slot.get_or_init(|| Arc::new(parse())));
        known.downcast().unwrap_or_else(|_| Arc::new(parse()))
    }

    /// The start of a file that is too large to read whole.
    pub fn start(&self, path: &Path) -> Vec<u8> {
        let file = File::open(self.cwd.join(path));
        file.and_then(|file| read_bounded(file.take(1 << 20), 0)).unwrap_or_default()
    }

    pub fn source(
        &self,
        path: &Path,
        text: impl Into<Arc<str>>,
        encoding: Encoding,
    ) -> Arc<Source> {
        let Some(package) = self.package_of(path) else {
            return Source::new(path.to_owned(), text, encoding, self.revision_name());
        };
        let member = path.strip_prefix(package).ok().map(display);
        self.source(package, "", encoding).inner(member, text, Vec::new())
    }

    pub fn package_of(&self, member: &Path) -> Option<&Path> {
        self.members.get(member).map(|(package, _)| &**package)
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
        self.real(path).is_some_and(|real| self.reach.nearest_around(&real).is_some())
    }

    /// Whether `path` is a file that kustomize or Helm may be followed to: anywhere in the project.
    pub fn may_build_from(&self, path: &Path) -> bool {
        let is_in_project = |real: PathBuf| self.on_disk_at(&real).starts_with(&self.project);
        self.is_file(path) && (self.may_follow(path) || self.real(path).is_some_and(is_in_project))
    }

    pub fn open_for_build(&self, path: &Path) -> Result<Arc<Source>, Unreadable> {
        if !self.may_build_from(path) {
            return Err(Unreadable(format!("{} is no file of this project", display(path))));
        }
        let (text, encoding) = crdlint_manifest::decode(self.bytes(path)?)?;
        Ok(self.source(path, text, encoding))
    }

    /// The absolute path in the work tree.
    pub fn on_disk_at(&self, path: &Path) -> PathBuf {
        normalize(&self.cwd.join(path))
    }

    /// With its links resolved.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        if self.revision.is_some() || self.members.contains_key(path) {
            return Some(path.to_owned());
        }
        pathdiff::diff_paths(self.cwd.join(path).canonicalize().ok()?, &self.cwd)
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
        let on_disk = || self.cwd.join(path).is_file();
        self.members.contains_key(path)
            || self.revision.as_ref().map_or_else(on_disk, |it| it.has(path))
    }

    /// A folder that stands for the working directory, for another program to read. A revision's
    /// files for which `is_wanted` holds are written below `scratch`.
    pub fn checkout(
        &self,
        scratch: &Path,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> io::Result<PathBuf> {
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

pub(crate) fn is_go(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".go") && !name.ends_with(b"_test.go")
}

fn take_go(entries: &mut Vec<Entry>) -> Vec<Entry> {
    entries.extract_if(.., |entry| is_go(&entry.path)).collect()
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
