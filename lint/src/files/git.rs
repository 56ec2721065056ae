//! Reads a revision from git's object store, without touching the work tree or the index.

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context as _, bail};
use sha1::{Digest as _, Sha1};

use super::{Files, paths, read_bounded};

pub(crate) struct Revision {
    /// As the user spelt it.
    pub(super) name: Arc<str>,
    git: Git,
    /// Each regular file's blob id.
    blobs: BTreeMap<PathBuf, String>,
    reader: Mutex<Option<Child>>,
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
        // `cat-file` answers alike for a missing commit and a missing file, so the commit is verified first.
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

    /// Whether `bytes` are the content of `path`. Never true in a SHA-256 repository, which is only slower.
    pub(super) fn holds(&self, path: &Path, bytes: &[u8]) -> bool {
        let id = Sha1::new()
            .chain_update(format!("blob {}\0", bytes.len()))
            .chain_update(bytes)
            .finalize();
        self.blobs.get(path).is_some_and(|blob| *blob == format!("{id:x}"))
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
        let bytes = request(&mut child, blob);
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
        let start =
            paths::normalize(&head.cwd.join(head.roots.first().map_or(Path::new(""), |root| root)));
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

    fn blobs(&self, commit: &str, cwd: &Path) -> anyhow::Result<BTreeMap<PathBuf, String>> {
        let listing = self.output(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let regular_file = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            let (details, name) = record.split_once('\t')?;
            let (mode, blob) = details.split_once(" blob ")?;
            mode.starts_with("100")
                .then(|| (paths::relative(cwd, &self.top.join(name)), blob.to_owned()))
        };
        Ok(listing.split(|&byte| byte == 0).filter_map(regular_file).collect())
    }

    fn fetch_command(&self, name: &str) -> String {
        let remotes = self.line(&["remote"]).unwrap_or_default();
        fetch_command(name, &remotes.lines().collect::<Vec<_>>(), self.is_shallow())
    }
}

/// The command after which `name` resolves, if the remote has it.
fn fetch_command(name: &str, remotes: &[&str], is_shallow: bool) -> String {
    let (reference, steps_back) = name.split_at(name.find(['~', '^']).unwrap_or(name.len()));
    let depth = match (is_shallow, steps_back) {
        (false, _) => "",
        (true, "") => " --depth=1",
        (true, _) => " --unshallow",
    };
    let default_remote =
        remotes.first().copied().filter(|_| !remotes.contains(&"origin")).unwrap_or("origin");
    let is_commit_id =
        reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_release = reference.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let words = match reference.trim_start_matches("refs/remotes/").split_once('/') {
        Some((remote, branch)) if remote == default_remote || remotes.contains(&remote) => {
            vec![remote.to_owned(), format!("+{branch}:refs/remotes/{remote}/{branch}")]
        }
        // A server takes only whole commit ids.
        _ if is_commit_id && reference.len() < 40 => {
            return format!("git fetch{}", if is_shallow { " --unshallow" } else { "" });
        }
        _ if matches!(reference, "HEAD" | "@") => vec![default_remote.to_owned()],
        _ if is_commit_id => vec![default_remote.to_owned(), reference.to_owned()],
        _ if is_release => vec![default_remote.to_owned(), "tag".to_owned(), reference.to_owned()],
        _ => vec![default_remote.to_owned(), format!("{reference}:{reference}")],
    };
    words.iter().fold(format!("git fetch{depth}"), |command, word| {
        command + " " + &crate::terminal::shell_word(word)
    })
}

#[cfg(test)]
mod tests {
    use super::fetch_command;

    #[test]
    fn the_fetch_command_fits_the_kind_of_name() {
        let shallow = |name| fetch_command(name, &["origin"], true);
        assert_eq!(
            shallow("origin/main"),
            "git fetch --depth=1 origin +main:refs/remotes/origin/main"
        );
        assert_eq!(shallow("HEAD~2"), "git fetch --unshallow origin");
        assert_eq!(shallow("v1.2.0"), "git fetch --depth=1 origin tag v1.2.0");
        assert_eq!(shallow("a;b"), "git fetch --depth=1 origin 'a;b:a;b'");
        assert_eq!(
            fetch_command("release/1", &["upstream"], false),
            "git fetch upstream release/1:release/1"
        );
    }
}
