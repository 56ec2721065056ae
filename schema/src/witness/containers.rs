//! The cases of objects and lists, made from the cases of what they hold.

use std::collections::BTreeSet;

use crdlint_manifest::Segment;
use serde_json::{Map, Value};

use super::cases::Cases;
use super::sample::{different, fill, required_fields, sample};
use super::strings::strings;
use super::{Marks, Searcher, Slot, cases};
use crate::json::ANY_KEY;

const MAX_COMBINATIONS: usize = 1024;
/// Only this many cases of an item are paired with each other.
const MAX_PAIRED: usize = 24;
/// Only this many are mixed in longer lists, of up to this size.
const MAX_MIXED: usize = 4;
const MAX_MIXED_SIZE: usize = 8;
/// The largest `maxItems` that is tried without a mark.
const MAX_SUMMED: usize = 64;
/// No witness holds a longer list, or an object with more keys.
const LONGEST: usize = 5_000;

/// Every combination of the marked keys' cases, the smallest first; and objects of the marked
/// sizes.
pub(super) fn objects(slot: &Slot, marks: &Marks, searcher: &Searcher) -> Cases {
    let any_value = marks.below.get(&Segment::AnyValue).map(|marks| (ANY_KEY, marks));
    let mut base = required_fields(slot, searcher);
    let mut complete = true;
    let mut choices = Vec::new();
    for (name, marks) in marks.keys().chain(any_value) {
        let Some(child) = slot.key(name) else { continue };
        let found = cases(&child, marks, MAX_COMBINATIONS, searcher);
        complete &= found.complete;
        // A required key that has a default may be left out.
        let has_default =
            child.pruning().schema().is_some_and(|schema| schema.keywords().default.is_some());
        let may_be_absent = has_default || !base.contains_key(name);
        let values = found.values.into_iter().map(Some);
        choices.push((name, may_be_absent.then_some(None).into_iter().chain(values).collect()));
    }
    base.retain(|name, _| choices.iter().all(|(chosen, _)| chosen != name));
    let (mut objects, all) = combinations(&base, &choices, searcher);
    complete &= all && marks.sizes.iter().all(|size| *size < LONGEST);
    let mut padded = Vec::new();
    for object in &objects {
        for size in sizes_around(marks).into_iter().filter(|size| *size > object.len()) {
            let mut object = object.clone();
            fill(
                slot,
                &mut object,
                size,
                |name| choices.iter().all(|(key, _)| *key != name),
                searcher,
            );
            padded.push(object);
        }
    }
    objects.append(&mut padded);
    if let Some(values) = slot.other_key().filter(|_| marks.opaque) {
        let with_key =
            |key| base.clone().into_iter().chain([(key, sample(&values, searcher))]).collect();
        objects.extend(odd_keys(slot, marks, searcher).map(with_key));
    }
    let literals = marks.literals.iter().filter(|literal| literal.is_object()).cloned();
    Cases { values: objects.into_iter().map(Value::Object).chain(literals).collect(), complete }
}

/// Keys that a rule about the keys of a map is likely to refuse.
fn odd_keys(slot: &Slot, marks: &Marks, searcher: &Searcher) -> impl Iterator<Item = String> {
    let keys = strings(slot, marks, searcher).values.into_iter();
    keys.filter_map(|key| key.as_str().map(str::to_owned)).chain(["Not a name!".to_owned()])
}

/// The objects that take one choice for each key, by how many are not the first; and whether that
/// is all.
fn combinations(
    base: &Map<String, Value>,
    choices: &[(&str, Vec<Option<Value>>)],
    searcher: &Searcher,
) -> (Vec<Map<String, Value>>, bool) {
    let mut picks = vec![vec![0; choices.len()]];
    let mut objects = Vec::new();
    while let Some(pick) = picks.get(objects.len()).cloned() {
        if objects.len() == MAX_COMBINATIONS || !searcher.spend(1) {
            return (objects, false);
        }
        let mut object = base.clone();
        for ((name, values), index) in choices.iter().zip(&pick) {
            object.extend(
                values.get(*index).cloned().flatten().map(|value| ((*name).to_owned(), value)),
            );
        }
        objects.push(object);
        let untouched = pick.iter().rposition(|index| *index > 0).map_or(0, |last| last + 1);
        for (position, (_, values)) in choices.iter().enumerate().skip(untouched) {
            let room = (MAX_COMBINATIONS + 1).saturating_sub(picks.len());
            picks.extend((1..values.len()).take(room).map(|index| {
                let others = pick.iter().enumerate();
                others.map(|(at, &kept)| if at == position { index } else { kept }).collect()
            }));
        }
    }
    (objects, true)
}

/// The empty list, each case of an item alone and in pairs, and lists of the marked sizes.
pub(super) fn lists(slot: &Slot, marks: &Marks, searcher: &Searcher) -> Cases {
    let item_marks = marks.below.get(&Segment::AnyItem);
    let Cases { values: items, mut complete } =
        cases(&slot.item(), item_marks.unwrap_or(&Marks::default()), MAX_COMBINATIONS, searcher);
    let mut sizes = sizes_around(marks);
    if marks.opaque {
        // A sum may pass its bound only in the longest list.
        let limits = slot.conjuncts().into_iter().filter_map(|own| own.keywords().max_items);
        sizes.extend(
            limits.filter_map(|size| usize::try_from(size).ok()).filter(|size| *size <= MAX_SUMMED),
        );
    }
    let mut lists: Vec<Vec<Value>> = items.iter().map(|item| vec![item.clone()]).collect();
    lists.insert(lists.len().min(1), Vec::new());
    if item_marks.is_some() {
        complete &= items.len() <= MAX_PAIRED && marks.pairs_suffice();
        let paired = || items.iter().take(MAX_PAIRED);
        lists.extend(paired().flat_map(|a| paired().map(|b| vec![a.clone(), b.clone()])));
        for &size in sizes.iter().filter(|size| **size > 2 && searcher.spend(**size)) {
            for item in paired().chain(items.iter().skip(MAX_PAIRED).last()) {
                if searcher.affords_copies(item, size) {
                    lists.push(vec![item.clone(); size]);
                } else {
                    complete = false;
                }
            }
        }
    }
    if let Some(&longest) = sizes.last() {
        let items = different(slot, longest, searcher);
        complete &= items.complete;
        lists.extend(sizes.iter().filter_map(|size| items.values.get(..*size)).map(<[_]>::to_vec));
    }
    if marks.opaque || !marks.pairs_suffice() {
        let short = sizes.iter().filter(|size| (3..=MAX_MIXED_SIZE).contains(*size));
        lists.extend(short.flat_map(|&size| with_one_odd(&items, size, searcher)));
    }
    complete &= marks.sizes.iter().all(|size| *size < LONGEST);
    let literals = marks.literals.iter().filter(|literal| literal.is_array()).cloned();
    Cases { values: lists.into_iter().map(Value::Array).chain(literals).collect(), complete }
}

/// Lists of one item, with another in first or last place.
fn with_one_odd(items: &[Value], size: usize, searcher: &Searcher) -> Vec<Vec<Value>> {
    let (mixed, mut lists) = (|| items.iter().take(MAX_MIXED), Vec::new());
    for (usual, odd) in mixed().flat_map(|usual| mixed().map(move |odd| (usual, odd))) {
        if usual != odd && searcher.affords_copies(usual, 2 * size) {
            let with_odd = |at| (0..size).map(move |index| if index == at { odd } else { usual });
            lists.extend([0, size - 1].map(|at| with_odd(at).cloned().collect()));
        }
    }
    lists
}

fn sizes_around(marks: &Marks) -> BTreeSet<usize> {
    let sizes = marks.sizes.iter().filter(|size| **size < LONGEST);
    sizes.flat_map(|&size| [size.saturating_sub(1), size, size + 1]).collect()
}
