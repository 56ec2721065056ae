//! The plainest value for a place. It heeds `required`, sizes and every constraint on a scalar;
//! junctors and rules on objects and lists are left for [`Search`](super::Search) to repair.

use std::collections::HashSet;

use crdlint_manifest::Segment;
use serde_json::{Map, Value};

use super::cases::Cases;
use super::{Constraint, Kind, Marks, Searcher, Slot, cases};
use crate::json::ANY_KEY;
use crate::{ListType, Schema};

const NAMES_A_STEP: usize = 8;

pub(crate) fn sample(slot: &Slot, searcher: &Searcher) -> Value {
    if !searcher.spend(1) {
        return Value::Null;
    }
    let constraints = slot.constraints();
    let is_listed = constraints.iter().any(|constraint| matches!(constraint, Constraint::Enum(_)));
    match natural_kind(slot) {
        Some(Kind::Object) if !is_listed => Value::Object(object(slot, searcher)),
        Some(Kind::Array) if !is_listed => Value::Array(list(slot, 0, searcher)),
        _ => scalar(slot, &constraints, searcher),
    }
}

/// The plainest value that has `leaf` at `path`. Each step follows the first of `places` that can
/// take it.
pub(crate) fn sample_with(
    places: &[Slot],
    path: &[Segment],
    leaf: Value,
    searcher: &Searcher,
) -> Value {
    let (Some((segment, rest)), Some(slot)) = (path.split_first(), places.first()) else {
        return leaf;
    };
    let children: Vec<Slot> = places.iter().filter_map(|slot| slot.step(segment)).collect();
    let below = sample_with(&children, rest, leaf, searcher);
    let name = match segment {
        Segment::Key(name) => name.as_str(),
        Segment::AnyValue => ANY_KEY,
        Segment::Index(_) | Segment::AnyItem => {
            return [below]
                .into_iter()
                .chain(list(slot, 1, searcher).into_iter().skip(1))
                .collect();
        }
    };
    let mut fields = required_fields(slot, searcher);
    fields.insert(name.to_owned(), below);
    fill(slot, &mut fields, least(slot, Kind::Object), |_| true, searcher);
    Value::Object(fields)
}

/// A typeless schema that lists properties or items is meant for an object or a list.
fn natural_kind(slot: &Slot) -> Option<Kind> {
    let hint = |schema: &&Schema| {
        if schema.properties.is_empty() {
            schema.items.as_ref().map(|_| Kind::Array)
        } else {
            Some(Kind::Object)
        }
    };
    let hinted = slot.conjuncts().iter().find_map(hint);
    hinted.filter(|kind| slot.allows(*kind)).or_else(|| slot.kinds().next())
}

fn scalar(slot: &Slot, constraints: &[Constraint], searcher: &Searcher) -> Value {
    let schemas = slot.conjuncts();
    // The default of a password is a secret.
    let given = schemas
        .iter()
        .map(|schema| schema.keywords())
        .filter(|keywords| keywords.format.as_deref() != Some("password"))
        .flat_map(|keywords| keywords.default.iter().chain(keywords.enumeration.first()).cloned());
    let examples = constraints.iter().filter_map(|constraint| match constraint {
        Constraint::Format(_, format) => Some(format.example().into()),
        _ => None,
    });
    let plain = ["example".into(), 1.into(), true.into(), "1".into(), "1s".into()];
    searcher.spend_on_overhead(slot.cost());
    let accepts = slot.acceptor(&searcher.server);
    let mut guesses = given.chain(examples).chain(plain);
    guesses.find(|guess| accepts(guess)).unwrap_or_else(|| {
        let marks = Marks { typed: true, ..Marks::default() };
        cases(slot, &marks, 1, searcher).values.into_iter().next().unwrap_or_default()
    })
}

fn object(slot: &Slot, searcher: &Searcher) -> Map<String, Value> {
    let mut fields = required_fields(slot, searcher);
    fill(slot, &mut fields, least(slot, Kind::Object), |_| true, searcher);
    fields
}

pub(super) fn required_fields(slot: &Slot, searcher: &Searcher) -> Map<String, Value> {
    let mut fields = Map::new();
    for name in slot.conjuncts().into_iter().flat_map(|schema| &schema.required) {
        if let Some(child) = slot.key(name).filter(|_| !fields.contains_key(name)) {
            fields.insert(name.clone(), sample(&child, searcher));
        }
    }
    fields
}

/// Adds keys that are `free` until the object has `size`, or can hold no more.
pub(super) fn fill(
    slot: &Slot,
    fields: &mut Map<String, Value>,
    size: usize,
    free: impl Fn(&str) -> bool,
    searcher: &Searcher,
) {
    if fields.len() >= size {
        return;
    }
    let invented = if slot.other_key().is_some() { size } else { 0 };
    let named = slot.named_keys();
    searcher.spend_on_overhead(named.len() / NAMES_A_STEP);
    let named = named.into_iter().map(str::to_owned);
    for name in named.chain((1..=invented).map(|number| format!("key-{number}"))) {
        if fields.len() >= size || searcher.ran_out() {
            break;
        }
        if let Some(child) = slot.key(&name).filter(|_| free(&name) && !fields.contains_key(&name))
        {
            fields.insert(name, sample(&child, searcher));
        }
    }
}

fn list(slot: &Slot, at_least: usize, searcher: &Searcher) -> Vec<Value> {
    different(slot, at_least.max(least(slot, Kind::Array)), searcher).values
}

/// The smallest size that the place allows a list or an object.
fn least(slot: &Slot, kind: Kind) -> usize {
    let sizes = slot.conjuncts().into_iter().filter_map(|schema| match kind {
        Kind::Array => schema.keywords().min_items,
        _ => schema.keywords().min_properties,
    });
    sizes.max().and_then(|size| size.try_into().ok()).unwrap_or(0)
}

/// Items for a list, which differ where they can. Fewer than `count` if the list needs them to
/// differ and no more are found; `complete` then says that there are no more.
pub(super) fn different(list: &Slot, count: usize, searcher: &Searcher) -> Cases {
    if count == 0 {
        return Cases::all(Vec::new());
    }
    let schemas = list.conjuncts();
    let keywords = || schemas.iter().map(|schema| schema.keywords());
    let keys: Vec<&str> =
        keywords().flat_map(|own| &own.list_map_keys).map(String::as_str).collect();
    let mut items = variants(&list.item(), &keys, count, searcher);
    if !keywords().any(|own| matches!(own.list_type, Some(ListType::Set | ListType::Map))) {
        let repeated = items
            .values
            .iter()
            .cycle()
            .take(count)
            .take_while(|item| searcher.spend_on_copies(item, 1));
        return Cases::all(repeated.cloned().collect());
    }
    items.complete |= items.values.len() == count;
    items
}

/// Up to `count` different values. Objects differ in one of `keys`, or else in a key of their own.
pub(crate) fn variants(slot: &Slot, keys: &[&str], count: usize, searcher: &Searcher) -> Cases {
    let first = sample(slot, searcher);
    if count == 1 {
        return Cases { values: vec![first], complete: false };
    }
    let Value::Object(fields) = &first else {
        return scalar_variants(slot, first, count, searcher);
    };
    let own = fields.keys().map(String::as_str).chain(slot.named_keys());
    let names: Vec<&str> = if keys.is_empty() { own.collect() } else { keys.to_vec() };
    let mut best = Cases { values: vec![first.clone()], complete: false };
    for name in names {
        let Some(child) = slot.key(name).filter(|_| best.values.len() < count) else { continue };
        let found = variants(&child, &[], count, searcher);
        let with = |value| fields.clone().into_iter().chain([(name.to_owned(), value)]).collect();
        let copies = found.values.len().saturating_sub(1);
        if found.values.len() >= best.values.len() && searcher.spend_on_copies(&first, copies) {
            let values = found.values.into_iter().map(with).collect();
            best = Cases { values, complete: found.complete && keys.len() == 1 };
        }
    }
    best
}

fn scalar_variants(slot: &Slot, first: Value, count: usize, searcher: &Searcher) -> Cases {
    searcher.spend_on_overhead(slot.cost());
    let accepts = slot.acceptor(&searcher.server);
    // With everything marked opaque, the cases are complete only if they are all the values.
    let found = cases(slot, &Marks { opaque: true, ..Marks::default() }, usize::MAX, searcher);
    let tries = if found.complete { 0 } else { count.saturating_mul(4) };
    let numbered =
        (2..tries).take_while(|_| searcher.spend(1)).flat_map(|number| numbered(&first, number));
    let mut seen = HashSet::new();
    let values = [first.clone()]
        .into_iter()
        .chain(numbered)
        .chain(found.values)
        .filter(|value| accepts(value) && seen.insert(value.to_string()));
    Cases { values: values.take(count).collect(), complete: found.complete }
}

/// Values like `first` that have `number` in them.
fn numbered(first: &Value, number: usize) -> Vec<Value> {
    let Some(text) = first.as_str() else {
        let sum = first.as_i64().and_then(|first| first.checked_add_unsigned(number as u64 - 1));
        return sum.map(Value::from).into_iter().collect();
    };
    let digits = number.to_string();
    let letters: String = digits.bytes().map(|digit| char::from(digit - b'0' + b'a')).collect();
    let stem = text.get(..text.len().saturating_sub(digits.len())).unwrap_or(text);
    let texts = [
        format!("{text}{digits}"),
        format!("{text}{letters}"),
        format!("{digits}{text}"),
        format!("{stem}{digits}"),
        format!("{text}{}", letters.to_uppercase()),
    ];
    texts.map(Value::String).into()
}
