//! Finds the Go packages behind some CRDs, and reads those and the packages that they refer to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::bytes::Regex;

use super::module::Module;
use super::package::{Package, SourceFile};
use super::syntax::{self, Fault, File};
use super::types::Types;
use crate::crd::facts::CrdCopy;
use crate::input::Unreadable;
use crate::input::files::{Entry, Files, normalize};
use crate::model::{Memo, Unchecked};

/// A file without one of these says nothing about JSON. That spares most generated code a parse.
static TELLTALE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?-u)[\n\r;][ \t]*(type|const)[ \t(]|\+groupName|\+versionName|arshal(JSON|Text)\(|\x00",
    )
    .ok()
});

pub(crate) type LazyTypes = LazyLock<Types, Box<dyn FnOnce() -> Types + Send>>;

/// The types behind `crds` in a release, most of whose files the `base` has too. They are read only
/// if a rule asks. Its thread waits for a pool of its own: in the shared one it could take up
/// another rule, which would wait for these types in turn.
pub(crate) fn read_later(files: Option<Files>, crds: Vec<CrdCopy>, base: &Types) -> LazyTypes {
    let reader = Reader::default();
    for (source, file) in base.packages.values().flat_map(|package| &package.files) {
        drop(reader.parsed.get(Arc::clone(&source.text), || Ok(Arc::clone(file))));
    }
    let read = move || {
        let (files, pool) = files.zip(rayon::ThreadPoolBuilder::new().build().ok())?;
        Some(pool.install(|| reader.read(&files, &crds).0))
    };
    LazyLock::new(Box::new(|| std::thread::spawn(read).join().ok().flatten().unwrap_or_default()))
}

/// Remembers the texts that it has parsed, since a change leaves most of them as they were.
#[derive(Default)]
pub(crate) struct Reader {
    parsed: Memo<Arc<str>, Result<Arc<File>, Fault>>,
}

impl Reader {
    /// The types behind `crds`, and the files among those which could not be read.
    pub fn read(&self, files: &Files, crds: &[CrdCopy]) -> (Types, Vec<Unchecked>) {
        let (mut types, mut skipped) = (Types::default(), Vec::new());
        let mut folders = BTreeMap::<&Path, Vec<&Entry>>::new();
        for entry in files.go.iter().filter(|_| !crds.is_empty()) {
            folders.entry(entry.path.parent().unwrap_or(&entry.path)).or_default().push(entry);
        }
        let mut wanted = api_folders(files, &folders, crds);
        while !wanted.is_empty() {
            let read = wanted.par_iter().map(|folder| self.package(files, &folders[folder]));
            for (folder, (mut package, unread)) in wanted.iter().zip(read.collect::<Vec<_>>()) {
                (package.module, package.imports) =
                    module(files, folder, &package).unwrap_or_default();
                package.imports.retain(|_, folder| folders.contains_key(&**folder));
                types.packages.insert(folder.to_path_buf(), package);
                skipped.extend(unread);
            }
            let imported: HashSet<_> = types
                .packages
                .values()
                .flat_map(|package| package.imports.values())
                .map(|folder| &**folder)
                .collect();
            let is_next =
                |folder: &&Path| imported.contains(folder) && !types.packages.contains_key(*folder);
            wanted = folders.keys().copied().filter(is_next).collect();
        }
        (types, skipped)
    }

    /// A package is empty if one of its files is skipped, which may hold any type's methods.
    fn package(&self, files: &Files, entries: &[&Entry]) -> (Package, Vec<Unchecked>) {
        let read = |entry: &&Entry| {
            let skipped =
                |Unreadable(reason)| Unchecked::file(entry.path.clone(), reason, entry.is_named);
            self.file(files, &entry.path).map_err(skipped).transpose()
        };
        let read: Vec<_> = entries.par_iter().filter_map(read).collect();
        let skipped: Vec<_> = read.iter().filter_map(|file| file.as_ref().err().cloned()).collect();
        let read = read.into_iter().flatten().filter(|_| skipped.is_empty());
        (Package::new(read.collect()), skipped)
    }

    fn file(&self, files: &Files, path: &Path) -> Result<Option<SourceFile>, Unreadable> {
        let bytes = files.bytes(path)?;
        if !TELLTALE.as_ref().is_some_and(|telltale| telltale.is_match(&bytes)) {
            return Ok(None);
        }
        let (text, encoding) = crdlint_manifest::decode(bytes)?;
        let source = files.source(path, text, encoding);
        match self
            .parsed
            .get(Arc::clone(&source.text), || syntax::parse(&source.text).map(Arc::new))
        {
            // A generator that lives beside the types is no part of their package.
            Ok(file) if file.package == "main" => Ok(None),
            Ok(file) => Ok(Some((source, file))),
            Err((at, cause)) => Err(Unreadable::at(&source.place(at..at), cause)),
        }
    }
}

/// The folders that are named for a version or lie in `api` or `apis`, and that name a CRD's group.
fn api_folders<'a>(
    files: &Files,
    folders: &BTreeMap<&'a Path, Vec<&Entry>>,
    crds: &[CrdCopy],
) -> Vec<&'a Path> {
    let groups: HashSet<_> = crds.iter().map(|copy| copy.crd.group.as_bytes()).collect();
    let versions =
        crds.iter().flat_map(|copy| &copy.crd.versions).map(|version| version.name.as_str());
    let names: HashSet<_> = versions.chain(["api", "apis"]).collect();
    let is_likely = |folder: &Path| {
        folder.as_os_str().is_empty()
            || folder.iter().any(|name| name.to_str().is_some_and(|name| names.contains(name)))
    };
    let names_a_group = |entry: &&Entry| {
        let bytes = files.bytes(&entry.path).unwrap_or_default();
        memchr::memmem::find_iter(&bytes, "+groupName").any(|at| {
            let words =
                bytes[at..].split(|byte| byte.is_ascii_whitespace() || b":=\"".contains(byte));
            words.filter(|word| !word.is_empty()).nth(1).is_some_and(|group| groups.contains(group))
        })
    };
    let likely = folders.par_iter().filter(|(folder, _)| is_likely(folder));
    likely
        .filter(|(_, entries)| entries.iter().any(names_a_group))
        .map(|(folder, _)| *folder)
        .collect()
}

/// The module of `package`, and the folder of each package of that module that it refers to.
fn module(
    files: &Files,
    folder: &Path,
    package: &Package,
) -> Option<(Module, HashMap<String, PathBuf>)> {
    let top = |folder: &Path| {
        folder.ancestors().find(|above| files.is_file(&above.join("go.mod"))).map(Path::to_owned)
    };
    let root = top(folder)?;
    let module = Module::read(&files.open_for_build(&root.join("go.mod")).ok()?.text);
    let paths: HashSet<_> = package.files.iter().flat_map(|(_, file)| &file.imports).collect();
    let within = |path: &String| {
        let folder = normalize(&root.join(Path::new(path).strip_prefix(&module.path).ok()?));
        (top(&folder).as_ref() == Some(&root)).then(|| (path.clone(), folder))
    };
    let imports = paths.into_iter().filter_map(within).collect();
    Some((module, imports))
}
