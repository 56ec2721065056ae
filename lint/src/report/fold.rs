//! Shows one cause once, however many places it has.

use std::collections::HashMap;

use super::{Style, shown};
use crate::model::Severity;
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
        let keys: Vec<_> = keys.map(|it| (finding.rule, finding.severity(), it)).collect();
        let index = keys.iter().find_map(|key| known.get(key).copied()).unwrap_or(folds.len());
        keys.into_iter().for_each(|key| _ = known.entry(key).or_insert(index));
        match folds.get_mut(index) {
            Some(fold) => fold.alike.push(finding),
            None => folds.push(Fold { first: finding, alike: Vec::new() }),
        }
    }
    folds
}

fn likenesses(finding: &Judged, folding: Folding) -> [Option<Likeness<'_>>; 2] {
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
    /// "the same at 39 more places:", and the first few of them.
    pub fn others(&self, style: Style) -> Option<String> {
        let describe = |other: &&Judged| match &other.path {
            Some(path) => format!("{path} ({})", other.place),
            None => other.place.to_string(),
        };
        let count = plural(self.alike.len(), "more place");
        (!self.alike.is_empty()).then(|| {
            format!("the same at {count}:\n{}", list(self.alike.iter().map(describe), style))
        })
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
