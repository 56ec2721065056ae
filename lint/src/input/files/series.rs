//! Tells which tags are releases, and ranks those of one prefix.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;

/// The words by which a suffix says that a tag is no release.
const PREVIEWS: [&str; 8] = ["alpha", "beta", "rc", "pre", "dev", "devel", "nightly", "snapshot"];

/// A tag that has a number, and is no preview.
pub(super) struct Numbered<'a> {
    pub name: &'a str,
    /// Without the `v`.
    prefix: &'a str,
    /// The numbers of the version, and those of its suffix.
    version: [Vec<u64>; 2],
    /// A lone number after a word may be that of a build or a ticket.
    is_surely_a_version: bool,
    created: u64,
    pub commit: &'a str,
}

impl<'a> Numbered<'a> {
    /// `line` has a tag's name, its time, its object, and what that points to if it is annotated.
    pub fn parse(line: &'a str) -> Option<Self> {
        static SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
            let dotted = r"^(.*?)[vV]?([0-9]+(?:\.[0-9]+)+)([^/]*)$";
            let lone = r"^(|.*?[-_/@])[vVrR]?([0-9]+(?:[-_][0-9]+)*)([^/]*)$";
            [dotted, lone].into_iter().flat_map(Regex::new).collect()
        });
        let mut words = line.split(' ');
        let (name, created) = (words.next()?, words.next()?.parse().unwrap_or_default());
        let commit = words.rfind(|word| !word.is_empty())?;
        let (_, [prefix, number, suffix]) =
            SHAPES.iter().find_map(|shape| shape.captures(name))?.extract();
        let is_preview = |word: &str| PREVIEWS.contains(&&*word.to_ascii_lowercase());
        let numbers =
            |text: &str| text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
        let is_surely_a_version = prefix.is_empty()
            || number.contains(['.', '-', '_'])
            || name[prefix.len()..].starts_with(['v', 'V']);
        let version = [number, suffix].map(numbers);
        (!suffix.split(|c: char| !c.is_ascii_alphabetic()).any(is_preview)).then_some(Self {
            name,
            prefix,
            version,
            is_surely_a_version,
            created,
            commit,
        })
    }
}

/// The releases under each prefix, from the highest down. None, unless some tag is surely one.
pub(super) fn by_prefix<'a>(tags: impl Iterator<Item = Numbered<'a>>) -> Vec<Vec<Numbered<'a>>> {
    let mut tags: Vec<_> = tags.collect();
    if !tags.iter().any(|tag| tag.is_surely_a_version) {
        return Vec::new();
    }
    tags.sort_by(|one, other| other.version.cmp(&one.version));
    let mut by_prefix = BTreeMap::<_, Vec<_>>::new();
    tags.into_iter().for_each(|tag| by_prefix.entry(tag.prefix).or_default().push(tag));
    by_prefix.into_values().collect()
}

/// The names of all the releases in a listing of tags.
pub(super) fn newest_first(listing: &str) -> Vec<&str> {
    let all = by_prefix(listing.lines().filter_map(Numbered::parse));
    let mut all: Vec<_> = all.into_iter().flatten().collect();
    all.sort_by_key(|tag| Reverse(tag.created));
    all.into_iter().map(|tag| tag.name).collect()
}

/// The orders in which the first of `series` counts. A history says how far back each of its
/// commits is.
pub(super) fn rankings<'s, 'a>(
    series: &'s [Numbered<'a>],
    histories: &[HashMap<&str, usize>],
    is_shallow: bool,
) -> Vec<Vec<&'s Numbered<'a>>> {
    let highest = Vec::from_iter(series);
    let mut newest = highest.clone();
    newest.sort_by_key(|tag| Reverse(tag.created));
    let (mut rankings, mut meets_history) = (vec![highest, newest], false);
    for history in histories {
        let mut nearest: Vec<_> =
            series.iter().filter(|tag| history.contains_key(tag.commit)).collect();
        meets_history |= nearest.iter().any(|tag| history.get(tag.commit) > Some(&0));
        // A merge may have brought the tag of an older line nearer than that of this one.
        rankings.push(nearest.clone());
        nearest.sort_by_key(|tag| history.get(tag.commit));
        rankings.push(nearest);
    }
    if is_shallow && !meets_history {
        // The branch may be on any minor version.
        let minor = |tag: &'s Numbered<'a>| tag.version[0].iter().take(2);
        let lines = series.iter().collect::<Vec<_>>();
        rankings
            .extend(lines.chunk_by(|one, other| minor(one).eq(minor(other))).map(<[_]>::to_vec));
    }
    rankings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(names: &str) -> Vec<String> {
        let lines: Vec<_> = names.split(' ').map(|name| format!("{name} 0 commit ")).collect();
        let all = by_prefix(lines.iter().filter_map(|line| Numbered::parse(line)));
        let names = all.iter().map(|series| Vec::from_iter(series.iter().map(|tag| tag.name)));
        names.map(|names| names.join(" ")).collect()
    }

    #[test]
    fn tags_of_any_shape_sort_as_versions_under_each_prefix() {
        assert_eq!(
            series("v1.9.0 1.10.0 latest v3 1.2.3.4 v1.9.0-acme.1 26.03 v1.9.0-predictor"),
            ["26.03 v3 1.10.0 v1.9.0-acme.1 v1.9.0 v1.9.0-predictor 1.2.3.4"]
        );
        assert_eq!(
            series("api/v0.3.0 k8s-chart-0.1.0 api/v0.20.1 k8s-1.29/v2 r-2024-9-1 r-2024-10-1"),
            ["api/v0.20.1 api/v0.3.0", "k8s-1.29/v2", "k8s-chart-0.1.0", "r-2024-10-1 r-2024-9-1"]
        );
    }

    #[test]
    fn a_preview_is_no_release_and_a_build_number_alone_proves_none() {
        assert!(series("v2.0.0-rc.1 2.0rc1 v1.0.0-acme.beta2 1.0-SNAPSHOT build-7").is_empty());
        assert_eq!(series("v0.1 release-7"), ["v0.1", "release-7"]);
    }
}
