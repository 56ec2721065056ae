//! Applies `[[accept]]` entries and ignore comments, and notices those that no longer apply.

use std::collections::HashSet;

use super::comments::Comments;
use super::config::{Acceptance, Acceptances};
use super::entries::record;
use super::{Earlier, Gate, Ignore, Scope, stale_acceptance};
use crate::check::registry;
use crate::model::{Finding, Rule};

/// The acceptances of one run, and which of them have matched a finding so far.
pub(super) struct Suppressions<'a> {
    acceptances: &'a Acceptances,
    /// Positions among the entries.
    used: HashSet<usize>,
    /// By position: it is exact, and the base has it.
    are_old: Vec<bool>,
    new_comments: Comments<'a>,
    old_comments: Comments<'a>,
    /// The essence of each finding of the base.
    in_base: HashSet<String>,
    scope: &'a Scope<'a>,
    /// They are those of the base, and meet its findings.
    is_base: bool,
}

impl<'a> Suppressions<'a> {
    pub fn new(
        Gate { config, ignores, earlier, scope, .. }: &'a Gate<'a>,
        baseline: &[Finding],
    ) -> Self {
        let mut all = Self::of(&config.acceptances, ignores, *earlier, scope);
        if earlier.is_some_and(|earlier| earlier.needs_baseline()) {
            all.in_base = baseline.iter().map(essence).collect();
        }
        all
    }

    fn of(
        acceptances: &'a Acceptances,
        ignores: &'a [Ignore],
        earlier: Option<Earlier<'a>>,
        scope: &'a Scope<'a>,
    ) -> Self {
        let are_old = earlier.map(|earlier| earlier.has_comments(ignores)).unwrap_or_default();
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (position, comment) in ignores.iter().enumerate() {
            if are_old.get(position) == Some(&true) { &mut old } else { &mut new }.push(comment);
        }
        let are_old = earlier.map(|earlier| earlier.has_entries(&acceptances.entries));
        Self {
            acceptances,
            used: HashSet::new(),
            are_old: are_old.unwrap_or_default(),
            new_comments: Comments::new(new),
            old_comments: Comments::new(old),
            scope,
            in_base: HashSet::new(),
            is_base: false,
        }
    }

    /// The findings about the acceptances that were stale in the base, which had `baseline`.
    pub fn stale_in_base(gate: &'a Gate<'a>, baseline: &mut [Finding]) -> Vec<Finding> {
        let Some(Earlier { acceptances, ignores }) = gate.earlier else { return Vec::new() };
        let mut base = Self { is_base: true, ..Self::of(acceptances, ignores, None, &gate.scope) };
        baseline.iter_mut().for_each(|finding| _ = base.accepts(finding));
        base.stale().0
    }

    /// Each acceptance that applies now counts as used. An exact entry or a comment that the base
    /// has was written for something else, unless the base has the finding too.
    pub fn accepts(&mut self, finding: &mut Finding) -> bool {
        let is_in_base = finding.rule == stale_acceptance::RULE.name
            || !self.in_base.is_empty() && self.in_base.contains(&essence(finding));
        let has_new_comment = self.new_comments.apply_to(finding, self.is_base);
        let has_old_comment = self.old_comments.apply_to(finding, self.is_base);
        let (entries, spent): (Vec<_>, Vec<_>) = (self.acceptances.matching(finding).into_iter())
            .partition(|&position| is_in_base || self.are_old.get(position) != Some(&true));
        self.used.extend(&entries);
        if has_new_comment || has_old_comment && is_in_base || !entries.is_empty() {
            return true;
        }
        finding.notes.extend(spent.first().map(|&position| {
            let place = &self.acceptances.entries[position].place;
            format!("the base already has the entry at {place}, so it is not for this finding")
        }));
        finding.notes.extend(has_old_comment.then(|| {
            "the base already has the ignore comment here; give it a new reason to accept this too".into()
        }));
        false
    }

    /// The findings about acceptances that have matched nothing: those that stay, and those that
    /// are accepted in turn.
    pub fn stale(&mut self) -> (Vec<Finding>, Vec<Finding>) {
        let mut stale = self.unmatched(|rule| rule != stale_acceptance::RULE.name);
        let accepted = stale.extract_if(.., |finding| self.accepts(finding)).collect();
        stale.extend(self.unmatched(|rule| rule == stale_acceptance::RULE.name));
        (stale, accepted)
    }

    /// A finding for each acceptance that has matched nothing, of those whose rule `is_wanted`.
    fn unmatched(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Finding> {
        let entries = self.unused_entries().filter(|(_, entry)| is_wanted(entry.rule));
        let comments = self
            .new_comments
            .unused()
            .chain(self.old_comments.unused())
            .filter(|comment| is_wanted(&comment.rule));
        entries
            .map(|(_, entry)| stale_acceptance::stale_entry(&entry.place, entry.rule))
            .chain(comments.filter_map(|comment| self.complaint_about(comment)))
            .collect()
    }

    /// Only those that could have matched: a check of one folder, or with no base, says nothing of
    /// the rest.
    pub fn unused_entries(&self) -> impl Iterator<Item = (usize, &Acceptance)> {
        let could_match = move |(_, entry): &(usize, &Acceptance)| {
            let sees_resource =
                entry.resource.as_deref().is_some_and(|name| self.scope.crd_names.contains(name));
            (self.scope.is_whole_project || sees_resource)
                && registry::find(entry.rule).is_ok_and(|rule| self.ran(rule))
        };
        let entries = self.acceptances.entries.iter().enumerate();
        let unused = entries.filter(|(position, _)| !self.used.contains(position));
        unused.filter(could_match)
    }

    fn ran(&self, rule: &Rule) -> bool {
        self.scope.has_base || !rule.needs_base()
    }

    fn complaint_about(&self, unused: &Ignore) -> Option<Finding> {
        match registry::find(&unused.rule) {
            Ok(rule) => self.ran(rule).then(|| stale_acceptance::stale(&unused.place, rule.name)),
            Err(complaint) => Some(stale_acceptance::misspelt(&unused.place, complaint)),
        }
    }
}

/// All that an exact entry says of a finding.
fn essence(finding: &Finding) -> String {
    let Finding { rule, resource, version, path, .. } = finding;
    format!("{:?}", (rule, resource, version, path, record(finding)))
}
