//! Tells the acceptances that the base already has from those that a change brings.

use std::collections::HashMap;
use std::hash::Hash;

use super::Ignore;
use super::config::{Acceptance, Acceptances};
use crate::check::registry;

/// The acceptances of a base.
#[derive(Clone, Copy)]
pub(crate) struct Earlier<'a> {
    pub acceptances: &'a Acceptances,
    pub ignores: &'a [Ignore],
}

impl<'a> Earlier<'a> {
    /// Whether one of them may be for a fault that lasts, which only the base's own findings show.
    pub fn needs_baseline(&self) -> bool {
        let exact = self.acceptances.entries.iter().filter(|entry| entry.is_exact);
        let comments = self.ignores.iter().map(|comment| comment.rule.as_str());
        let mut rules = exact.map(|entry| entry.rule).chain(comments);
        rules.any(|name| registry::find(name).is_ok_and(|rule| !rule.needs_base()))
    }

    /// The rules that they name.
    pub fn rules(self) -> impl Iterator<Item = &'a str> {
        let entries = self.acceptances.entries.iter().map(|entry| entry.rule);
        entries.chain(self.ignores.iter().map(|comment| comment.rule.as_str()))
    }

    /// For each of `entries`, whether it is an exact one that the base has.
    pub(super) fn has_entries(&self, entries: &'a [Acceptance]) -> Vec<bool> {
        let mut pairing = Pairing::new(&self.acceptances.entries, entries);
        pairing.by(Acceptance::identity);
        entries
            .iter()
            .zip(pairing.are_old)
            .map(|(entry, is_old)| is_old && entry.is_exact)
            .collect()
    }

    /// For each of `comments`, whether the base has it, there or somewhere that it has moved from.
    pub(super) fn has_comments(&self, comments: &'a [Ignore]) -> Vec<bool> {
        let words = |comment: &'a Ignore| (&comment.rule, &comment.reason, &comment.subject);
        let mut pairing = Pairing::new(self.ignores, comments);
        pairing.by(|comment| (words(comment), comment.parents, &comment.place.source.path));
        pairing.by(|comment| (words(comment), comment.parents));
        pairing.by(words);
        pairing.are_old
    }
}

/// Each old item stands for one new one, so that a second like it is new.
struct Pairing<'a, T> {
    unpaired: Vec<&'a T>,
    new: &'a [T],
    are_old: Vec<bool>,
}

impl<'a, T> Pairing<'a, T> {
    fn new(old: &'a [T], new: &'a [T]) -> Self {
        Self { unpaired: old.iter().collect(), new, are_old: vec![false; new.len()] }
    }

    fn by<K: Eq + Hash>(&mut self, key: impl Fn(&'a T) -> K) {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        self.unpaired.iter().for_each(|&old| by_key.entry(key(old)).or_default().push(old));
        for (new, is_old) in self.new.iter().zip(&mut self.are_old).filter(|(_, is_old)| !**is_old)
        {
            *is_old = by_key.get_mut(&key(new)).and_then(Vec::pop).is_some();
        }
        self.unpaired = by_key.into_values().flatten().collect();
    }
}
