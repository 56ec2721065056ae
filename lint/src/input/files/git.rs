//! Asks git about a repository. Nothing here changes its work tree or its index.

use std::fs::File;
use std::io::{self, Seek as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, bail};

use super::fetch::fetch_command;

/// Git sets these for a hook, where they hold only in the hook's own folder.
const LOCATION: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

#[derive(Clone)]
pub(super) struct Git {
    /// Where its commands run.
    pub folder: PathBuf,
    /// For a work tree that has no `.git`.
    git_dir: Option<PathBuf>,
    index: Arc<OnceLock<Vec<Tracked>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    File,
    Link,
    Submodule,
}

/// An entry of a commit or of the index.
pub(super) struct Tracked {
    /// Below the folder that git ran in.
    pub name: String,
    pub mode: Mode,
    pub id: String,
    /// A sparse checkout leaves it out.
    pub is_sparse: bool,
}

impl Git {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, git_dir: None, index: Arc::default() }
    }

    /// At the top of the work tree that holds `path`, which is absolute.
    pub fn around(path: &Path, cwd: &Path) -> anyhow::Result<Self> {
        let folder = path.ancestors().find(|path| path.is_dir()).unwrap_or(cwd);
        let top = |git: Self| {
            let top = git.output(&["rev-parse", "--show-toplevel"])?;
            let top = String::from_utf8_lossy(&top);
            let folder = Path::new(top.trim_end_matches(['\r', '\n'])).canonicalize()?;
            anyhow::Ok(Self { folder, ..git })
        };
        top(Self::in_folder(folder.to_owned())).or_else(|error| {
            let git_dir = Some(cwd.join(std::env::var_os("GIT_DIR").ok_or(error)?));
            let folder = cwd.join(std::env::var_os("GIT_WORK_TREE").unwrap_or_default());
            top(Self { git_dir, ..Self::in_folder(folder) })
        })
    }

    /// The submodule at `name`, if it is checked out.
    pub fn submodule(&self, name: &str) -> Option<Self> {
        let folder = self.folder.join(name);
        folder.join(".git").exists().then(|| Self::in_folder(folder))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.folder).args(["-c", "core.fsmonitor=false"]).args(arguments);
        LOCATION.iter().for_each(|name| _ = command.env_remove(name));
        command.env("GIT_TERMINAL_PROMPT", "0").envs(self.git_dir.iter().map(|it| ("GIT_DIR", it)));
        command
    }

    fn output(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        output_of(&mut self.command(arguments))
    }

    pub fn line(&self, arguments: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.output(arguments).ok()?).trim().to_owned())
    }

    /// For a command that reads its questions from standard input.
    pub fn answer(&self, arguments: &[&str], questions: &str) -> Option<String> {
        let answer = output_of(self.command(arguments).stdin(as_input(questions).ok()?)).ok()?;
        Some(String::from_utf8_lossy(&answer).into_owned())
    }

    pub fn commit(&self, name: &str) -> Option<String> {
        self.line(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    /// The empty tree, if `name` is the `HEAD` of a branch that has no commit yet.
    pub fn before_first_commit(&self, name: &str) -> Option<String> {
        let branch = self.line(&["symbolic-ref", "--quiet", "HEAD"]).filter(|_| name == "HEAD")?;
        let is_unborn = self.line(&["rev-parse", "--verify", "--quiet", &branch]).is_none();
        self.line(&["hash-object", "-t", "tree", "--stdin"]).filter(|_| is_unborn)
    }

    pub fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"]).is_some_and(|answer| answer == "true")
    }

    pub fn tree(&self, commit: &str) -> anyhow::Result<Vec<Tracked>> {
        let listing = self.output(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        Ok(parse_listing(&listing, |[mode, _, id]| (mode, id, false)))
    }

    /// Empty outside a repository.
    pub fn index(&self) -> &[Tracked] {
        self.index.get_or_init(|| {
            let listing = self.output(&["ls-files", "-z", "-t", "--stage"]).unwrap_or_default();
            parse_listing(&listing, |[tag, mode, id]| (mode, id, tag == "S"))
        })
    }

    pub fn fetch_command(&self, name: &str) -> String {
        let remotes = self.line(&["remote"]).unwrap_or_default();
        fetch_command(name, &remotes.lines().collect::<Vec<_>>(), self.is_shallow())
    }
}

/// A file, since a pipe would fill up while nobody reads the answers.
fn as_input(text: &str) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

pub(super) fn output_of(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let Output { status, stdout, stderr } = command.output().context("cannot run git")?;
    if !status.success() {
        bail!("git says: {}", String::from_utf8_lossy(&stderr).trim());
    }
    Ok(stdout)
}

fn parse_listing(listing: &[u8], columns: fn([&str; 3]) -> (&str, &str, bool)) -> Vec<Tracked> {
    let entry = |record: &str| {
        let (details, name) = record.split_once('\t')?;
        let mut words = details.split(' ');
        let (mode, id, is_sparse) = columns([words.next()?, words.next()?, words.next()?]);
        let mode = match mode {
            "120000" => Mode::Link,
            "160000" => Mode::Submodule,
            _ => Mode::File,
        };
        // Git would refuse to check out such a name.
        let is_sound = !name.split('/').any(|part| matches!(part, "" | "." | ".."));
        is_sound.then(|| Tracked { name: name.to_owned(), mode, id: id.to_owned(), is_sparse })
    };
    String::from_utf8_lossy(listing).split('\0').filter_map(entry).collect()
}
