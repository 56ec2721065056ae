//! Applies `[[accept]]` entries and ignore comments, and notices those that no longer apply.

use std::collections::HashSet;

use super::comments::Comments;
use super::config::{Acceptance, Acceptances};
use super::{Gate, Ignore, Scope, stale_acceptance};
use crate::check::registry;
use crate::model::{Finding, Rule};

/// The acceptances of one run, and which of them have matched a finding so far.
pub(super) struct Suppressions<'a> {
    acceptances: &'a Acceptances,
    /// Positions among the entries.
    used: HashSet<usize>,
    comments: Comments<'a>,
    scope: &'a Scope<'a>,
}

impl<'a> Suppressions<'a> {
    pub fn new(Gate { config, ignores, scope, .. }: &'a Gate<'a>) -> Self {
        let comments = Comments::new(ignores);
        Self { acceptances: &config.acceptances, used: HashSet::new(), comments, scope }
    }

    /// Each acceptance that applies now counts as used.
    pub fn accepts(&mut self, finding: &Finding) -> bool {
        let is_ignored = self.comments.apply_to(finding);
        let entries = self.acceptances.matching(finding);
        self.used.extend(&entries);
        is_ignored || !entries.is_empty()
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
        let comments = self.comments.unused().filter(|comment| is_wanted(&comment.rule));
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
