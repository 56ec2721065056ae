//! The files that a checkout of a revision would hold, with its submodules and links.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, bail, ensure};
use sha1::{Digest as _, Sha1};

use super::git::{Git, Mode, Tracked};
use super::store::Store;
use super::{Files, normalize};
use crate::model::Unchecked;

/// How many links in a row are followed.
const LONGEST_CHAIN: usize = 8;
/// Links to folders that hold links multiply.
const MOST_LINKED_FILES: usize = 200_000;

pub(crate) struct Revision {
    /// As the user spelt it.
    pub(super) name: Arc<str>,
    /// The top of the work tree.
    pub(super) top: PathBuf,
    blobs: BTreeMap<PathBuf, Blob>,
    /// The submodules that cannot be had, each set once a reader has looked for a file in it.
    pub(super) missing: Vec<(Unchecked, OnceLock<()>)>,
}

#[derive(Clone)]
pub(super) struct Blob {
    store: Arc<Store>,
    /// In its own repository.
    name: String,
    id: String,
    /// Whether the file on the disk has the same bytes, once that has been looked at.
    matches_disk: OnceLock<bool>,
}

impl Revision {
    /// Whether `name` is a commit in the repository that holds `head`.
    pub fn exists(name: &str, head: &Files) -> bool {
        head.git().is_ok_and(|git| git.commit(name).is_some())
    }

    /// Opens `name`, or with `merge_base` the commit where `HEAD` forked from it.
    pub fn open(name: &str, merge_base: bool, head: &Files) -> anyhow::Result<Arc<Self>> {
        let git =
            head.git().with_context(|| format!("the base `{name}` is not a file or a folder"))?;
        // `cat-file` answers alike for a missing commit and a missing file, so the commit is
        // verified first.
        let Some(mut commit) = git.commit(name).or_else(|| git.before_first_commit(name)) else {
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
        Self::of_commit(name, git, &commit, head)
    }

    pub(super) fn of_commit(
        name: &str,
        git: Git,
        commit: &str,
        head: &Files,
    ) -> anyhow::Result<Arc<Self>> {
        let top = git.folder.clone();
        let mut revision =
            Self { name: name.into(), top, blobs: BTreeMap::new(), missing: Vec::new() };
        let mut links = Vec::new();
        revision
            .add(git, commit, &head.cwd, &mut links)
            .and_then(|()| revision.follow(links))
            .with_context(|| format!("cannot list the files of `{name}`"))?;
        Ok(Arc::new(revision))
    }

    /// Adds the files of one repository, and collects its links with their targets.
    fn add(
        &mut self,
        git: Git,
        commit: &str,
        cwd: &Path,
        links: &mut Vec<(PathBuf, PathBuf)>,
    ) -> anyhow::Result<()> {
        // Only a submodule, or a file that a sparse checkout leaves out, needs the index.
        let unusual = git.index().iter().filter(|now| now.is_sparse || now.mode == Mode::Submodule);
        let now: HashMap<_, _> = unusual.map(|entry| (&entry.name, entry)).collect();
        let (store, mut blobs) = (Arc::new(Store::new(git.clone(), commit)), Vec::new());
        let is_at_cwd = git.folder == cwd;
        for Tracked { name, mode, id, .. } in git.tree(commit)? {
            let full = || git.folder.join(&name);
            let path = if is_at_cwd {
                Some(name.clone().into())
            } else {
                pathdiff::diff_paths(full(), cwd)
            };
            let (Some(path), now) = (path, now.get(&name)) else { continue };
            match mode {
                // It is not checked, and it has not been removed.
                _ if now.is_some_and(|now| now.is_sparse && !full().exists()) => {}
                Mode::File => {
                    let store = Arc::clone(&store);
                    blobs.push((path, Blob { store, name, id, matches_disk: OnceLock::new() }));
                }
                Mode::Link => {
                    let target = String::from_utf8_lossy(&store.blob(&id)?).into_owned();
                    let target = normalize(&full().with_file_name("").join(target));
                    let target = Some(target).filter(|target| !full().starts_with(target));
                    links.extend(
                        target.and_then(|it| pathdiff::diff_paths(it, cwd)).map(|it| (path, it)),
                    );
                }
                Mode::Submodule => match git.submodule(&name) {
                    Some(inner) if inner.commit(&id).is_some() => {
                        self.add(inner, &id, cwd, links)?
                    }
                    None if now.is_some_and(|now| now.id == id) => {}
                    inner => self
                        .missing
                        .push((missing_submodule(path, &id, inner.is_some()), OnceLock::new())),
                },
            }
        }
        self.blobs.append(&mut BTreeMap::from_iter(blobs));
        Ok(())
    }

    /// Gives each link the files at its target.
    fn follow(&mut self, mut links: Vec<(PathBuf, PathBuf)>) -> anyhow::Result<()> {
        let most = self.blobs.len() + MOST_LINKED_FILES;
        for _ in 0..LONGEST_CHAIN {
            let before = self.blobs.len();
            for (link, target) in &links {
                let linked = self.below(target).filter_map(|(path, blob)| {
                    Some((normalize(&link.join(path.strip_prefix(target).ok()?)), blob.clone()))
                });
                self.blobs.extend(linked.collect::<Vec<_>>());
                ensure!(
                    self.blobs.len() <= most,
                    "its links lead to over {MOST_LINKED_FILES} files"
                );
            }
            links.retain(|(link, _)| !self.has(link) && self.blobs.len() > before);
        }
        Ok(())
    }

    /// At or below `folder`.
    pub(super) fn below<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a Blob)> {
        self.blobs.range(folder.to_owned()..).take_while(move |(path, _)| path.starts_with(folder))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.blobs.keys().map(PathBuf::as_path)
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        let around =
            self.missing.iter().filter(|(submodule, _)| path.starts_with(submodule.path()));
        around.for_each(|(_, is_needed)| _ = is_needed.set(()));
        self.blobs.contains_key(path)
    }

    pub(super) fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let below = self.below(folder).map(|(path, _)| path);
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
        blob.store.file(&blob.name, &blob.id)
    }
}

fn missing_submodule(path: PathBuf, commit: &str, is_checked_out: bool) -> Unchecked {
    let folder = super::display(&path);
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    let reason = if is_checked_out {
        format!("this submodule lacks its old commit; run `git -C {folder} fetch origin {commit}`")
    } else {
        format!(
            "this submodule changed, and is not checked out; run `git submodule update --init {folder}`, or exclude it"
        )
    };
    Unchecked::file(path, reason, true)
}
