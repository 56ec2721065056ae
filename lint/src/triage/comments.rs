//! Matches findings with ignore comments, by rule, file and line.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;

use crate::model::Finding;
use crate::triage::Ignore;

/// By rule, and then by file.
pub(super) struct Comments<'a>(HashMap<&'a str, HashMap<&'a Path, InFile<'a>>>);

/// The comments of one file that name one rule.
#[derive(Default)]
struct InFile<'a> {
    comments: Vec<&'a Ignore>,
    /// The lines that they cover, in order and without overlaps.
    covered: Vec<RangeInclusive<usize>>,
    /// The lines that a finding has pointed to.
    hit: BTreeSet<usize>,
}

impl<'a> Comments<'a> {
    pub fn new(mut in_order: Vec<&'a Ignore>) -> Self {
        in_order.sort_by_key(|comment| comment.lines.start());
        let mut by_rule = HashMap::<&str, HashMap<&Path, InFile<'_>>>::new();
        for comment in in_order {
            let by_file = by_rule.entry(&comment.rule).or_default();
            by_file.entry(&comment.place.source.path).or_default().push(comment);
        }
        Self(by_rule)
    }

    /// Whether a comment stands at any place that `finding` points to. Each that does is now used.
    /// Only the base's comments apply to places in the base.
    pub fn apply_to(&mut self, finding: &Finding, is_base: bool) -> bool {
        let Some(by_file) = self.0.get_mut(finding.rule) else { return false };
        let places = finding.related.iter().map(|related| &related.place).chain([&finding.place]);
        let mut is_ignored = false;
        for place in places.filter(|place| is_base || place.source.revision.is_none()) {
            if let Some(in_file) = by_file.get_mut(place.source.path.as_path()) {
                let line = place.in_file().position().line;
                in_file.hit.insert(line);
                is_ignored |= in_file.covers(line);
            }
        }
        is_ignored
    }

    pub fn unused(&self) -> impl Iterator<Item = &'a Ignore> {
        self.0.values().flat_map(HashMap::values).flat_map(InFile::unused)
    }
}

impl<'a> InFile<'a> {
    /// `comment` starts no earlier than the last one.
    fn push(&mut self, comment: &'a Ignore) {
        self.comments.push(comment);
        match self.covered.last_mut() {
            Some(last) if last.contains(comment.lines.start()) => {
                *last = *last.start()..=*last.end().max(comment.lines.end());
            }
            _ => self.covered.push(comment.lines.clone()),
        }
    }

    fn covers(&self, line: usize) -> bool {
        let next = self.covered.partition_point(|lines| *lines.end() < line);
        self.covered.get(next).is_some_and(|lines| lines.contains(&line))
    }

    fn unused(&self) -> impl Iterator<Item = &'a Ignore> {
        self.comments.iter().copied().filter(|comment| {
            let first_hit = self.hit.range(comment.lines.start()..).next();
            first_hit.is_none_or(|line| !comment.lines.contains(line))
        })
    }
}
