//! What a reader is given: one file, and confined access to the files around it.

use std::any::Any;
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::Encoding;

use crate::input::files::{Entry, Files, normalize};
use crate::model::{Place, Source};

/// Why a file could not be read. It is listed as skipped, or ends the run if it was named.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unreadable(pub String);

impl Unreadable {
    pub fn at(place: &Place, cause: &str) -> Self {
        let position = place.position();
        Self(format!("line {}, column {}: {cause}", position.line, position.column))
    }
}

impl From<crdlint_manifest::Error> for Unreadable {
    fn from(error: crdlint_manifest::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<std::io::Error> for Unreadable {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

pub(crate) struct Input<'a> {
    pub path: &'a Path,
    pub is_named: bool,
    pub bytes: Vec<u8>,
    files: &'a Files,
    looked_around: Cell<bool>,
}

impl<'a> Input<'a> {
    pub fn load(files: &'a Files, entry: &'a Entry) -> std::io::Result<Self> {
        let bytes = files.own_bytes(&entry.path)?;
        Ok(Self {
            path: &entry.path,
            is_named: entry.is_named,
            bytes,
            files,
            looked_around: Cell::new(false),
        })
    }

    /// The quick scan that spares most files a parse. It cannot speak for a file with a NUL.
    pub fn mentions_any(&self, words: &[&str]) -> bool {
        let has = |word: &&str| memchr::memmem::find(&self.bytes, word.as_bytes()).is_some();
        words.iter().chain(&["\0"]).any(has)
    }

    /// The file as text.
    pub fn source(&self) -> Result<Arc<Source>, Unreadable> {
        self.decode(self.path, &self.bytes)
    }

    /// The file with no text of its own, to hold the members of an archive.
    pub fn binary_source(&self) -> Arc<Source> {
        Source::new(self.path.to_owned(), "", Encoding::default(), self.files.revision_name())
    }

    /// The folder that the file is in.
    pub fn folder(&self) -> &'a Path {
        self.path.parent().unwrap_or(self.path)
    }

    /// Another file, such as `input.folder().join(reference)`, if it is within the paths being
    /// checked.
    pub fn open(&self, path: &Path) -> Result<Arc<Source>, Unreadable> {
        self.looked_around.set(true);
        let path = normalize(path);
        if !self.files.may_follow(&path) || !self.files.is_file(&path) {
            return Err(Unreadable(format!(
                "{} is not among the paths being checked",
                path.display()
            )));
        }
        self.decode(&path, &self.files.bytes(&path)?)
    }

    /// For a file that was opened, and that other inputs may open too.
    pub fn parsed_once<T: Any + Send + Sync>(&self, path: &Path, parse: impl Fn() -> T) -> Arc<T> {
        self.files.parsed_once(path, parse)
    }

    /// The files directly in `folder`, sorted; none if it is outside the paths being checked.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        self.looked_around.set(true);
        let folder = normalize(folder);
        if self.files.may_follow(&folder) { self.files.list(&folder) } else { Vec::new() }
    }

    /// The wanted files directly in `folder`, which may be anywhere in the project. They only tell
    /// whether something outside the paths being checked matters.
    pub fn peek(&self, folder: &Path, is_wanted: fn(&Path) -> bool) -> Vec<Arc<Source>> {
        self.looked_around.set(true);
        let paths = self.files.list(&normalize(folder)).into_iter().filter(|path| is_wanted(path));
        paths.filter_map(|path| self.files.open_for_build(&path).ok()).collect()
    }

    /// Whether `path` is being checked, and is not only a neighbour of a file that is.
    pub fn is_checked(&self, path: &Path) -> bool {
        self.files.has(path)
    }

    /// The files being checked that are in this one's folder and sort before it, nearest first.
    pub fn earlier_siblings(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        self.looked_around.set(true);
        let (entries, folder) = (&self.files.entries, self.folder());
        let earlier = &entries[..entries.partition_point(|entry| entry.path.as_path() < self.path)];
        let paths = earlier.iter().rev().map(|entry| entry.path.as_path());
        paths
            .take_while(move |path| path.starts_with(folder))
            .filter(move |path| path.parent() == Some(folder))
    }

    /// Whether what was read rests on this file alone, and so holds for any file with the same
    /// bytes.
    pub fn is_self_contained(&self) -> bool {
        !self.looked_around.get()
    }

    fn decode(&self, path: &Path, bytes: &[u8]) -> Result<Arc<Source>, Unreadable> {
        let (text, encoding) = crdlint_manifest::decode(bytes)?;
        Ok(self.files.source(path, text, encoding))
    }
}
