//! `x-kubernetes-list-type`, its map keys, and `x-kubernetes-map-type`.

use std::collections::HashSet;

use super::{Problem, Problems, did_you_mean};
use crate::lazy_path::LazyPath;
use crate::{ListType, MapType, Schema, Type};

const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

pub(super) fn check(schema: &Schema, at: &LazyPath, problems: &mut Problems) {
    let keywords = schema.keywords();
    match keywords.map_type {
        Some(MapType::Unknown) => {
            problems.add(&at.key(MAP_TYPE), format!("`{MAP_TYPE}` must be atomic or granular"))
        }
        Some(_) if schema.ty != Some(Type::Object) => {
            problems.add(&at.key(MAP_TYPE), format!("`{MAP_TYPE}` needs `type: object`"))
        }
        _ => {}
    }
    if !keywords.list_map_keys.is_empty() && keywords.list_type != Some(ListType::Map) {
        problems.add(&at.key(MAP_KEYS), format!("`{MAP_KEYS}` needs `{LIST_TYPE}: map`"));
    }
    let Some(list_type) = keywords.list_type else { return };
    match (list_type, &schema.items) {
        (ListType::Unknown, _) => {
            problems.add(&at.key(LIST_TYPE), format!("`{LIST_TYPE}` must be atomic, set or map"))
        }
        _ if schema.ty != Some(Type::Array) => {
            problems.add(&at.key(LIST_TYPE), format!("`{LIST_TYPE}` needs `type: array`"))
        }
        // A list without `items` is not structural, and is refused for that.
        (ListType::Atomic, _) | (_, None) => {}
        (_, Some(items)) if items.nullable => {
            problems.add(
                &at.key("items").key("nullable"),
                "the items of a set or a map list cannot be `nullable`",
            );
        }
        (ListType::Set, Some(items)) => check_set(items, &at.key("items"), problems),
        (ListType::Map, Some(items)) => check_map(&keywords.list_map_keys, items, at, problems),
    }
}

fn check_set(items: &Schema, at: &LazyPath, problems: &mut Problems) {
    let keywords = items.keywords();
    let key = match items.ty {
        Some(Type::Object) if keywords.map_type != Some(MapType::Atomic) => MAP_TYPE,
        Some(Type::Array) if keywords.list_type.is_some_and(|ty| ty != ListType::Atomic) => {
            LIST_TYPE
        }
        _ => return,
    };
    problems.add_with_help(
        &at.key(key),
        "the items of a set must be atomic",
        format!("set `{key}: atomic` on them"),
    );
}

fn check_map(keys: &[String], items: &Schema, at: &LazyPath, problems: &mut Problems) {
    if keys.is_empty() {
        problems.add(&at.key(MAP_KEYS), format!("`{LIST_TYPE}: map` needs `{MAP_KEYS}`"));
    }
    if items.ty != Some(Type::Object) {
        return problems
            .add(&at.key("items").key("type"), "the items of a map list must have `type: object`");
    }
    let mut seen = HashSet::new();
    for (index, name) in keys.iter().enumerate() {
        let (fault, help) = match items.properties.get(name) {
            _ if !seen.insert(name) => ("is listed twice", None),
            None => {
                ("is not a property of the items", did_you_mean(name, items.properties.names()))
            }
            Some(key) if matches!(key.ty, Some(Type::Object | Type::Array)) => {
                ("must be a scalar", None)
            }
            Some(key) if key.nullable => ("cannot be `nullable`", None),
            Some(key) if key.keywords().default.is_none() && !items.requires(name) => (
                "may be absent",
                Some("add it to the items' `required`, or give it a `default`".to_owned()),
            ),
            Some(_) => continue,
        };
        let path = at.key(MAP_KEYS).index(index).path();
        problems.0.push(Problem {
            path,
            message: format!("the list's key `{name}` {fault}"),
            help,
        });
    }
}
