//! `--release`: which commits are what users have.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::str::FromStr;

use anyhow::{Context as _, ensure};
use semver::Version;

use super::git::Git;
use super::{Files, Revision};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ReleaseChoice {
    /// All that the base has.
    Everything,
    /// The highest stable tags.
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
    pub fn tags(&self, head: &Files) -> anyhow::Result<Vec<Tag>> {
        match self {
            Self::Everything => Ok(Vec::new()),
            Self::Auto => head.git().map_or(Ok(Vec::new()), |git| highest(&git)),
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
}

impl Tag {
    pub fn open(&self, head: &Files) -> anyhow::Result<Revision> {
        Revision::of_commit(&self.name, self.git.clone(), &self.commit, head)
    }
}

fn highest(git: &Git) -> anyhow::Result<Vec<Tag>> {
    let listing = git.line(&["for-each-ref", "--format=%(refname:strip=2)", "refs/tags"]);
    let listing = listing.context("git cannot list the tags for `--release auto`")?;
    ensure!(
        !listing.is_empty() || !git.is_shallow(),
        "this shallow clone has no tags, so the release is unknown; pass `--release none` if \
         there is none yet, or fetch them with:\ngit fetch --depth=1 --tags"
    );
    let (mut tags, mut seen) = (Vec::new(), HashSet::new());
    for series in stable_series(listing.lines()) {
        for name in series {
            let Some(commit) = git.commit(&format!("refs/tags/{name}")) else { continue };
            // A release that has this very change cannot tell what it breaks.
            let has_head = git.line(&["merge-base", "--is-ancestor", "HEAD", &commit]).is_some();
            if seen.insert(commit.clone()) {
                tags.push(Tag { name: name.to_owned(), commit, git: git.clone() });
            }
            if !has_head {
                break;
            }
        }
    }
    Ok(tags)
}

/// The stable versions under each prefix, from the highest down. A `v` makes no other prefix.
fn stable_series<'a>(tags: impl Iterator<Item = &'a str>) -> Vec<Vec<&'a str>> {
    let split = |tag: &'a str| {
        let starts = tag.match_indices(|c: char| c.is_ascii_digit()).map(|(start, _)| start);
        let mut halves = starts
            .map(|start| tag.split_at(start))
            .filter(|(prefix, _)| !prefix.ends_with(|c: char| c.is_ascii_digit() || c == '.'));
        halves.find_map(|(prefix, rest)| Some((prefix, Version::parse(rest).ok()?, tag)))
    };
    let mut by_prefix = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (prefix, version, tag) in tags.filter_map(split).filter(|(_, it, _)| it.pre.is_empty()) {
        let prefix = prefix.strip_suffix('v').unwrap_or(prefix);
        by_prefix.entry(prefix).or_default().insert(Reverse(version), tag);
    }
    by_prefix.into_values().map(|series| series.into_values().collect()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn tags_sort_as_versions_under_each_prefix() {
        let tags =
            "v1.9.0 1.10.0 v2.0.0-rc.1 api/v0.3.0 k8s-chart-0.1.0 api/v0.20.1 latest v3 1.2.3.4";
        assert_eq!(
            super::stable_series(tags.split(' ')),
            [&["1.10.0", "v1.9.0"][..], &["api/v0.20.1", "api/v0.3.0"], &["k8s-chart-0.1.0"]]
        );
    }
}
