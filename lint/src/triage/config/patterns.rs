//! Lists of files, in the syntax of `.gitignore`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use crate::input::files::normalize;

#[derive(Clone, Default)]
pub(crate) struct Patterns {
    /// `None` matches nothing.
    pub(super) matcher: Option<Gitignore>,
    pub(super) cwd: PathBuf,
    pub(super) lines: Vec<String>,
}

impl Patterns {
    /// Whether `path`, or a folder above it, matches.
    pub fn matches(&self, path: &Path) -> bool {
        self.matcher.as_ref().is_some_and(|matcher| {
            let full = normalize(&self.cwd.join(path));
            full.strip_prefix(matcher.path())
                .is_ok_and(|below| matcher.matched_path_or_any_parents(below, false).is_ignore())
        })
    }
}

/// Finds the few lists, among many, that may match a path. Lists go by numbers.
#[derive(Clone, Default)]
pub(super) struct Index {
    /// Each pattern under the rarest name that a path must have to match it.
    by_name: HashMap<OsString, Vec<usize>>,
    others: Vec<usize>,
    cwd: PathBuf,
}

impl Index {
    /// `None` matches every file.
    pub fn of(lists: &[(usize, Option<&Patterns>)]) -> Self {
        let mut counts = HashMap::<_, usize>::new();
        let lines = lists.iter().filter_map(|(_, list)| *list).flat_map(|list| &list.lines);
        lines.flat_map(|line| names(line)).for_each(|name| *counts.entry(name).or_default() += 1);
        let mut index = Self::default();
        for &(number, list) in lists {
            let Some(list) = list else {
                index.others.push(number);
                continue;
            };
            for line in list.lines.iter().filter(|line| !line.starts_with('!')) {
                index.cwd.clone_from(&list.cwd);
                match names(line).min_by_key(|name| counts.get(name)) {
                    Some(name) => index.by_name.entry(name.into()).or_default().push(number),
                    None => index.others.push(number),
                }
            }
        }
        index
    }

    /// In no order, and some perhaps twice.
    pub fn candidates(&self, path: &Path) -> Vec<usize> {
        let full = self.cwd.join(path);
        let named = full.iter().filter_map(|name| self.by_name.get(name)).flatten();
        named.chain(&self.others).copied().collect()
    }
}

/// The folders and files that a pattern spells out.
fn names(line: &str) -> impl Iterator<Item = &str> {
    let is_plain = !line.contains(['[', '{', '\\']);
    let is_literal =
        move |name: &&str| is_plain && !name.contains(['*', '?']) && !matches!(*name, "" | ".");
    line.trim_end().split('/').filter(is_literal)
}
