//! Arithmetic on paths that are relative to the working directory, which is itself the empty path.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::STDIN;

/// A path from the command line, with its folders' links resolved.
pub(super) fn resolve(cwd: &Path, given: &Path) -> anyhow::Result<PathBuf> {
    if given == Path::new("-") {
        return Ok(STDIN.into());
    }
    let full = cwd.join(given);
    let real = full.metadata().and_then(|metadata| match (full.parent(), full.file_name()) {
        (Some(folder), Some(name)) if !metadata.is_dir() => Ok(folder.canonicalize()?.join(name)),
        _ => full.canonicalize(),
    });
    let real = real.with_context(|| format!("cannot read {}", given.display()))?;
    Ok(pathdiff::diff_paths(&real, cwd).unwrap_or(real))
}

/// Removes `.`, and each `..` with the name before it.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    Some(path_clean::clean(path)).filter(|clean| clean != Path::new(".")).unwrap_or_default()
}

/// How many names two paths begin with in common.
pub(crate) fn shared_depth(one: &Path, other: &Path) -> usize {
    one.iter().zip(other).take_while(|(a, b)| a == b).count()
}

/// The top of the git work tree that holds an absolute path.
pub(crate) fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// With forward slashes on every system.
pub(crate) fn display(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
