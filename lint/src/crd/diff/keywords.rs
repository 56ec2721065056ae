//! Words the differences between two settings. Spellings that mean the same are the same.

use std::collections::BTreeSet;

use crdlint_schema::{Additional, Crd, Keywords, ListType, MapType, Schema, Version};
use serde_json::{Value, json};

/// Null and `false` are "not set".
type Settings = Vec<(&'static str, Value)>;

pub(super) fn of_crds(old: &Crd, new: &Crd) -> Vec<String> {
    let settings = |crd: &Crd| {
        vec![
            ("API", json!(format!("{:?}", crd.api).to_lowercase())),
            ("scope", json!(crd.scope)),
            ("kind", json!(crd.names.kind)),
            ("preserveUnknownFields", json!(crd.preserve_unknown_fields)),
            ("conversion webhook", json!(crd.converts_by_webhook())),
        ]
    };
    let [before, after] = [old, new].map(|crd| &crd.names);
    [
        changed(settings(old), settings(new)),
        members("short name", [before, after].map(|it| it.short_names.iter().cloned())),
        members("category", [before, after].map(|it| it.categories.iter().cloned())),
    ]
    .concat()
}

pub(super) fn of_versions(old: &Version, new: &Version) -> Vec<String> {
    let settings = |version: &Version| {
        vec![
            ("served", json!(version.served)),
            ("storage", json!(version.storage)),
            ("deprecated", json!(version.deprecated)),
            ("status subresource", json!(version.status_subresource)),
            ("scale subresource", json!(version.scale.as_ref().map(|it| &it.spec_replicas_path))),
        ]
    };
    let both = [old, new];
    let columns =
        both.map(|it| it.columns.iter().map(|it| format!("{} ({})", it.name, it.json_path)));
    let selectable = both.map(|it| it.selectable_fields.iter().map(|it| it.json_path.clone()));
    [
        changed(settings(old), settings(new)),
        members("column", columns),
        members("selectable field", selectable),
    ]
    .concat()
}

/// Of the nodes themselves, and not of their fields or items.
pub(super) fn of_schemas(old: &Schema, new: &Schema) -> Vec<String> {
    let both @ [before, after] = [old, new].map(Schema::keywords);
    let mut details = changed(settings(old), settings(new));
    if both.iter().all(|it| !it.enumeration.is_empty()) {
        details
            .extend(members("value", both.map(|it| it.enumeration.iter().map(Value::to_string))));
    } else {
        let whole = |it: &Keywords| {
            vec![("enum", json!(Some(&it.enumeration).filter(|it| !it.is_empty())))]
        };
        details.extend(changed(whole(before), whole(after)));
    }
    let one_line = |rule: &str| format!("`{}`", Vec::from_iter(rule.split_whitespace()).join(" "));
    details
        .extend(members("rule", both.map(|it| it.validations.iter().map(|it| one_line(&it.rule)))));
    let junctors = [
        ("allOf", before.all_of == after.all_of),
        ("anyOf", before.any_of == after.any_of || old.int_or_string && new.int_or_string),
        ("oneOf", before.one_of == after.one_of),
        ("not", before.not == after.not),
    ];
    let differing = junctors.iter().filter(|(_, is_same)| !is_same);
    details.extend(differing.map(|(name, _)| format!("{name} differs")));
    details
}

fn settings(schema: &Schema) -> Settings {
    let it = schema.keywords();
    let least = |count: Option<i64>| json!(count.filter(|count| *count > 0));
    let number =
        |it: Option<f64>| it.and_then(|it| it.to_string().parse().ok()).unwrap_or_default();
    let list_type = match it.list_type {
        Some(ListType::Set) => json!("set"),
        Some(ListType::Map) => json!(BTreeSet::from_iter(&it.list_map_keys)),
        _ => Value::Null,
    };
    let other_keys = match schema.additional_properties {
        Some(Additional::Allowed) => json!("allowed"),
        Some(Additional::Forbidden) => json!("forbidden"),
        _ => Value::Null,
    };
    vec![
        ("type", json!(schema.ty.map(|it| it.name()))),
        ("nullable", json!(schema.nullable)),
        ("x-kubernetes-preserve-unknown-fields", json!(schema.preserve_unknown_fields)),
        ("x-kubernetes-embedded-resource", json!(schema.embedded_resource)),
        ("x-kubernetes-int-or-string", json!(schema.int_or_string)),
        ("additionalProperties", other_keys),
        ("format", json!(it.format)),
        // As text, since `false` is a default too.
        ("default", json!(it.default.as_ref().map(Value::to_string))),
        ("minimum", number(it.minimum)),
        ("exclusiveMinimum", json!(it.exclusive_minimum)),
        ("maximum", number(it.maximum)),
        ("exclusiveMaximum", json!(it.exclusive_maximum)),
        ("multipleOf", number(it.multiple_of)),
        ("minLength", least(it.min_length)),
        ("maxLength", json!(it.max_length)),
        ("pattern", json!(it.pattern.as_ref().map(|it| format!("`{it}`")))),
        ("minItems", least(it.min_items)),
        ("maxItems", json!(it.max_items)),
        ("minProperties", least(it.min_properties)),
        ("maxProperties", json!(it.max_properties)),
        ("merging by", list_type),
        ("atomic", json!(it.map_type == Some(MapType::Atomic))),
    ]
}

fn changed(old: Settings, new: Settings) -> Vec<String> {
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let word = |((name, old), (_, new)): ((&str, Value), (&str, Value))| match (&old, &new) {
        _ if old == new => None,
        (_, Value::Bool(is_on)) => Some(format!("{name} {}", if *is_on { "on" } else { "off" })),
        (Value::Null, new) => Some(format!("new {name} {}", shown(new))),
        (old, Value::Null) => Some(format!("no more {name} {}", shown(old))),
        (old, new) => Some(format!("{name} {} → {}", shown(old), shown(new))),
    };
    old.into_iter().zip(new).filter_map(word).collect()
}

fn members(noun: &str, both: [impl Iterator<Item = String>; 2]) -> Vec<String> {
    let [old, new] = both.map(BTreeSet::from_iter);
    let gone = old.difference(&new).map(|it| format!("no more {noun} {it}"));
    gone.chain(new.difference(&old).map(|it| format!("new {noun} {it}"))).collect()
}
