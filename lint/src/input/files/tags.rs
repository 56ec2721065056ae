//! `--release`: which commits are what users have.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context as _, ensure};

use super::git::Git;
use super::series::{self, Numbered};
use super::{Files, Revision};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ReleaseChoice {
    /// All that the base has.
    Everything,
    /// The tags that users of this branch may have.
    Auto,
    Named(String),
}

pub(crate) struct Tag {
    pub name: String,
    pub(super) commit: String,
    git: Git,
}

impl FromStr for ReleaseChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "" => Err("expected `auto`, `none` or a git revision; is a variable unset?".into()),
            "none" => Ok(Self::Everything),
            "auto" => Ok(Self::Auto),
            name => Ok(Self::Named(name.to_owned())),
        }
    }
}

impl ReleaseChoice {
    /// In the repository that holds `head`. With none, everything counts as released.
    pub fn tags(&self, head: &Files, base: Option<&str>) -> anyhow::Result<Vec<Tag>> {
        match self {
            Self::Everything => Ok(Vec::new()),
            Self::Auto => head.git().map_or(Ok(Vec::new()), |git| counted(&git, base)),
            Self::Named(name) => {
                let git =
                    head.git().with_context(|| format!("cannot read the release `{name}`"))?;
                let commit = git.commit(name).with_context(|| {
                    let fetch = git.fetch_command(name);
                    format!("the release `{name}` is not a commit in this clone; fetch it with:\n{fetch}")
                })?;
                Ok(vec![Tag { name: name.clone(), commit, git }])
            }
        }
    }

    /// Fails where [`Self::tags`] would, without its walk through the history.
    pub fn verify(&self, head: &Files) -> anyhow::Result<()> {
        match self {
            Self::Auto => head.git().map_or(Ok(()), |git| ensure_tags(&git, git.is_shallow())),
            _ => self.tags(head, None).map(drop),
        }
    }

    /// The one to show a change against: without a prefix, the nearest, and in this branch's history.
    /// One that is the very thing being checked comes last.
    pub fn last(&self, head: &Files) -> anyhow::Result<Option<String>> {
        let rank = |Tag { name, commit, git }: &Tag| {
            let count = |range: String| {
                git.line(&["rev-list", "--count", &range, "--"])?.parse::<u64>().ok()
            };
            let [since, apart] = [format!("{commit}..HEAD"), format!("HEAD..{commit}")].map(count);
            let is_itself = since == Some(0) && git.line(&["diff", "--quiet", "HEAD"]).is_some();
            let has_prefix = !name.trim_start_matches(['v', 'V']).starts_with(char::is_numeric);
            (is_itself, has_prefix, since, apart)
        };
        Ok(self.tags(head, None)?.into_iter().min_by_key(rank).map(|tag| tag.name))
    }
}

impl Tag {
    pub fn open(&self, head: &Files) -> anyhow::Result<Arc<Revision>> {
        Revision::of_commit(&self.name, self.git.clone(), &self.commit, head)
    }
}

/// A line for each tag, as [`Numbered::parse`] takes it.
pub(super) fn listing(git: &Git) -> Option<String> {
    let format = "--format=%(refname:strip=2) %(creatordate:unix) %(objectname) %(*objectname)";
    git.line(&["for-each-ref", format, "refs/tags"])
}

fn ensure_tags(git: &Git, is_shallow: bool) -> anyhow::Result<()> {
    let first = || git.line(&["for-each-ref", "--count=1", "--format=tag", "refs/tags"]);
    ensure!(
        !is_shallow || first().is_some_and(|tag| !tag.is_empty()),
        "this shallow clone has no tags, so the release is unknown; pass `--release none` if \
         there is none yet, or fetch them with:\ngit fetch --unshallow --tags"
    );
    Ok(())
}

/// How far back from `tip` each of its commits is. A line of `log` has a commit and its parents,
/// which come later.
fn history<'a>(log: &'a str, tip: &'a str) -> HashMap<&'a str, usize> {
    let (mut reached, mut history) = (HashSet::from([tip]), HashMap::new());
    for mut line in log.lines().map(|line| line.split(' ')) {
        if let Some(commit) = line.next().filter(|commit| reached.remove(commit)) {
            history.insert(commit, history.len());
            reached.extend(line);
        }
    }
    history
}

/// For each prefix: the highest release, the newest, and the nearest to `HEAD` and to the `base`.
fn counted(git: &Git, base: Option<&str>) -> anyhow::Result<Vec<Tag>> {
    let listing = listing(git).context("git cannot list the tags for `--release auto`")?;
    let is_shallow = git.is_shallow();
    ensure_tags(git, is_shallow)?;
    let all = series::by_prefix(listing.lines().filter_map(Numbered::parse));
    // One release of a prefix counts wherever it is.
    let tips = ["HEAD"].into_iter().chain(base);
    let tips = tips.filter(|_| all.iter().any(|series| series.len() > 1));
    let tips: Vec<_> = tips.filter_map(|tip| git.commit(tip)).collect();
    let log = git.answer(&["rev-list", "--date-order", "--parents", "--stdin"], &tips.join("\n"));
    let log = log.context("git cannot list the history for `--release auto`")?;
    let histories: Vec<_> = tips.iter().map(|tip| history(&log, tip)).collect();

    let (mut tags, mut has_head, mut seen) = (Vec::new(), HashMap::new(), HashSet::new());
    for ranking in all.iter().flat_map(|series| series::rankings(series, &histories, is_shallow)) {
        for &Numbered { name, commit, .. } in ranking {
            // A release that has this very change cannot tell what it breaks, so the next counts too.
            let goes_on = *has_head.entry(name).or_insert_with(|| {
                let behind_head = histories.first().and_then(|history| history.get(commit));
                let commit = behind_head.map(|_| commit.to_owned());
                let commit = commit.or_else(|| git.commit(&format!("refs/tags/{name}")));
                let Some(commit) = commit else { return true };
                if seen.insert(commit.clone()) {
                    tags.push(Tag {
                        name: name.to_owned(),
                        commit: commit.clone(),
                        git: git.clone(),
                    });
                }
                let ask = || git.line(&["merge-base", "--is-ancestor", "HEAD", &commit]).is_some();
                behind_head.map_or_else(ask, |&behind| behind == 0)
            });
            if !goes_on {
                break;
            }
        }
    }
    Ok(tags)
}
