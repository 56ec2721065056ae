//! Where a rendered template may differ from the blanked one, as places in its documents.

use std::ops::Range;

use crdlint_manifest::{Node, Path};

use super::actions::Action;
use crate::model::{Cause, Document, Hides, Unchecked};

pub(super) struct Gap {
    pub action: Range<usize>,
    /// Where it has its effect, in the blanked text.
    pub offset: usize,
    /// It lies within the entries whose keys are left of this column.
    pub column: usize,
    pub effect: Effect,
    /// The rendered text has it right.
    pub is_known: bool,
}

pub(super) enum Effect {
    /// It prints a value, or a part of one.
    Value,
    /// It prints whole lines.
    Lines,
    /// It decides whether an entry is there: the one with this key, or else the one that it is in.
    Entry(Option<String>),
}

impl Gap {
    pub fn new(action: &Action<'_>, column: usize, effect: Effect, is_known: bool) -> Self {
        Self { action: action.span.clone(), offset: action.span.start, column, effect, is_known }
    }

    /// Whether `document` may have more or fewer entries than it shows, outside its metadata.
    pub fn reshapes(&self, document: &Document) -> bool {
        let top = document.written().pairs().rfind(|(key, _)| key.span().start <= self.offset);
        !matches!(self.effect, Effect::Value)
            && top.and_then(|(key, _)| key.as_str()) != Some("metadata")
    }

    pub fn doubt(&self, document: &Document, reason: &str) -> Option<Unchecked> {
        let mut at = Some(self).filter(|gap| !gap.is_known)?.path(document);
        if let Effect::Entry(Some(key)) = &self.effect {
            at.push(key.as_str());
        }
        let (cause, hides) = match self.effect {
            Effect::Value => (Cause::Unfollowed, Hides::Values),
            Effect::Lines => (Cause::Unfollowed, Hides::Additions),
            Effect::Entry(_) => (Cause::Undecided, Hides::Values),
        };
        let place = document.source.place(self.action.clone());
        Some(Unchecked { at, ..Unchecked::new(place, cause, hides, reason) })
    }

    /// Down the latest entries that start before it.
    fn path(&self, document: &Document) -> Path {
        let is_before = |node: Node<'_>| node.span().start <= self.offset;
        let column = |node: Node<'_>| document.place_of(node).position().column - 1;
        let (mut path, mut node) = (Path::root(), document.written());
        loop {
            let entry = node.pairs().rfind(|&(key, _)| is_before(key));
            let item = node.items().enumerate().rfind(|&(_, item)| is_before(item));
            node = match (entry, item) {
                (Some((key, value)), _) if column(key) < self.column => {
                    path.push(key.as_str().unwrap_or_default());
                    value
                }
                (_, Some((index, item))) if column(item) <= self.column => {
                    path.push(index);
                    item
                }
                _ => return path,
            };
        }
    }
}

/// Those of `gaps` from the start of `document` to the next of `separators`.
pub(super) fn within<'a>(gaps: &'a [Gap], document: &Document, separators: &[usize]) -> &'a [Gap] {
    let span = document.written().span();
    let end = separators.get(separators.partition_point(|&start| start < span.end));
    let after = &gaps[gaps.partition_point(|gap| gap.offset < span.start)..];
    &after[..after.partition_point(|gap| end.is_none_or(|&end| gap.offset < end))]
}
