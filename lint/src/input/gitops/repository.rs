//! Tells whether an address is that of the repository which is being checked.

use std::path::{Path, PathBuf};

use super::{Field, below_top};
use crate::input::files::Files;
use crate::model::placeholder::is_placeholder;

/// Whether the clone fetches from `address`. `None` if either is not known.
pub(super) fn is_a_remote(files: &Files, address: &str) -> Option<bool> {
    let own: Vec<_> = files.remotes().iter().filter_map(|remote| path_on_host(remote)).collect();
    let named = path_on_host(address).filter(|_| !own.is_empty() && !is_placeholder(address))?;
    Some(own.contains(&named))
}

/// The folder that the `path` of an app names, if that has files here.
pub(super) fn folder(files: &Files, app: &Field<'_>) -> Option<PathBuf> {
    let is_there = |folder: &Path| {
        let next = files.entries.partition_point(|entry| entry.path.as_path() < folder);
        files.entries.get(next).is_some_and(|entry| entry.path.starts_with(folder))
            || !files.list(folder).is_empty()
    };
    files.find_from_top(&app.document.source.path, &below_top(&app.scalar(&["path"])), is_there)
}

/// Whether an app deploys from another repository, at `address`. Every one has a top.
pub(super) fn is_elsewhere(files: &Files, app: &Field<'_>, address: &str) -> bool {
    let path = app.scalar(&["path"]);
    let is_likely =
        || is_placeholder(&path) || below_top(&path).file_name().and(folder(files, app)).is_some();
    // An artifact may be made from this repository, under any name.
    let is_own = is_a_remote(files, address).filter(|_| !address.starts_with("oci://"));
    !is_own.unwrap_or_else(is_likely)
}

/// As `acme/fleet`. One host has many names, such as an alias for SSH. `None` for a folder on this
/// machine, which no cluster would know.
fn path_on_host(address: &str) -> Option<String> {
    let (_, path) = match address.split_once("://") {
        Some(("file", _)) => None,
        Some((_, rest)) => rest.split_once('/'),
        None => address.split_once(':'),
    }?;
    Some(path.trim_matches('/').trim_end_matches(".git").to_lowercase())
}
