//! Checks a value against a schema: every keyword but the CEL rules.
//!
//! The walk follows the value, so a small object pays nothing for a large schema. Each node that it
//! reaches has its constraints compiled by `jsonschema` on first use.

mod constraints;
mod junctors;
pub(crate) mod lists;
pub(crate) mod numbers;

use serde_json::{Map, Value};

use crate::format::Format;
use crate::lazy_path::LazyPath;
use crate::verdict::Verdict;
use crate::{Additional, ApiServer, Schema, Type, Unknowns, ViolationKind, metadata, names};

/// Validates a value that is already pruned and defaulted. Paths are relative to it. A placeholder
/// is taken as written, except where a junctor depends on it.
pub(crate) fn validate(
    server: &ApiServer,
    schema: &Schema,
    value: &Value,
    unknowns: &Unknowns,
) -> Verdict {
    Validator { server, subject: Subject::Object, unknowns, is_in_branch: false }.run(schema, value)
}

/// Validates a schema's `default`, as the server does when it accepts the CRD.
pub(crate) fn validate_default(server: &ApiServer, schema: &Schema, default: &Value) -> Verdict {
    let unknowns = Unknowns::none();
    Validator { server, subject: Subject::Default, unknowns, is_in_branch: false }
        .run(schema, default)
}

/// The type that a schema asks of an object's value, with its article: "a string".
pub(crate) fn expected_type(schema: &Schema) -> String {
    Subject::Object.expected_type(schema)
}

/// What a value is part of.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Object,
    /// For a default, the server overlooks int-or-string and repeats in lists, and ignores no
    /// format.
    Default,
}

#[derive(Clone, Copy)]
struct Validator<'a> {
    server: &'a ApiServer,
    subject: Subject,
    /// Of the value at hand.
    unknowns: &'a Unknowns,
    /// Within `anyOf`, `oneOf` or `not`, where a check that passes matters as one that fails does.
    is_in_branch: bool,
}

impl Validator<'_> {
    fn run(self, schema: &Schema, value: &Value) -> Verdict {
        let mut verdict = Verdict::default();
        self.walk(schema, value, &LazyPath::Root, &mut verdict);
        verdict
    }

    fn walk(self, schema: &Schema, value: &Value, at: &LazyPath, verdict: &mut Verdict) {
        if self.is_in_branch && self.unknowns.is_value() && *schema != Schema::default() {
            return verdict.skip(at, junctors::UNDECIDED);
        }
        if !self.subject.has_type(schema, value) {
            return verdict.refuse_type(at, &self.subject.expected_type(schema), value);
        }
        if let Some(keywords) = &schema.keywords {
            constraints::check(keywords, value, at, verdict);
            constraints::check_pattern(&self.server.patterns, keywords, value, at, verdict);
            if !value.is_null() {
                junctors::check(self, keywords, value, at, verdict);
            }
        }
        match value {
            Value::Object(fields) => self.walk_object(schema, fields, at, verdict),
            Value::Array(items) => self.walk_list(schema, items, at, verdict),
            Value::String(text) if self.subject == Subject::Default => {
                check_name_format(schema, text, at, verdict)
            }
            _ => {}
        }
    }

    fn walk_list(self, schema: &Schema, items: &[Value], at: &LazyPath, verdict: &mut Verdict) {
        if self.subject == Subject::Object {
            lists::check(schema.keywords(), items, self.unknowns, at, verdict);
        }
        let Some(schema) = &schema.items else { return };
        for (index, item) in items.iter().enumerate() {
            let below = Self { unknowns: self.unknowns.item(index), ..self };
            below.walk(schema, item, &at.index(index), verdict);
        }
    }

    fn walk_object(
        self,
        schema: &Schema,
        fields: &Map<String, Value>,
        at: &LazyPath,
        verdict: &mut Verdict,
    ) {
        if schema.embedded_resource {
            metadata::check_embedded(fields, at, verdict);
        }
        for missing in schema.required.iter().filter(|key| !fields.contains_key(*key)) {
            verdict.refuse(&at.key(missing), ViolationKind::Required, "is required");
        }
        for (key, value) in fields {
            if let Some(child) = schema.child(key) {
                let below = Self { unknowns: self.unknowns.field(key), ..self };
                below.walk(child, value, &at.key(key), verdict);
            } else if schema.additional_properties == Some(Additional::Forbidden) {
                verdict.refuse(
                    &at.key(key),
                    ViolationKind::Forbidden,
                    "is not allowed: `additionalProperties` is false",
                );
            }
        }
    }
}

impl Subject {
    fn types(self, schema: &Schema) -> &[Type] {
        if schema.int_or_string && self == Self::Object {
            &[Type::Integer, Type::String]
        } else {
            schema.ty.as_slice()
        }
    }

    fn has_type(self, schema: &Schema, value: &Value) -> bool {
        let types = self.types(schema);
        let allows = |ty| types.contains(&ty);
        let format = schema.keywords().format.as_deref();
        let has_format =
            || format.is_some_and(|name| self == Self::Default || Format::named(name).is_some());
        match value {
            Value::Null => schema.nullable || types.is_empty(),
            // With a format, the server lets any string or list through, unless it wants a number.
            Value::String(_) | Value::Array(_)
                if !allows(Type::Integer) && !allows(Type::Number) && has_format() =>
            {
                true
            }
            _ if types.is_empty() => !has_format(),
            Value::Bool(_) => allows(Type::Boolean),
            Value::Number(number) => {
                allows(Type::Number) || (allows(Type::Integer) && numbers::is_integer(number))
            }
            Value::String(_) => allows(Type::String),
            Value::Array(_) => allows(Type::Array),
            Value::Object(_) => allows(Type::Object),
        }
    }

    fn expected_type(self, schema: &Schema) -> String {
        match self.types(schema) {
            [] => "a string".to_owned(),
            [Type::Unknown] => {
                format!("of type {:?}, which no value is", schema.keywords().unknown_type)
            }
            [Type::Array] => "a list".to_owned(),
            [ty @ (Type::Object | Type::Integer)] => format!("an {ty}"),
            [ty] => format!("a {ty}"),
            _ => "an integer or a string".to_owned(),
        }
    }
}

/// The two formats that 1.34 enforces in defaults, and not yet in objects.
fn check_name_format(schema: &Schema, text: &str, at: &LazyPath, verdict: &mut Verdict) {
    let fault = match schema.keywords().format.as_deref() {
        Some("k8s-short-name") => names::label(text),
        Some("k8s-long-name") => names::subdomain(text),
        _ => None,
    };
    if let Some(fault) = fault {
        verdict.refuse(at, ViolationKind::Format, fault);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::crd;

    fn verdict(schema: Value, value: Value) -> Verdict {
        let schema = crd(schema).versions[0].schema.clone().unwrap();
        validate(&ApiServer::default(), &schema, &value, Unknowns::none())
    }

    fn messages(schema: Value, value: Value) -> Vec<String> {
        verdict(schema, value)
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
        let schema =
            json!({"not": {"pattern": format!("{}a{}", "(".repeat(400), ")".repeat(400))}});
        let verdict = verdict(schema, json!("a"));
        assert_eq!(verdict.violations, []);
        assert!(verdict.unchecked[0].reason.contains("too large"));
    }
}
