//! `--fetch-charts`: has the real `helm` pull charts into a cache, and keeps the CRDs of each release.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context as _, bail, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use sha1::{Digest as _, Sha1};

use super::print::{self, Printed};
use super::release::{Address, Release, Revision};
use crate::input::program;
use crate::model::Range;
use crate::terminal::Progress;

const AT_ONCE: usize = 8;
const MOST_RELEASES: usize = 1_000;
const LARGEST_PACKAGE: u64 = 20 << 20;

pub(crate) struct Fetcher {
    cache: PathBuf,
    kube_version: String,
    /// For each run of Helm.
    timeout: Duration,
    takes_ranges: bool,
}

/// The CRDs of each release, or why they cannot be had.
type Outcomes<'r> = HashMap<&'r Release, Result<Printed, String>>;

/// One that the user gave to `helm repo add`, perhaps with a login.
#[derive(Deserialize)]
struct Repository {
    name: String,
    url: String,
}

impl Fetcher {
    /// No file of the project has a say in where the cache is.
    pub fn new(range: Option<Range>, timeout: Duration) -> anyhow::Result<Self> {
        let named =
            env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let home = named.or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = home.context("--fetch-charts needs a cache; set XDG_CACHE_HOME")?;
        let kube_version = format!("{}.0", range.unwrap_or_default().last());
        Ok(Self {
            cache: cache.join("crdlint").join("charts"),
            kube_version,
            timeout,
            takes_ranges: false,
        })
    }

    /// Like [`Self::crds`], at the newest version in each range. That changes, so nothing is kept.
    pub fn crds_in_ranges<'r>(
        &self,
        releases: HashSet<&'r Release>,
    ) -> anyhow::Result<Outcomes<'r>> {
        if releases.is_empty() {
            return Ok(Outcomes::new());
        }
        let scratch = tempfile::tempdir()?;
        let (cache, kube_version) = (scratch.path().to_owned(), self.kube_version.clone());
        Self { cache, kube_version, takes_ranges: true, ..*self }.crds(releases)
    }

    /// Fails if Helm cannot be run at all.
    pub fn crds<'r>(&self, releases: HashSet<&'r Release>) -> anyhow::Result<Outcomes<'r>> {
        let (mut known, mut missing) = (HashMap::new(), Vec::new());
        for release in releases {
            match (
                release.address.pullable(self.takes_ranges),
                fs::read_to_string(self.printed(release)),
            ) {
                (Err(why), _) => _ = known.insert(release, Err(why)),
                (_, Ok(text)) => _ = known.insert(release, Ok(Printed(text))),
                _ => missing.push(release),
            }
        }
        if missing.is_empty() {
            return Ok(known);
        }
        ensure!(
            missing.len() <= MOST_RELEASES,
            "--fetch-charts is past its limit of {MOST_RELEASES} releases; check a part of the repository"
        );
        fs::create_dir_all(&self.cache)
            .with_context(|| format!("cannot make the cache {}", self.cache.display()))?;
        let listed = Command::new("helm").args(["repo", "list", "--output=json"]).output();
        let listed = listed.context("--fetch-charts needs `helm` on the PATH")?.stdout;
        let added: Vec<Repository> = serde_json::from_slice(&listed).unwrap_or_default();

        let addresses: HashSet<_> = missing.iter().map(|release| &release.address).collect();
        let absent = addresses.into_iter().filter(|address| !self.package(address).is_file());
        let pulls = in_parallel("pulling", absent.collect(), |address| self.pull(address, &added))?;
        let print = |release: &Release| match pulls.get(&release.address) {
            Some(Err(why)) => bail!("{why}"),
            _ => self.print(release),
        };
        known.extend(in_parallel("rendering", missing, print)?);
        Ok(known)
    }

    /// An entry is named by a hash alone, so that no name can lead out of the cache.
    fn entry(&self, key: &str, extension: &str) -> PathBuf {
        self.cache.join(format!("{:x}.{extension}", Sha1::digest(key)))
    }

    fn package(&self, Address { repository, name, version, .. }: &Address) -> PathBuf {
        self.entry(&format!("{:?}", [repository, name, version]), "tgz")
    }

    fn printed(&self, release: &Release) -> PathBuf {
        let key = format!("{release:?} {} {}", self.kube_version, env!("CARGO_PKG_VERSION"));
        self.entry(&key, "yaml")
    }

    fn pull(&self, address: &Address, added: &[Repository]) -> anyhow::Result<()> {
        let pullable = address.pullable(self.takes_ranges).map_err(anyhow::Error::msg)?;
        let Address { repository, name, .. } = address;
        let (scratch, pulled) = (self.scratch()?, self.scratch()?);
        let helm = |arguments: &[&str]| {
            let mut helm = Command::new("helm");
            helm.args(arguments).env("HELM_REPOSITORY_CACHE", scratch.path());
            helm.env("HELM_CONTENT_CACHE", scratch.path());
            helm
        };
        let own = added.iter().find(|own| own.url.trim_end_matches('/') == repository);
        // `--repo` would not use the login of a repository that was added.
        let (mut flags, mut chart) = match own {
            _ if pullable.is_registry => (Vec::new(), format!("{repository}/{name}")),
            Some(own) => {
                program::run_within(&mut helm(&["repo", "update", "--", &own.name]), self.timeout)?;
                (Vec::new(), format!("{}/{name}", own.name))
            }
            None => (vec![format!("--repo={repository}")], name.clone()),
        };
        match pullable.revision {
            Revision::Version(version) => {
                flags.push(format!("--version={}", version.replace('_', "+")))
            }
            Revision::Digest(digest) => chart = format!("{chart}@{digest}"),
        }
        let pull = |more: &[&str]| {
            let mut helm = helm(&["pull", "--destination"]);
            helm.arg(pulled.path()).args(&flags).args(more).args(["--", &chart]);
            if own.is_none() {
                // Or Helm would want the index of each repository that was added.
                helm.env("HELM_REPOSITORY_CONFIG", scratch.path().join("none"));
            }
            program::run_within(&mut helm, self.timeout)
        };
        // Anywhere else, a stranger could have a login sent in the clear.
        pull(&[]).or_else(|error| {
            let is_plain = error.to_string().contains("HTTP response to HTTPS client");
            if is_plain && pullable.is_on_loopback { pull(&["--plain-http"]) } else { Err(error) }
        })?;
        let file = fs::read_dir(pulled.path())?.next().context("`helm pull` left no package")??;
        ensure!(
            file.metadata()?.len() <= LARGEST_PACKAGE,
            "its package is past the limit of {} MiB",
            LARGEST_PACKAGE >> 20
        );
        let package = scratch.path().join("chart.tgz");
        fs::rename(file.path(), &package)?;
        print::unpack(&package)?;
        Ok(fs::rename(package, self.package(address))?)
    }

    fn print(&self, release: &Release) -> anyhow::Result<Printed> {
        let (scratch, package) = (self.scratch()?, self.package(&release.address));
        let printed =
            print::crds(release, &package, &self.kube_version, scratch.path(), self.timeout)?;
        // Another run may be reading the cache.
        let draft = scratch.path().join("draft");
        fs::write(&draft, &printed.0)?;
        fs::rename(draft, self.printed(release))?;
        Ok(printed)
    }

    fn scratch(&self) -> std::io::Result<tempfile::TempDir> {
        tempfile::tempdir_in(&self.cache)
    }
}

/// These mostly wait, so there are more threads than cores.
fn in_parallel<'s, S: Eq + std::hash::Hash + Sync, T: Send>(
    doing: &str,
    subjects: Vec<&'s S>,
    work: impl Fn(&S) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<HashMap<&'s S, Result<T, String>>> {
    let (progress, done) = (Progress::new(), AtomicUsize::new(0));
    let show = |done| progress.show(&format!("{doing} charts: {done} of {}", subjects.len()));
    show(0);
    let one = |&subject: &&'s S| {
        let outcome = work(subject).map_err(|error| format!("{error:#}"));
        show(done.fetch_add(1, Ordering::Relaxed) + 1);
        (subject, outcome)
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build()?;
    Ok(pool.install(|| subjects.par_iter().with_max_len(1).map(one).collect()))
}
