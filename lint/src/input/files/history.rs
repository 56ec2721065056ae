//! The commits that show what a file once was.

use std::path::Path;
use std::sync::Arc;

use super::{Files, Revision, Tag, display};

/// How many of the last changes to a file are looked at.
const MOST_CHANGES: &str = "--max-count=10";

impl Files {
    /// Those of `releases` that came before `base`, and the parents of the last commits that
    /// changed `file`. A shallow clone cannot tell what came before, and has only its releases.
    pub fn history_of(&self, file: &Path, base: &str, releases: &[Tag]) -> Option<Vec<String>> {
        let git = self.git().ok()?;
        let base = git.commit(base)?;
        let fork = git.line(&["merge-base", &base, "HEAD"]).unwrap_or(base);
        let file = self.on_disk_at(file);
        let file = format!(":(literal){}", display(file.strip_prefix(&git.folder).ok()?));
        let log = ["log", "--no-show-signature", "--format=%P", MOST_CHANGES, &fork, "--", &file];
        let parents = git.line(&log)?;
        let is_shallow = git.is_shallow();
        let released = releases.iter().map(|tag| tag.commit.as_str()).filter(|commit| {
            is_shallow || git.line(&["merge-base", "--is-ancestor", commit, &fork]).is_some()
        });
        Some(released.chain(parents.split_whitespace()).map(str::to_owned).collect())
    }

    pub fn open_commit(&self, commit: &str) -> anyhow::Result<Arc<Revision>> {
        Revision::of_commit(commit, self.git()?, commit, self)
    }
}
