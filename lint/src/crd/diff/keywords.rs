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
        members("short name", [before, after].map(|names| names.short_names.iter().cloned())),
        members("category", [before, after].map(|names| names.categories.iter().cloned())),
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
            (
                "scale subresource",
                json!(version.scale.as_ref().map(|scale| &scale.spec_replicas_path)),
            ),
        ]
    };
    let both = [old, new];
    let columns = both.map(|side| {
        side.columns.iter().map(|column| format!("{} ({})", column.name, column.json_path))
    });
    let selectable =
        both.map(|side| side.selectable_fields.iter().map(|field| field.json_path.clone()));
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
    if both.iter().all(|side| !side.enumeration.is_empty()) {
        details.extend(members(
            "value",
            both.map(|side| side.enumeration.iter().map(Value::to_string)),
        ));
    } else {
        let whole = |side: &Keywords| {
            vec![("enum", json!(Some(&side.enumeration).filter(|values| !values.is_empty())))]
        };
        details.extend(changed(whole(before), whole(after)));
    }
    let one_line = |rule: &str| format!("`{}`", Vec::from_iter(rule.split_whitespace()).join(" "));
    details.extend(members(
        "rule",
        both.map(|side| side.validations.iter().map(|own| one_line(&own.rule))),
    ));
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
    let own = schema.keywords();
    let least = |count: Option<i64>| json!(count.filter(|count| *count > 0));
    let number = |bound: Option<f64>| {
        bound.and_then(|number| number.to_string().parse().ok()).unwrap_or_default()
    };
    let list_type = match own.list_type {
        Some(ListType::Set) => json!("set"),
        Some(ListType::Map) => json!(BTreeSet::from_iter(&own.list_map_keys)),
        _ => Value::Null,
    };
    let other_keys = match schema.additional_properties {
        Some(Additional::Allowed) => json!("allowed"),
        Some(Additional::Forbidden) => json!("forbidden"),
        _ => Value::Null,
    };
    vec![
        ("type", json!(schema.ty.map(|ty| ty.name()))),
        ("nullable", json!(schema.nullable)),
        ("x-kubernetes-preserve-unknown-fields", json!(schema.preserve_unknown_fields)),
        ("x-kubernetes-embedded-resource", json!(schema.embedded_resource)),
        ("x-kubernetes-int-or-string", json!(schema.int_or_string)),
        ("additionalProperties", other_keys),
        ("format", json!(own.format)),
        // As text, since `false` is a default too.
        ("default", json!(own.default.as_ref().map(Value::to_string))),
        ("minimum", number(own.minimum)),
        ("exclusiveMinimum", json!(own.exclusive_minimum)),
        ("maximum", number(own.maximum)),
        ("exclusiveMaximum", json!(own.exclusive_maximum)),
        ("multipleOf", number(own.multiple_of)),
        ("minLength", least(own.min_length)),
        ("maxLength", json!(own.max_length)),
        ("pattern", json!(own.pattern.as_ref().map(|pattern| format!("`{pattern}`")))),
        ("minItems", least(own.min_items)),
        ("maxItems", json!(own.max_items)),
        ("minProperties", least(own.min_properties)),
        ("maxProperties", json!(own.max_properties)),
        ("merging by", list_type),
        ("atomic", json!(own.map_type == Some(MapType::Atomic))),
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
    let gone = old.difference(&new).map(|member| format!("no more {noun} {member}"));
    gone.chain(new.difference(&old).map(|member| format!("new {noun} {member}"))).collect()
}
