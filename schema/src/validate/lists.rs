//! Uniqueness in lists of type `set` and `map`.

use std::collections::HashMap;
use std::hash::Hash;

use crdlint_manifest::Path;
use serde_json::Value;

use crate::checks::Checks;
use crate::field_error::{FieldError, Kind, Pass};
use crate::lazy_path::LazyPath;
use crate::wording::brief;
use crate::{Keywords, ListType, Unknowns, ViolationKind};

/// An item is left out if what identifies it is unknown.
pub(crate) fn check(
    keywords: &Keywords,
    items: &[Value],
    unknowns: &Unknowns,
    at: &LazyPath,
    checks: &mut Checks,
) {
    let items = items.iter().enumerate();
    // The server reports only the first repeat of each item.
    let words = |path: &Path, value: Value, is_first: bool| {
        let error = FieldError::new(Pass::Repeats, path, Kind::Duplicate).showing(value);
        is_first.then(|| error.by(at.path(), "x-kubernetes-list-type", None))
    };
    match keywords.list_type {
        Some(ListType::Set) => {
            let known = items.filter(|&(index, _)| unknowns.item(index).is_empty());
            for (index, first, item, is_first) in repeats(known) {
                let message = format!("repeats item {first}, but the list is a set");
                checks
                    .refuse(&at.index(index), ViolationKind::Duplicate, message)
                    .in_words(|path| words(path, item.clone(), is_first));
            }
        }
        Some(ListType::Map) => {
            let names = &keywords.list_map_keys;
            let stray = items.clone().find(|(_, item)| !item.is_object() && !item.is_null());
            if let Some((index, item)) =
                stray.filter(|(index, _)| !unknowns.item(*index).is_value())
            {
                let detail = "must be an object for an array of list-type map";
                checks.refuse_type(&at.index(index), "an object", item).in_words(|path| {
                    [FieldError::invalid(Pass::Repeats, path, item.clone(), detail)]
                });
                return;
            }
            let is_known =
                |index| names.iter().all(|name| unknowns.item(index).field(name).is_empty());
            let keys = items.filter(|&(index, _)| is_known(index)).map(|(index, item)| {
                (index, names.iter().map(|name| item.get(name)).collect::<Vec<_>>())
            });
            for (index, first, key, is_first) in repeats(keys) {
                let values: Vec<_> = key
                    .iter()
                    .map(|value| value.map_or_else(|| "none".to_owned(), brief))
                    .collect();
                let message = format!(
                    "has the same {} as item {first}: {}",
                    names.join(" and "),
                    values.join(", ")
                );
                let fields =
                    names.iter().zip(key).filter_map(|(name, value)| Some((name, value?.clone())));
                checks
                    .refuse(&at.index(index), ViolationKind::Duplicate, message)
                    .in_words(|path| words(path, fields.collect(), is_first));
            }
        }
        _ => {}
    }
}

/// Each key that was seen before, with its index, that of its first appearance, and whether this
/// is its first repeat.
fn repeats<K: Hash + Eq + Clone>(
    keys: impl Iterator<Item = (usize, K)>,
) -> impl Iterator<Item = (usize, usize, K, bool)> {
    let mut seen = HashMap::new();
    keys.filter_map(move |(index, key)| {
        let (first, count) = seen.entry(key.clone()).or_insert((index, 0));
        *count += 1;
        (*count > 1).then_some((index, *first, key, *count == 2))
    })
}
