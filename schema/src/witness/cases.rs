//! One value from each class that some marks tell apart, among those that a place may hold.

use std::collections::HashSet;

use crdlint_manifest::Path;
use serde_json::Value;

use super::{
    Constraint, Kind, Marks, Predicate, Searcher, Slot, containers, numbers, sample, strings,
};

/// The most fields that the place's own constraints may bring the marked ones up to.
const MAX_FIELDS: usize = 8;
/// The widest range of whole numbers that is tried in full.
const MAX_RANGE: f64 = 256.0;

#[derive(Debug)]
pub(crate) struct Cases {
    /// The likeliest to be accepted come first.
    pub values: Vec<Value>,
    /// Whether what holds for all of these holds for every value of the place.
    pub complete: bool,
}

impl Cases {
    pub fn all(values: Vec<Value>) -> Self {
        Self { values, complete: true }
    }
}

/// The first `limit` cases. The marked fields of an object multiply, so most callers want few.
pub(crate) fn cases(slot: &Slot, marks: &Marks, limit: usize, searcher: &Searcher) -> Cases {
    cases_where(slot, marks, limit, |_| true, searcher)
}

/// The first `limit` cases that are `wanted`.
pub(crate) fn cases_where(
    slot: &Slot,
    marks: &Marks,
    limit: usize,
    wanted: impl Fn(&Value) -> bool,
    searcher: &Searcher,
) -> Cases {
    if *marks == Marks::default() {
        let null = slot.allows(Kind::Null).then_some(Value::Null);
        return Cases::all(
            [sample(slot, searcher)].into_iter().chain(null).filter(wanted).collect(),
        );
    }
    searcher.spend_on_overhead(slot.cost());
    if searcher.ran_out() {
        return Cases { values: Vec::new(), complete: false };
    }
    let (refined, predicates) = refine(slot, marks, searcher);
    let mut found =
        every_value(slot, marks).map_or_else(|| by_kind(slot, &refined, searcher), Cases::all);
    let (mut accepted, mut doubtful, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for value in found.values {
        let text = value.to_string();
        let cost = Searcher::cost_of(&text);
        if accepted.len() == limit || !searcher.spend(cost) {
            found.complete = false;
            break;
        }
        if !seen.insert(text) || !wanted(&value) {
            continue;
        }
        let normalised = slot.normalise(&value);
        let refuses = |predicates: &[Predicate]| {
            predicates
                .iter()
                .any(|predicate| searcher.spend(cost) && predicate.refuses(&normalised))
        };
        // An inexact judge may refuse this value and accept another of its class.
        if !refuses(&predicates.exact) {
            if refuses(&predicates.inexact) { &mut doubtful } else { &mut accepted }.push(value);
        }
    }
    accepted.append(&mut doubtful);
    let complete = found.complete && accepted.len() <= limit && !searcher.ran_out();
    accepted.truncate(limit);
    Cases { values: accepted, complete }
}

/// The place's own constraints, by whether their verdict on a case holds for its whole class.
#[derive(Default)]
struct Predicates<'a> {
    exact: Vec<Predicate<'a>>,
    inexact: Vec<Predicate<'a>>,
}

/// Adds the marks of the place's own constraints, so that they can rule whole classes out.
fn refine<'a>(slot: &Slot<'a>, marks: &Marks, searcher: &Searcher) -> (Marks, Predicates<'a>) {
    let (mut refined, mut predicates) = (marks.clone(), Predicates::default());
    let fields = marks.fields();
    for constraint in slot.constraints() {
        // The first case of a class is its smallest, so an upper limit needs no mark.
        let is_limit = matches!(constraint, Constraint::AtMost(..))
            || matches!(constraint, Constraint::NewerFormat(format) if !format.is_for_names());
        let own = if is_limit { Marks::default() } else { constraint.marks(slot) };
        let (own_fields, marked) = (own.fields(), refined.fields());
        let overlaps = |a: &Path| fields.iter().any(|b| a.covers(b) || b.covers(a));
        let is_related = own_fields.iter().any(overlaps);
        let is_small =
            own_fields.is_subset(&marked) || own_fields.union(&marked).count() <= MAX_FIELDS;
        let is_marked = refined.have_room_for(&own)
            && (own_fields.is_empty() || (is_related && is_small && own.are_exact()));
        if is_marked && own.are_exact() && !constraint.is_for_updates() {
            predicates.exact.push(constraint.predicate(slot, &searcher.server));
        } else if own_fields.is_empty() || is_related {
            predicates.inexact.push(constraint.predicate(slot, &searcher.server));
        }
        if is_marked {
            refined.refine(own);
        }
    }
    (refined, predicates)
}

/// Every value that the place may hold, where they are few.
fn every_value(slot: &Slot, marks: &Marks) -> Option<Vec<Value>> {
    let constraints = slot.constraints();
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for constraint in constraints {
        match constraint {
            Constraint::Enum(values) => {
                return Some(values.iter().filter(|value| !value.is_null()).cloned().collect());
            }
            Constraint::Minimum { bound, .. } => low = low.max(bound),
            Constraint::Maximum { bound, .. } => high = high.min(bound),
            _ => {}
        }
    }
    let is_small_range =
        marks.opaque && high - low <= MAX_RANGE && slot.kinds().eq([Kind::Integer]);
    is_small_range.then(|| (low as i64..=high as i64).map(Value::from).collect())
}

fn by_kind(slot: &Slot, marks: &Marks, searcher: &Searcher) -> Cases {
    let mut all = Cases::all(Vec::new());
    for kind in slot.kinds() {
        let found = match kind {
            Kind::Null => Cases::all(vec![Value::Null]),
            Kind::Boolean => Cases::all(vec![true.into(), false.into()]),
            Kind::Integer => Cases::all(numbers::integers(marks)),
            Kind::Fraction => Cases::all(numbers::fractions(marks)),
            Kind::String => strings::strings(slot, marks, searcher),
            Kind::Array => containers::lists(slot, marks, searcher),
            Kind::Object => containers::objects(slot, marks, searcher),
        };
        let is_finite = matches!(kind, Kind::Null | Kind::Boolean);
        // Formats bind only strings; whatever else is opaque is so for every kind.
        let is_opaque = marks.opaque && (kind == Kind::String || marks.formats.is_empty());
        all.complete &= found.complete && (is_finite || !is_opaque);
        all.values.extend(found.values);
    }
    all
}
