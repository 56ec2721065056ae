//! A set of folders that says which of them holds a path. A command line may name thousands.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;

/// A file may stand among them, and holds only itself.
#[derive(Clone, Default)]
pub(super) struct Folders {
    all: IndexSet<PathBuf>,
    /// Those that are only `..`, nearest first. They hold paths that do not start with them.
    above_cwd: Vec<PathBuf>,
}

impl Folders {
    pub fn new(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let all: IndexSet<PathBuf> = folders.into_iter().collect();
        let mut above_cwd: Vec<_> =
            all.iter().filter(|folder| only_climbs(folder)).cloned().collect();
        above_cwd.sort();
        Self { all, above_cwd }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Path> {
        self.all.iter().map(PathBuf::as_path)
    }

    /// The one that was given first, or else the working directory.
    pub fn first(&self) -> &Path {
        self.iter().next().unwrap_or(Path::new(""))
    }

    /// The innermost one that is `path` or lies above it.
    pub fn nearest_around(&self, path: &Path) -> Option<&Path> {
        let by_name = path
            .ancestors()
            .take_while(|folder| !only_climbs(folder))
            .find_map(|folder| self.all.get(folder));
        let by_height = || {
            self.above_cwd
                .iter()
                .find(|folder| path.is_relative() && climbs(path) <= climbs(folder))
        };
        by_name.or_else(by_height).map(PathBuf::as_path)
    }
}

/// How many `..` a path starts with.
fn climbs(path: &Path) -> usize {
    path.components().take_while(|&component| component == Component::ParentDir).count()
}

/// Whether `path` is the working directory or a folder above it.
fn only_climbs(path: &Path) -> bool {
    path.components().all(|component| component == Component::ParentDir)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::files::normalize;

    #[test]
    fn a_folder_holds_only_what_is_below_it() {
        for (folder, path, holds) in [
            ("", "a/../b", true),
            ("..", "a", true),
            ("..", "../b", true),
            ("../a", "../a/b", true),
            ("", "a/../../b", false),
            ("", "/etc/passwd", false),
            ("a", "ab", false),
            ("..", "../../b", false),
        ] {
            let folders = Folders::new([folder.into()]);
            let nearest = folders.nearest_around(&normalize(Path::new(path)));
            assert_eq!(nearest.is_some(), holds, "{folder} {path}");
        }
    }

    #[test]
    fn the_innermost_folder_is_the_nearest() {
        let folders = Folders::new(["../..", "..", "a", "a/b"].map(PathBuf::from));
        let nearest = ["a/b/c", "a/c", "c", "../../c"]
            .map(|path| folders.nearest_around(Path::new(path)).unwrap());
        assert_eq!(nearest, ["a/b", "a", "..", "../.."].map(Path::new));
    }
}
