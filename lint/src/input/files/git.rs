//! Reads a revision from git's object store, without touching the work tree or the index.

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context as _, bail};
use sha1::{Digest as _, Sha1};

use super::fetch::fetch_command;
use super::{Files, paths, read_bounded};

pub(crate) struct Revision {
    /// As the user spelt it.
    pub(super) name: Arc<str>,
    git: Git,
    /// Of each regular file.
    blobs: BTreeMap<PathBuf, Blob>,
    reader: Mutex<Option<Child>>,
}

struct Blob {
    id: String,
    /// Whether the file on the disk has the same bytes, once that has been looked at.
    matches_disk: OnceLock<bool>,
}

impl Revision {
    /// Whether `name` is a commit in the repository that holds `head`.
    pub fn exists(name: &str, head: &Files) -> bool {
        Git::around(head).is_ok_and(|git| git.commit(name).is_some())
    }

    /// Opens `name`, or with `merge_base` the commit where `HEAD` forked from it.
    pub fn open(name: &str, merge_base: bool, head: &Files) -> anyhow::Result<Self> {
        let git = Git::around(head)
            .with_context(|| format!("the base `{name}` is not a file or a folder"))?;
        // `cat-file` answers alike for a missing commit and a missing file, so the commit is
        // verified first.
        let Some(mut commit) = git.commit(name) else {
            bail!(
                "the base `{name}` is not a file, a folder or a commit in this clone; fetch it with:\n{}",
                git.fetch_command(name)
            );
        };
        if merge_base {
            commit = git.line(&["merge-base", &commit, "HEAD"]).with_context(|| {
                let advice = if git.is_shallow() {
                    "; fetch their history with:\ngit fetch --unshallow"
                } else {
                    ""
                };
                format!("this clone has no commit that `{name}` and HEAD share{advice}")
            })?;
        }
        let blobs = git
            .blobs(&commit, &head.cwd)
            .with_context(|| format!("cannot list the files of `{name}`"))?;
        Ok(Self { name: name.into(), git, blobs, reader: Mutex::new(None) })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.blobs.keys().map(PathBuf::as_path)
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.blobs.contains_key(path)
    }

    pub(super) fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let below = self
            .blobs
            .range(folder.to_owned()..)
            .map(|(path, _)| path)
            .take_while(|path| path.starts_with(folder));
        below.filter(|path| path.parent() == Some(folder)).cloned().collect()
    }

    /// Whether `on_disk` is the content of `path`. Never true in a SHA-256 repository, which is
    /// only slower.
    pub(super) fn matches_disk(&self, path: &Path, on_disk: &[u8]) -> bool {
        let id_on_disk = || {
            let header = format!("blob {}\0", on_disk.len());
            format!("{:x}", Sha1::new().chain_update(header).chain_update(on_disk).finalize())
        };
        self.blobs
            .get(path)
            .is_some_and(|blob| *blob.matches_disk.get_or_init(|| blob.id == id_on_disk()))
    }

    pub(super) fn is_known_to_differ(&self, path: &Path) -> bool {
        self.blobs.get(path).is_none_or(|blob| blob.matches_disk.get() == Some(&false))
    }

    pub(super) fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let blob = self.blobs.get(path).ok_or(io::ErrorKind::NotFound)?;
        let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut child = match slot.take() {
            Some(child) => child,
            None => self
                .git
                .command(&["cat-file", "--batch"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?,
        };
        let bytes = request(&mut child, &blob.id);
        // After a failure the rest of the answer may still be in the pipe.
        if bytes.is_ok() {
            *slot = Some(child)
        } else {
            stop(child)
        }
        bytes
    }
}

impl Drop for Revision {
    fn drop(&mut self) {
        self.reader
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .into_iter()
            .for_each(stop);
    }
}

fn stop(mut child: Child) {
    // Both fail only if it has already ended.
    let _ = child.kill();
    let _ = child.wait();
}

fn request(cat_file: &mut Child, blob: &str) -> io::Result<Vec<u8>> {
    let (Some(input), Some(output)) = (&mut cat_file.stdin, &mut cat_file.stdout) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    input.write_all(format!("{blob}\n").as_bytes())?;
    let (mut output, mut header) = (BufReader::new(output), String::new());
    output.read_line(&mut header)?;
    let Some(size) = header.split_whitespace().nth(2).and_then(|size| size.parse().ok()) else {
        return Err(io::Error::other(format!(
            "this clone lacks its content; fetch it with `git fetch origin {blob}`"
        )));
    };
    let bytes = read_bounded(output.by_ref().take(size), size)?;
    output.read_exact(&mut [0])?;
    Ok(bytes)
}

struct Git {
    top: PathBuf,
}

impl Git {
    /// The repository that holds the first path being checked.
    fn around(head: &Files) -> anyhow::Result<Self> {
        let start = paths::normalize(&head.cwd.join(head.roots.first()));
        let folder = start.ancestors().find(|path| path.is_dir()).unwrap_or(&head.cwd);
        let top = Self { top: folder.to_owned() }.output(&["rev-parse", "--show-toplevel"])?;
        Ok(Self {
            top: Path::new(String::from_utf8_lossy(&top).trim_end_matches(['\r', '\n']))
                .canonicalize()?,
        })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.top).args(arguments).env("GIT_TERMINAL_PROMPT", "0");
        command
    }

    fn output(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        let Output { status, stdout, stderr } =
            self.command(arguments).output().context("cannot run git")?;
        if !status.success() {
            bail!("git says: {}", String::from_utf8_lossy(&stderr).trim());
        }
        Ok(stdout)
    }

    fn line(&self, arguments: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.output(arguments).ok()?).trim().to_owned())
    }

    fn commit(&self, name: &str) -> Option<String> {
        self.line(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"]).is_some_and(|answer| answer == "true")
    }

    fn blobs(&self, commit: &str, cwd: &Path) -> anyhow::Result<BTreeMap<PathBuf, Blob>> {
        let listing = self.output(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let regular_file = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            let (details, name) = record.split_once('\t')?;
            let (mode, id) = details.split_once(" blob ")?;
            let blob = Blob { id: id.to_owned(), matches_disk: OnceLock::new() };
            let path = pathdiff::diff_paths(self.top.join(name), cwd)?;
            mode.starts_with("100").then_some((path, blob))
        };
        Ok(listing.split(|&byte| byte == 0).filter_map(regular_file).collect())
    }

    fn fetch_command(&self, name: &str) -> String {
        let remotes = self.line(&["remote"]).unwrap_or_default();
        fetch_command(name, &remotes.lines().collect::<Vec<_>>(), self.is_shallow())
    }
}
