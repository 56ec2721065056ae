//! Finds the Go packages behind some CRDs, and reads those and the packages that they refer to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::bytes::Regex;

use super::syntax::{self, Fault, File};
use super::types::{Package, SourceFile, Types};
use crate::crd::facts::CrdCopy;
use crate::input::Unreadable;
use crate::input::files::{Entry, Files, normalize};
use crate::model::{Memo, Unchecked};

/// A file without one of these says nothing about JSON. That spares most generated code a parse.
static TELLTALE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?-u)[\n\r;][ \t]*type[ \t(]|\+groupName|\+versionName|arshal(JSON|Text)\(|\x00")
        .ok()
});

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
            let read = wanted.par_iter().map(|it| self.package(files, &folders[it]));
            for (folder, (mut package, unread)) in wanted.iter().zip(read.collect::<Vec<_>>()) {
                package.imports = imports(files, folder, &package);
                package.imports.retain(|_, it| folders.contains_key(&**it));
                types.packages.insert(folder.to_path_buf(), package);
                skipped.extend(unread);
            }
            let imported: HashSet<_> = types
                .packages
                .values()
                .flat_map(|it| it.imports.values())
                .map(|it| &**it)
                .collect();
            let is_next = |it: &&Path| imported.contains(it) && !types.packages.contains_key(*it);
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
        let skipped: Vec<_> = read.iter().filter_map(|it| it.as_ref().err().cloned()).collect();
        let read = read.into_iter().flatten().filter(|_| skipped.is_empty());
        (Package::new(read.collect()), skipped)
    }

    fn file(&self, files: &Files, path: &Path) -> Result<Option<SourceFile>, Unreadable> {
        let bytes = files.bytes(path)?;
        if !TELLTALE.as_ref().is_some_and(|it| it.is_match(&bytes)) {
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
    let versions = crds.iter().flat_map(|copy| &copy.crd.versions).map(|it| it.name.as_str());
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
            words.filter(|it| !it.is_empty()).nth(1).is_some_and(|group| groups.contains(group))
        })
    };
    let likely = folders.par_iter().filter(|(folder, _)| is_likely(folder));
    likely.filter(|(_, entries)| entries.iter().any(names_a_group)).map(|(it, _)| *it).collect()
}

/// The folder of each package of its own module that `package` refers to.
fn imports(files: &Files, folder: &Path, package: &Package) -> HashMap<String, PathBuf> {
    let top = |folder: &Path| {
        folder.ancestors().find(|it| files.is_file(&it.join("go.mod"))).map(Path::to_owned)
    };
    let module = top(folder).and_then(|top| {
        let source = files.open_for_build(&top.join("go.mod")).ok()?;
        let line = source.text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
        Some((line.split_whitespace().next()?.trim_matches('"').to_owned(), top))
    });
    let Some((name, root)) = module else { return HashMap::new() };
    let paths: HashSet<_> = package.files.iter().flat_map(|(_, file)| &file.imports).collect();
    let within = |path: &String| {
        let folder = normalize(&root.join(Path::new(path).strip_prefix(&name).ok()?));
        (top(&folder).as_ref() == Some(&root)).then(|| (path.clone(), folder))
    };
    paths.into_iter().filter_map(within).collect()
}
