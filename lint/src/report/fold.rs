//! Shows one cause once, however many places it has.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::{Style, shown};
use crate::model::{Place, Severity};
use crate::terminal::{inert, plural};
use crate::triage::{Judged, Verdict};

/// How many entries of a list are shown without `--verbose`.
const LISTED: usize = 5;

/// A finding that is shown in full, and those that are only listed under it.
pub(super) struct Fold<'a> {
    pub first: &'a Judged,
    pub alike: Vec<&'a Judged>,
}

/// How much a format folds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Folding {
    /// What one edit made, such as a change to a type that many fields have.
    OneCause,
    /// Also faults of one sort, which each need an edit.
    OneSort,
}

#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    Culprit(&'a str),
    Theme(&'a str),
    Field { cause: &'a str, name: &'a str },
    Resource { cause: &'a str, name: Option<&'a str> },
}

/// Worst first. `--verbose` folds nothing.
pub(super) fn folds(verdict: &Verdict, style: Style, folding: Folding) -> Vec<Fold<'_>> {
    let mut folds = Vec::<Fold<'_>>::new();
    let mut known = HashMap::new();
    for finding in shown(verdict, style) {
        let keys = likenesses(finding, folding).into_iter().flatten().filter(|_| !style.verbose);
        let sort = |likeness: &Likeness<'_>| {
            (!matches!(likeness, Likeness::Culprit(_))).then(|| (finding.rule, finding.severity()))
        };
        let keys: Vec<_> = keys.map(|likeness| (sort(&likeness), likeness)).collect();
        let index = keys.iter().find_map(|key| known.get(key).copied()).unwrap_or(folds.len());
        keys.into_iter().for_each(|key| _ = known.entry(key).or_insert(index));
        match folds.get_mut(index) {
            Some(fold) => fold.alike.push(finding),
            None => folds.push(Fold { first: finding, alike: Vec::new() }),
        }
    }
    folds.iter_mut().for_each(Fold::lead_with_culprit);
    folds
}

fn likenesses(finding: &Judged, folding: Folding) -> [Option<Likeness<'_>>; 2] {
    if let Some(culprit) = finding.culprit.as_deref().filter(|_| finding.blocks()) {
        return [Some(Likeness::Culprit(culprit)), None];
    }
    let is_loose = folding == Folding::OneSort;
    let theme =
        finding.theme.as_deref().filter(|_| is_loose || finding.severity() == Severity::Note);
    match (theme, finding.cause.as_deref()) {
        (None, Some(cause)) => {
            let field = finding.path.as_ref().and_then(|path| path.last_key());
            [
                field.map(|name| Likeness::Field { cause, name }),
                is_loose.then_some(Likeness::Resource { cause, name: finding.resource.as_deref() }),
            ]
        }
        _ => [theme.map(Likeness::Theme), None],
    }
}

impl Fold<'_> {
    fn stopped(&self) -> impl Iterator<Item = &(String, Place)> {
        [&self.first].into_iter().chain(&self.alike).filter_map(|finding| finding.stopped.as_ref())
    }

    /// The finding about a step tells its story best, but only while that is the one step.
    fn lead_with_culprit(&mut self) {
        let is_lead =
            |other: &&Judged| other.stopped.is_none() && other.severity() == self.first.severity();
        if self.first.stopped.is_some()
            && self.stopped().nth(1).is_some()
            && let Some(at) = self.alike.iter().position(is_lead)
        {
            let lead = self.alike.remove(at);
            self.alike.insert(0, std::mem::replace(&mut self.first, lead));
        }
    }

    /// "it stops 12 steps:" or "the same at 39 more places:", and the first few of them.
    pub fn others(&self, style: Style) -> Option<String> {
        let steps = self.stopped().map(|(name, place)| format!("{name} ({place})"));
        let places = self.alike.iter().filter(|other| other.stopped.is_none());
        let places = places.map(|other| match &other.path {
            _ if other.rule != self.first.rule => format!("{} ({})", other.rule, other.place),
            Some(path) => format!("{path} ({})", other.place),
            None => other.place.to_string(),
        });
        let has_culprit = self.first.culprit.is_some() && self.first.blocks();
        let (start, noun) = if has_culprit {
            ("the same setting gives", "more finding")
        } else {
            ("the same at", "more place")
        };
        let lists = [
            ("it stops", "step", Vec::from_iter(IndexSet::<_>::from_iter(steps))),
            (start, noun, places.collect()),
        ];
        let lists = lists.into_iter().filter(|(.., entries)| !entries.is_empty());
        let lists = lists.map(|(start, noun, entries)| {
            format!(
                "{start} {}:\n{}",
                plural(entries.len(), noun),
                list(entries.into_iter(), style)
            )
        });
        (!self.alike.is_empty()).then(|| lists.collect::<Vec<_>>().join("\n"))
    }
}

/// One entry a line, cut short unless verbose.
pub(super) fn list(entries: impl Iterator<Item = String>, style: Style) -> String {
    let mut lines: Vec<_> = entries.map(|entry| inert(&entry)).collect();
    if !style.verbose && lines.len() > LISTED + 1 {
        let rest = lines.len() - LISTED;
        lines.truncate(LISTED);
        lines.push(format!("and {rest} more (--verbose lists them)"));
    }
    lines.join("\n")
}
