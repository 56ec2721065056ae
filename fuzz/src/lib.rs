//! What the fuzz targets share: an input that holds several files.
//!
//! Form feeds divide the files, and the first line of each is its path.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libfuzzer_sys::Corpus;

const FORMATS: [&str; 6] = ["text", "json", "sarif", "github", "junit", "markdown"];

/// The path and the content of each file in `input`. No path leads out of its folder.
pub fn files(input: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    input.split(|&byte| byte == b'\x0c').filter_map(move |part| {
        let (path, rest) = part.split_at(part.iter().position(|&byte| byte == b'\n')?);
        let path = str::from_utf8(path).ok().filter(|path| path.split('/').all(is_name))?;
        Some((path, &rest[1..]))
    })
}

/// Runs `crdlint check` on the files of `input`, if one has one of these extensions.
pub fn check(input: &[u8], extensions: &[&str]) -> Corpus {
    let Some(project) = Project::new(input, extensions) else { return Corpus::Reject };
    project.check(&[]);
    Corpus::Keep
}

/// A folder that holds the files of an input. It is removed when dropped.
pub struct Project {
    folder: &'static Path,
    format: &'static str,
}

impl Project {
    /// `None` unless a file has one of these extensions and all can be written.
    pub fn new(input: &[u8], extensions: &[&str]) -> Option<Self> {
        static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
            let temporary = std::env::temp_dir().canonicalize().unwrap();
            temporary.join(format!("crdlint-fuzz-{}", std::process::id()))
        });
        files(input).find(|(path, _)| extensions.iter().any(|end| path.ends_with(end)))?;
        fs::create_dir_all(&*FOLDER).unwrap();
        let project = Self { folder: &FOLDER, format: FORMATS[input.len() % FORMATS.len()] };
        for (path, content) in files(input) {
            let path = project.folder.join(path);
            fs::create_dir_all(path.parent()?).and_then(|()| fs::write(&path, content)).ok()?;
        }
        Some(project)
    }

    /// Checks the folder `head`, against `base` if it exists. The input's length picks the format.
    pub fn check(&self, more: &[&str]) {
        let base: &[_] = if self.folder.join("base").exists() { &["--base", "base"] } else { &[] };
        self.run(&[&["check", "head", "--verbose", "--format", self.format], base, more].concat());
    }

    /// Runs `crdlint` with these arguments.
    pub fn run(&self, arguments: &[&str]) {
        crdlint::fuzzing::run(&[&["crdlint"], arguments].concat(), self.folder).unwrap();
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        fs::remove_dir_all(self.folder).unwrap();
    }
}
