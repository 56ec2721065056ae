//! Uniqueness in lists of type `set` and `map`.

use std::collections::HashMap;
use std::hash::Hash;

use serde_json::Value;

use crate::trail::Trail;
use crate::verdict::Verdict;
use crate::wording::brief;
use crate::{Keywords, ListType, ViolationKind};

pub(crate) fn check(keywords: &Keywords, items: &[Value], at: &Trail, verdict: &mut Verdict) {
    match keywords.list_type {
        Some(ListType::Set) => {
            for (index, first, _) in repeats(items.iter()) {
                let message = format!("repeats item {first}, but the list is a set");
                verdict.refuse(&at.index(index), ViolationKind::Duplicate, message);
            }
        }
        Some(ListType::Map) => {
            let names = &keywords.list_map_keys;
            let keys = items
                .iter()
                .map(|item| names.iter().map(|name| item.get(name)).collect::<Vec<_>>());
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
            }
        }
        _ => {}
    }
}

/// Each key that was seen before, with its index and that of its first appearance.
fn repeats<K: Hash + Eq + Clone>(
    keys: impl Iterator<Item = K>,
) -> impl Iterator<Item = (usize, usize, K)> {
    let mut seen = HashMap::new();
    keys.enumerate().filter_map(move |(index, key)| {
        let first = *seen.entry(key.clone()).or_insert(index);
        (first != index).then_some((index, first, key))
    })
}
