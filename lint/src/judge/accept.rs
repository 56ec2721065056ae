//! Applies `[[accept]]` entries and ignore comments, and notices those that no longer apply.

use std::collections::HashSet;

use super::comments::Comments;
use crate::config::{Acceptance, Acceptances};
use crate::facts::Ignore;
use crate::finding::Finding;
use crate::rules::{self, Context, stale_acceptance};

/// The acceptances of one run, and which of them have matched a finding so far.
pub(super) struct Ledger<'a, 'facts> {
    acceptances: &'a Acceptances,
    /// Positions among the entries.
    used: HashSet<usize>,
    comments: Comments<'a>,
    context: &'a Context<'facts>,
    sees_whole_project: bool,
}

impl<'a, 'facts> Ledger<'a, 'facts> {
    pub fn new(
        acceptances: &'a Acceptances,
        context: &'a Context<'facts>,
        sees_whole_project: bool,
    ) -> Self {
        let comments = Comments::new(&context.head.ignores);
        Self { acceptances, used: HashSet::new(), comments, context, sees_whole_project }
    }

    /// Takes the accepted findings out, and returns them.
    pub fn remove_accepted(&mut self, findings: &mut Vec<Finding>) -> Vec<Finding> {
        let is_accepted = |finding: &mut Finding| {
            // Both are asked, so that each acceptance that applies counts as used.
            let is_ignored = self.comments.apply_to(finding);
            let entries = self.acceptances.matching(finding);
            self.used.extend(&entries);
            is_ignored || !entries.is_empty()
        };
        findings.extract_if(.., is_accepted).collect()
    }

    /// A finding for each acceptance that has matched nothing, of those whose rule `is_judged`.
    pub fn stale(&self, is_judged: impl Fn(&str) -> bool) -> Vec<Finding> {
        let entries = self.unused_entries().filter(|entry| is_judged(entry.rule));
        let comments = self.comments.unused().filter(|comment| is_judged(&comment.rule));
        entries
            .map(|entry| stale_acceptance::stale(&entry.place, entry.rule))
            .chain(comments.filter_map(|comment| self.complaint_about(comment)))
            .collect()
    }

    /// Only those that could have matched: a check of one folder, or with no base, says nothing of
    /// the rest.
    fn unused_entries(&self) -> impl Iterator<Item = &Acceptance> {
        let crds: HashSet<_> = self.context.head.crds.iter().map(|copy| &copy.crd.name).collect();
        let could_match = move |entry: &&Acceptance| {
            let sees_resource = entry.resource.as_ref().is_some_and(|name| crds.contains(name));
            (self.sees_whole_project || sees_resource)
                && rules::find(entry.rule).is_ok_and(|rule| rule.ran_in(self.context))
        };
        let entries = self.acceptances.entries.iter().enumerate();
        let unused = entries.filter(|(position, _)| !self.used.contains(position));
        unused.map(|(_, entry)| entry).filter(could_match)
    }

    fn complaint_about(&self, unused: &Ignore) -> Option<Finding> {
        match rules::find(&unused.rule) {
            Ok(rule) => {
                rule.ran_in(self.context).then(|| stale_acceptance::stale(&unused.place, rule.name))
            }
            Err(complaint) => Some(stale_acceptance::misspelt(&unused.place, complaint)),
        }
    }
}
