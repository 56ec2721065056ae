//! Lists of files, in the syntax of `.gitignore`.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use crate::input::files::normalize;

#[derive(Clone, Default)]
pub(crate) struct Patterns {
    /// `None` matches nothing.
    pub(super) matcher: Option<Gitignore>,
    pub(super) cwd: PathBuf,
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
