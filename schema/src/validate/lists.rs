//! Uniqueness in lists of type `set` and `map`.

use std::collections::HashMap;
use std::hash::Hash;

use serde_json::Value;

use crate::lazy_path::LazyPath;
use crate::verdict::Verdict;
use crate::wording::brief;
use crate::{Keywords, ListType, Unknowns, ViolationKind};

/// An item is left out if what identifies it is unknown.
pub(crate) fn check(
    keywords: &Keywords,
    items: &[Value],
    unknowns: &Unknowns,
    at: &LazyPath,
    verdict: &mut Verdict,
) {
    let items = items.iter().enumerate();
    match keywords.list_type {
        Some(ListType::Set) => {
            let known = items.filter(|&(index, _)| unknowns.item(index).is_empty());
            for (index, first, item) in repeats(known) {
                let message = format!("repeats item {first}, but the list is a set");
                verdict.refuse(&at.index(index), ViolationKind::Duplicate, message);
                verdict.in_words(|_| format!("Duplicate value: {item}"));
            }
        }
        Some(ListType::Map) => {
            let names = &keywords.list_map_keys;
            let is_known = |index| names.iter().all(|it| unknowns.item(index).field(it).is_empty());
            let keys = items.filter(|&(index, _)| is_known(index)).map(|(index, item)| {
                (index, names.iter().map(|name| item.get(name)).collect::<Vec<_>>())
            });
            for (index, first, key) in repeats(keys) {
                let values: Vec<_> = key
                    .iter()
                    .map(|value| value.map_or_else(|| "none".to_owned(), brief))
                    .collect();
                let message = format!(
                    "has the same {} as item {first}: {}",
                    names.join(" and "),
                    values.join(", ")
                );
                verdict.refuse(&at.index(index), ViolationKind::Duplicate, message);
                let fields =
                    names.iter().zip(key).filter_map(|(name, it)| Some((name, it?.clone())));
                let mut fields: Value = fields.collect();
                fields.sort_all_objects();
                verdict.in_words(|_| format!("Duplicate value: {fields}"));
            }
        }
        _ => {}
    }
}

/// Each key that was seen before, with its index and that of its first appearance.
fn repeats<K: Hash + Eq + Clone>(
    keys: impl Iterator<Item = (usize, K)>,
) -> impl Iterator<Item = (usize, usize, K)> {
    let mut seen = HashMap::new();
    keys.filter_map(move |(index, key)| {
        let first = *seen.entry(key.clone()).or_insert(index);
        (first != index).then_some((index, first, key))
    })
}
