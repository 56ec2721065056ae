//! Finds the files to check and gets their bytes, from the disk, a git revision or a chart package.

mod base;
mod bounded;
mod fetch;
mod folders;
mod git;
mod history;
mod package;
mod paths;
mod questions;
mod releases;
mod revision;
mod series;
mod store;
mod tags;
mod walk;

use std::any::Any;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crdlint_manifest::Encoding;

pub(crate) use base::AtRevision;
pub(crate) use bounded::read_bounded;
use folders::Folders;
use git::Git;
pub(crate) use package::is_package;
pub(crate) use paths::{display, normalize, shared_depth, work_tree};
use questions::{Question, Questions};
pub(crate) use revision::Revision;
pub(crate) use tags::{ReleaseChoice, Tag};
use walk::Discovery;
pub(crate) use walk::Filter;

use super::Unreadable;
use super::manifest::is_yaml_name;
use crate::model::{Memo, Source, Unchecked};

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
    pub left_out: Vec<Unchecked>,
    /// The files within chart packages, each with the path of the package.
    members: HashMap<PathBuf, (Arc<Path>, Vec<u8>)>,
    revision: Option<Arc<Revision>>,
    /// What readers have made of the files that many others refer to.
    parsed: Memo<PathBuf, Arc<dyn Any + Send + Sync>>,
    questions: Questions,
    git: OnceLock<Git>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    pub path: PathBuf,
    /// Named on the command line, and so always judged; otherwise discovered.
    pub is_named: bool,
}

impl Files {
    /// The files at or below `paths`, where `-` is standard input. `cwd` must be canonical.
    pub fn on_disk(cwd: &Path, paths: &[PathBuf], filter: &Filter<'_>) -> anyhow::Result<Self> {
        let roots = paths.iter().map(|path| paths::resolve(cwd, path));
        let roots = Folders::new(roots.collect::<anyhow::Result<Vec<_>>>()?);
        let first = normalize(&cwd.join(roots.first()));
        let project = work_tree(&first).unwrap_or(cwd);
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
            parsed: Memo::default(),
            questions: Questions::new(),
            git: OnceLock::new(),
        })
    }

    fn git(&self) -> anyhow::Result<Git> {
        if let Some(git) = self.git.get() {
            return Ok(git.clone());
        }
        let git = Git::around(&self.on_disk_at(self.roots.first()), &self.cwd)?;
        Ok(self.git.get_or_init(|| git).clone())
    }

    pub fn has_tags(&self) -> bool {
        let tags = self.git().ok().and_then(|git| git.line(&["tag", "--list"]));
        tags.is_some_and(|tags| !tags.is_empty())
    }

    /// The addresses that the clone fetches from.
    pub fn remotes(&self) -> Arc<Vec<String>> {
        self.parsed_once(Path::new(".git"), || {
            let listed = self.git().ok().and_then(|git| git.line(&["remote", "--verbose"]));
            let lines = listed.iter().flat_map(|listed| listed.lines());
            lines.filter_map(|line| Some(line.split_whitespace().nth(1)?.to_owned())).collect()
        })
    }

    /// A path that `file` names from the top of its repository. That is the top of the project, or
    /// else the folder that was asked for, which may be a copy of another.
    pub fn find_from_top(
        &self,
        file: &Path,
        named: &Path,
        exists: impl Fn(&Path) -> bool,
    ) -> Option<PathBuf> {
        let in_project = pathdiff::diff_paths(self.project.join(named), &self.cwd);
        let in_root = self.roots.nearest_around(file).map(|root| root.join(named));
        let found = in_project.into_iter().chain(in_root).map(|path| normalize(&path));
        found.filter(|path| exists(path)).min_by_key(|path| !self.covers(path))
    }

    pub fn has(&self, path: &Path) -> bool {
        let entries = if is_go(path) { &self.go } else { &self.entries };
        entries.binary_search_by(|entry| entry.path.as_path().cmp(path)).is_ok()
    }

    /// Whether all of `folder` was asked for.
    pub fn covers(&self, folder: &Path) -> bool {
        self.roots.nearest_around(folder).is_some()
    }

    /// The first path that was asked for.
    pub fn root(&self) -> &Path {
        self.roots.first()
    }

    /// Whether `path` was asked for here by a narrower path than among `others`.
    pub fn claims(&self, path: &Path, others: &Self) -> bool {
        self.covers(path) && others.roots.nearest_around(path).is_none_or(|root| !self.covers(root))
    }

    /// Whether git tracks a file at or below the first path.
    pub fn is_tracked(&self) -> bool {
        let root = self.on_disk_at(self.root());
        let arguments = ["--literal-pathspecs", "ls-files", "--", &root.to_string_lossy()];
        self.git().ok().and_then(|git| git.line(&arguments)).is_some_and(|files| !files.is_empty())
    }

    pub fn revision_name(&self) -> Option<Arc<str>> {
        self.revision.as_ref().map(|revision| Arc::clone(&revision.name))
    }

    /// For a file that another one leads to.
    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note(Question::Bytes, path);
        self.own_bytes(path)
    }

    /// For an entry that is read for its own sake.
    pub fn own_bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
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
        let known = self.parsed.get(path.to_owned(), || Arc::new(parse()));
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

    /// For a chart's values. A chart can print those, so no link may lead to a file such as
    /// `.git/config`, which has the job's login.
    pub fn open_values(&self, path: &Path) -> Option<Arc<Source>> {
        self.real(path).filter(|real| is_yaml_name(real))?;
        self.open_for_build(path).ok()
    }

    /// The absolute path in the work tree.
    pub fn on_disk_at(&self, path: &Path) -> PathBuf {
        normalize(&self.cwd.join(path))
    }

    /// With its links resolved.
    pub fn real(&self, path: &Path) -> Option<PathBuf> {
        self.note(Question::Real, path);
        if self.revision.is_some() || self.members.contains_key(path) {
            return Some(path.to_owned());
        }
        pathdiff::diff_paths(self.cwd.join(path).canonicalize().ok()?, &self.cwd)
    }

    /// The files directly in `folder`, sorted.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        self.note(Question::List, folder);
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

    /// The files that would be found below `folder`, had it been asked for.
    pub fn discover(&self, folder: &Path, filter: &Filter<'_>) -> Vec<PathBuf> {
        self.note(Question::Unrepeatable, folder);
        let files = match self.revision {
            _ if !self.on_disk_at(folder).starts_with(&self.project) => None,
            Some(_) => self.below(folder, self, filter),
            None => Self::on_disk(&self.cwd, &[folder.to_owned()], filter).ok(),
        };
        let found = files.into_iter().flat_map(|files| files.entries).map(|entry| entry.path);
        found.filter(|path| path != folder && path.starts_with(folder)).collect()
    }

    /// Whether `path` is a regular file, which can be read without blocking.
    pub fn is_file(&self, path: &Path) -> bool {
        self.note(Question::IsFile, path);
        let on_disk = || self.cwd.join(path).is_file();
        self.members.contains_key(path)
            || self.revision.as_ref().map_or_else(on_disk, |it| it.has(path))
    }
}

pub(crate) fn is_go(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b".go") && !name.ends_with(b"_test.go")
}

fn take_go(entries: &mut Vec<Entry>) -> Vec<Entry> {
    entries.extract_if(.., |entry| is_go(&entry.path)).collect()
}
