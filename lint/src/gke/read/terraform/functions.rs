//! The Terraform functions that build lists of scopes, names and pools. Any other gives an unknown.

use std::collections::HashSet;

use crate::gke::read::evaluation::{Data, Entries, Limits, NODE_SIZE, Value};
use crate::model::Place;

/// A lookup that finds nothing is one step, so its search for a key that is not known is short.
const MOST_KEYS_SEARCHED: usize = 64;

/// `None` if the result is not known.
pub(super) fn call(
    name: &str,
    arguments: &[Value],
    place: &Place,
    limits: &mut Limits,
) -> Option<Value> {
    if name == "can" {
        let value = arguments.first().filter(|value| !value.is_unknown())?;
        return Some(Data::Bool(!value.is_undefined()).at(place));
    }
    if let Some(failed) = arguments.iter().find(|argument| argument.is_undefined()) {
        return Some(failed.clone());
    }
    if let Some(chosen) = select(name, arguments, place) {
        return Some(chosen);
    }
    let size = arguments.iter().map(|argument| argument.size).sum();
    limits.spend(size, place).then_some(())?;
    let data = collection(name, arguments, place, limits)
        .or_else(|| text(name, arguments, place, limits))?;
    Some(data.at(place))
}

/// `collection[key]`.
pub(super) fn index(collection: &Value, key: &Value) -> Option<Value> {
    let found = match &collection.data {
        Data::Unknown(_) => return None,
        Data::List(items) => {
            key.as_number().filter(|&at| at >= 0.0).and_then(|at| items.get(at as usize))
        }
        _ => key.spelt().and_then(|key| collection.get(&key)),
    };
    let has_unknown_key =
        || collection.entries().take(MOST_KEYS_SEARCHED).any(|(key, _)| key.has_hole());
    match found {
        Some(found) => Some(found.clone()),
        None if key.is_unknown() || has_unknown_key() => None,
        None => Some(Data::Undefined.at(&collection.place)),
    }
}

/// Whether a value is neither null nor empty text.
pub(super) fn is_something(value: &Value) -> Option<bool> {
    match &value.data {
        // An unknown is, if some text stands beside its hole.
        Data::Unknown(text) => (!text.is_hole()).then_some(true),
        Data::Text(text) => Some(!text.is_empty()),
        _ => Some(!value.is_null()),
    }
}

/// The functions that hand back a value that they were given, at no cost.
fn select(name: &str, arguments: &[Value], place: &Place) -> Option<Value> {
    match (name, arguments) {
        ("lookup", [map, key, default @ ..]) => {
            let found = index(map, key)?;
            Some(default.first().filter(|_| found.is_undefined()).cloned().unwrap_or(found))
        }
        ("element", [list, at]) => {
            let at = (at.as_number()? as usize).checked_rem(list.items().len())?;
            list.items().get(at).cloned()
        }
        ("one", [list]) => {
            Some(as_list(list)?.first().cloned().unwrap_or_else(|| Data::Null.at(place)))
        }
        ("coalesce", _) => {
            let first = arguments.iter().find(|value| is_something(value) != Some(false))?;
            is_something(first).map(|_| first.clone())
        }
        ("coalescelist", _) => arguments
            .iter()
            .find(|list| as_list(list).is_none_or(|items| !items.is_empty()))
            .cloned(),
        ("tolist" | "tomap" | "tostring" | "sensitive" | "nonsensitive", [value]) => {
            Some(value.clone())
        }
        ("length", [value]) => {
            let length = as_list(value).map(<[_]>::len).or(value.as_map().map(Entries::len));
            let length = length.or_else(|| Some(value.as_str()?.chars().count()))?;
            Some(Data::Number(length as f64).at(place))
        }
        _ => None,
    }
}

fn as_list(value: &Value) -> Option<&[Value]> {
    matches!(value.data, Data::List(_)).then(|| value.items())
}

fn concatenated(lists: &[Value]) -> Option<Vec<Value>> {
    Some(lists.iter().map(as_list).collect::<Option<Vec<_>>>()?.concat())
}

fn collection(name: &str, arguments: &[Value], place: &Place, limits: &mut Limits) -> Option<Data> {
    Some(match (name, arguments) {
        ("list", _) => Data::list(arguments.to_vec()),
        ("concat", _) => Data::list(concatenated(arguments)?),
        ("distinct" | "toset" | "setunion", _) => Data::distinct(concatenated(arguments)?),
        ("flatten", [list]) => {
            as_list(list).map(|_| Data::list(list.flattened().into_iter().cloned()))?
        }
        ("compact", [list]) => Data::list(
            as_list(list)?.iter().filter(|item| is_something(item) != Some(false)).cloned(),
        ),
        ("sort", [list]) => {
            let mut items = as_list(list)?.to_vec();
            items.sort_by_cached_key(Value::spelt);
            Data::list(items)
        }
        ("setsubtract", [from, taken]) if from.is_fully_known && taken.is_fully_known => {
            let taken: HashSet<_> = as_list(taken)?.iter().map(Value::spelt).collect();
            Data::list(as_list(from)?.iter().filter(|item| !taken.contains(&item.spelt())).cloned())
        }
        ("setproduct", [left, right]) => {
            limits.spend(left.size.saturating_mul(right.size) / NODE_SIZE, place).then_some(())?;
            let (left, right) = (as_list(left)?, as_list(right)?);
            let pair = |a: &Value, b: &Value| Data::list([a.clone(), b.clone()]).at(place);
            Data::list(left.iter().flat_map(|a| right.iter().map(move |b| pair(a, b))))
        }
        ("slice", [list, from, to]) => Data::list(
            list.items().get(from.as_number()? as usize..to.as_number()? as usize)?.to_vec(),
        ),
        ("contains", [list, wanted]) => Data::Bool(list.has_item(wanted)?),
        ("merge", _) => {
            let maps = arguments.iter().filter(|map| !map.is_null()).map(Value::as_map);
            let maps: Vec<_> = maps.collect::<Option<_>>()?;
            Data::map(maps.into_iter().flat_map(Entries::clone))
        }
        ("keys", [map]) => {
            Data::list(map.as_map()?.keys().map(|key| Data::text(key.clone()).at(place)))
        }
        ("values", [map]) => Data::list(map.as_map()?.values().cloned()),
        ("zipmap", [keys, values]) => {
            let keys: Vec<_> = as_list(keys)?.iter().map(Value::spelt).collect::<Option<_>>()?;
            Data::map(keys.into_iter().zip(as_list(values)?.iter().cloned()))
        }
        ("tobool", [value]) => Data::Bool(value.as_bool()?),
        ("tonumber", [value]) => Data::Number(value.as_number()?),
        ("min", [a, b]) => Data::Number(a.as_number()?.min(b.as_number()?)),
        ("max", [a, b]) => Data::Number(a.as_number()?.max(b.as_number()?)),
        _ => return None,
    })
}

fn text(name: &str, arguments: &[Value], place: &Place, limits: &mut Limits) -> Option<Data> {
    let first = arguments.first()?;
    Some(match (name, &arguments[1..]) {
        ("format", values) => Data::text(first.formatted(values)?),
        ("formatlist", values) => {
            let length = values.iter().filter_map(as_list).map(<[_]>::len).min()?;
            let row_size =
                arguments.iter().filter(|value| value.depth == 0).map(|value| value.size);
            limits.spend(length.saturating_mul(row_size.sum()), place).then_some(())?;
            let row = |at: usize| {
                let row: Vec<_> = values
                    .iter()
                    .map(|value| value.items().get(at).unwrap_or(value).clone())
                    .collect();
                let listed = values.iter().find_map(|value| value.items().get(at))?;
                Some(Data::text(first.formatted(&row)?).at(&listed.place))
            };
            Data::list((0..length).map(row).collect::<Option<Vec<_>>>()?)
        }
        ("join", [list]) => list.joined(first.as_str()?, limits)?,
        ("split", [text]) => text.split(first.as_str()?, limits)?,
        ("replace", [from, to]) if !from.as_str()?.starts_with('/') => {
            first.replaced(from, to, limits)?
        }
        ("lower", []) => Data::text(first.as_str()?.to_lowercase()),
        ("upper", []) => Data::text(first.as_str()?.to_uppercase()),
        ("trimspace", []) => Data::text(first.as_str()?.trim()),
        ("chomp", []) => Data::text(first.as_str()?.trim_end_matches(['\r', '\n'])),
        ("trimprefix", [prefix]) => {
            Data::text(first.as_str()?.strip_prefix(prefix.as_str()?).or(first.as_str())?)
        }
        ("trimsuffix", [suffix]) => {
            Data::text(first.as_str()?.strip_suffix(suffix.as_str()?).or(first.as_str())?)
        }
        ("startswith", [prefix]) => Data::Bool(first.as_str()?.starts_with(prefix.as_str()?)),
        ("endswith", [suffix]) => Data::Bool(first.as_str()?.ends_with(suffix.as_str()?)),
        _ => return None,
    })
}
