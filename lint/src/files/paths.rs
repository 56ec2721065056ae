//! Arithmetic on paths that are relative to the working directory, which is itself the empty path.

use std::path::{Component, Path, PathBuf};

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
    Ok(relative(cwd, &real.with_context(|| format!("cannot read {}", given.display()))?))
}

/// The way from one absolute, normal path to another.
pub(crate) fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return to.to_owned();
    }
    from.components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(to.components().skip(shared))
        .collect()
}

/// Removes `.`, and each `..` with the name before it.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}

/// With forward slashes on every system.
pub(crate) fn display(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
