//! Checks a value against a schema: every keyword but the CEL rules.
//!
//! The walk follows the value, so a small object pays nothing for a large schema. Each node that it
//! reaches has its constraints compiled by `jsonschema` on first use.

mod constraints;
mod junctors;
mod lists;
mod numbers;

use serde_json::{Map, Value};

pub(crate) use constraints::Compiled;

use crate::format::Format;
use crate::trail::Trail;
use crate::verdict::Verdict;
use crate::{Additional, Schema, Type, ViolationKind, metadata};

/// Validates a value that is already pruned and defaulted. Paths are relative to it.
pub(crate) fn validate(schema: &Schema, value: &Value) -> Verdict {
    verdict_at(schema, value, &Trail::Root)
}

fn verdict_at(schema: &Schema, value: &Value, at: &Trail) -> Verdict {
    let mut verdict = Verdict::default();
    walk(schema, value, at, &mut verdict);
    verdict
}

fn walk(schema: &Schema, value: &Value, at: &Trail, verdict: &mut Verdict) {
    if !has_type(schema, value) {
        return verdict.refuse_type(at, &expected_type(schema), value);
    }
    if let Some(keywords) = &schema.keywords {
        constraints::check(keywords, value, at, verdict);
        if !value.is_null() {
            junctors::check(keywords, value, at, verdict);
        }
    }
    match value {
        Value::Object(fields) => walk_object(schema, fields, at, verdict),
        Value::Array(items) => {
            lists::check(schema.keywords(), items, at, verdict);
            let Some(schema) = &schema.items else { return };
            for (index, item) in items.iter().enumerate() {
                walk(schema, item, &at.index(index), verdict);
            }
        }
        _ => {}
    }
}

fn walk_object(schema: &Schema, fields: &Map<String, Value>, at: &Trail, verdict: &mut Verdict) {
    if schema.embedded_resource {
        metadata::check_embedded(fields, at, verdict);
    }
    for missing in schema.required.iter().filter(|key| !fields.contains_key(*key)) {
        verdict.refuse(&at.key(missing), ViolationKind::Required, "is required");
    }
    for (key, value) in fields {
        if let Some(child) = schema.child(key) {
            walk(child, value, &at.key(key), verdict);
        } else if schema.additional_properties == Some(Additional::Forbidden) {
            verdict.refuse(
                &at.key(key),
                ViolationKind::Forbidden,
                "is not allowed: `additionalProperties` is false",
            );
        }
    }
}

fn has_type(schema: &Schema, value: &Value) -> bool {
    let allows = |ty| {
        if schema.int_or_string {
            matches!(ty, Type::Integer | Type::String)
        } else {
            schema.ty == Some(ty)
        }
    };
    let is_typed = schema.int_or_string || schema.ty.is_some();
    let has_format = schema.keywords().format.as_deref().and_then(Format::named).is_some();
    match value {
        Value::Null => schema.nullable || !is_typed,
        // With an enforced format, the server lets any string or list through, unless it wants a number.
        Value::String(_) | Value::Array(_)
            if has_format && !allows(Type::Integer) && !allows(Type::Number) =>
        {
            true
        }
        _ if !is_typed => !has_format,
        Value::Bool(_) => allows(Type::Boolean),
        Value::Number(number) => {
            allows(Type::Number) || (allows(Type::Integer) && numbers::is_integer(number))
        }
        Value::String(_) => allows(Type::String),
        Value::Array(_) => allows(Type::Array),
        Value::Object(_) => allows(Type::Object),
    }
}

fn expected_type(schema: &Schema) -> String {
    match schema.ty {
        _ if schema.int_or_string => "an integer or a string".to_owned(),
        Some(Type::Unknown) => {
            format!("of type {:?}, which no value is", schema.keywords().unknown_type)
        }
        Some(Type::Array) => "a list".to_owned(),
        Some(ty @ (Type::Object | Type::Integer)) => format!("an {ty}"),
        ty => format!("a {}", ty.unwrap_or(Type::String)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::crd;

    fn messages(schema: Value, value: Value) -> Vec<String> {
        let verdict = validate(crd(schema).versions[0].schema.as_ref().unwrap(), &value);
        verdict
            .violations
            .iter()
            .map(|found| format!("{} {}", found.path, found.message).trim().to_owned())
            .collect()
    }

    #[test]
    fn says_what_is_wrong_and_with_which_value() {
        let map_list =
            json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]});
        let either = json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]});
        for (schema, value, message) in [
            (json!({"type": "string"}), json!(5), "must be a string, not 5"),
            (json!({"required": ["a"]}), json!({}), "a is required"),
            (
                json!({"enum": ["Always", "Never"]}),
                json!("never"),
                r#"must be "Always" or "Never", not "never""#,
            ),
            (
                json!({"enum": [null], "nullable": true}),
                json!(null),
                "must not be null, even though `enum` lists it",
            ),
            (
                json!({"minimum": 1, "exclusiveMinimum": true}),
                json!(1),
                "must be greater than 1, not 1",
            ),
            (json!({"maxLength": 1}), json!("éé"), "must have at most 1 character, not 2"),
            (json!({"minItems": 2}), json!([]), "must have at least 2 items, not 0"),
            (json!({"pattern": "^a"}), json!("b"), r#"must match `^a`, which "b" does not"#),
            (
                json!({"format": "date"}),
                json!("x"),
                r#"must have the format date, as "2024-01-31" does, not "x""#,
            ),
            (
                map_list,
                json!([{"name": "a"}, {"name": "a"}]),
                r#"[1] has the same name as item 0: "a""#,
            ),
            (
                either.clone(),
                json!({}),
                "must match one schema in `oneOf`: a is required; or b is required",
            ),
            (
                either,
                json!({"a": 1, "b": 1}),
                "must match only one schema in `oneOf`, but matches 2",
            ),
        ] {
            assert_eq!(messages(schema, value), [message]);
        }
    }

    #[test]
    fn fractions_in_a_schema_are_cut_off_for_integer_values() {
        assert!(messages(json!({"minimum": 0.5}), json!(0)).is_empty());
        assert_eq!(
            messages(json!({"minimum": 0.5}), json!(0.25)),
            ["must be at least 0.5, not 0.25"]
        );
        assert!(messages(json!({"multipleOf": 0.5}), json!(1.5)).is_empty());
        assert!(messages(json!({"multipleOf": 0.5}), json!(2))[0].contains("no integer"));
    }

    #[test]
    fn a_pattern_too_large_to_compile_is_not_a_violation() {
        let crd =
            crd(json!({"not": {"pattern": format!("{}a{}", "(".repeat(400), ")".repeat(400))}}));
        let verdict = validate(crd.versions[0].schema.as_ref().unwrap(), &json!("a"));
        assert_eq!(verdict.violations, []);
        assert!(verdict.unchecked[0].reason.contains("too large"));
    }
}
