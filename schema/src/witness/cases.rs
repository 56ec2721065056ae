//! One value from each class that some marks tell apart, among those that a place may hold.

use std::collections::HashSet;

use serde_json::Value;

use super::{Budget, Constraint, Kind, Marks, Place, containers, numbers, sample, strings};

/// The most keys that the place's own constraints may bring the cases of an object up to.
const MAX_KEYS: usize = 8;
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

pub(crate) fn cases(place: &Place, marks: &Marks, budget: &Budget) -> Cases {
    if *marks == Marks::default() {
        let null = place.allows(Kind::Null).then_some(Value::Null);
        return Cases::all([sample(place, budget)].into_iter().chain(null).collect());
    }
    let (refined, judges) = refine(place, marks);
    let found =
        every_value(place, marks).map_or_else(|| by_kind(place, &refined, budget), Cases::all);
    let (mut accepted, mut doubtful, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for value in found.values {
        if !seen.insert(value.to_string()) || !budget.spend(1) {
            continue;
        }
        let settled = place.settle(&value);
        let refuses = |exact: bool| {
            let mut judges = judges.iter().filter(|judge| judge.exact == exact);
            judges.any(|judge| judge.constraint.holds(&settled, place) == Some(false))
        };
        // An inexact judge may refuse this value and accept another of its class.
        if !refuses(true) {
            if refuses(false) { &mut doubtful } else { &mut accepted }.push(value);
        }
    }
    accepted.append(&mut doubtful);
    Cases { values: accepted, complete: found.complete && !budget.ran_out() }
}

/// One of the place's own constraints, and whether its verdict on a case holds for the whole class.
struct Judge<'a> {
    constraint: Constraint<'a>,
    exact: bool,
}

/// Adds the marks of the place's own constraints, so that they can rule whole classes out.
fn refine<'a>(place: &Place<'a>, marks: &Marks) -> (Marks, Vec<Judge<'a>>) {
    let (mut refined, mut judges) = (marks.clone(), Vec::new());
    for constraint in place.constraints() {
        // The first case of a class is its smallest, so an upper limit needs no mark.
        let is_limit = matches!(constraint, Constraint::AtMost(..));
        let own = if is_limit { Marks::default() } else { constraint.marks(place) };
        let new_keys = own.below.keys().filter(|key| !refined.below.contains_key(key)).count();
        let is_related = own.below.keys().any(|key| marks.below.contains_key(key));
        let is_small = new_keys == 0 || refined.below.len() + new_keys <= MAX_KEYS;
        let is_marked = own.below.is_empty() || (is_related && is_small && own.are_exact());
        if is_marked || is_related {
            judges.push(Judge { constraint, exact: is_marked && own.are_exact() });
        }
        if is_marked {
            refined.refine(own);
        }
    }
    (refined, judges)
}

/// Every value that the place may hold, where they are few.
fn every_value(place: &Place, marks: &Marks) -> Option<Vec<Value>> {
    let constraints = place.constraints();
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for constraint in constraints {
        match constraint {
            Constraint::Enum(values) => {
                return Some(values.iter().filter(|value| !value.is_null()).cloned().collect());
            }
            Constraint::Minimum(bound, _) => low = low.max(bound),
            Constraint::Maximum(bound, _) => high = high.min(bound),
            _ => {}
        }
    }
    let is_small_range =
        marks.opaque && high - low <= MAX_RANGE && place.kinds().eq([Kind::Integer]);
    is_small_range.then(|| (low as i64..=high as i64).map(Value::from).collect())
}

fn by_kind(place: &Place, marks: &Marks, budget: &Budget) -> Cases {
    let mut all = Cases::all(Vec::new());
    for kind in place.kinds() {
        let found = match kind {
            Kind::Null => Cases::all(vec![Value::Null]),
            Kind::Boolean => Cases::all(vec![true.into(), false.into()]),
            Kind::Integer => Cases::all(numbers::integers(marks)),
            Kind::Fraction => Cases::all(numbers::fractions(marks)),
            Kind::String => strings::strings(place, marks, budget),
            Kind::Array => containers::lists(place, marks, budget),
            Kind::Object => containers::objects(place, marks, budget),
        };
        let is_finite = matches!(kind, Kind::Null | Kind::Boolean);
        // Formats bind only strings; whatever else is opaque is so for every kind.
        let is_opaque = marks.opaque && (kind == Kind::String || marks.formats.is_empty());
        all.complete &= found.complete && (is_finite || !is_opaque);
        all.values.extend(found.values);
    }
    all
}
