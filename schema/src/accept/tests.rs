use serde_json::{Value, json};

use crate::testing::{crd, document, legacy_crd};
use crate::{ApiServer, Crd};

/// Each problem as `path: message (help)`, with the path from the root schema if it is inside it.
fn lines(crd: &Crd) -> Vec<String> {
    let root =
        crd.versions.first().map(|version| format!("{}.", version.schema_path)).unwrap_or_default();
    let line = |problem: crate::Problem| {
        let help = problem.help.map(|help| format!(" ({help})")).unwrap_or_default();
        format!("{}: {}{help}", problem.path.to_string().trim_start_matches(&root), problem.message)
    };
    ApiServer::default().problems(crd).into_iter().map(line).collect()
}

fn with_spec(spec: Value) -> Value {
    json!({"type": "object", "properties": {"spec": spec}})
}

#[test]
fn a_fault_in_a_schema_is_one_problem_at_its_keyword() {
    let map_list = |key: &str| {
        json!({
            "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key],
            "items": {"type": "object", "properties": {"name": {"type": "string"}}},
        })
    };
    for (spec, expected) in [
        (json!({"items": {"type": "string"}}), "type: `type` is missing (add `type: array`)"),
        (json!({"type": "int"}), r#"type: "int" is not a type (did you mean `integer`?)"#),
        (json!({"type": ["string", "null"]}), "type: `type` must be a string (name one type;"),
        (json!({"$ref": "#/a"}), "`$ref` is not allowed in a CRD"),
        (json!({"type": "array", "items": [{}]}), "items: `items: [...]` is not allowed"),
        (json!({"type": "string", "maxlength": 1}), "(did you mean `maxLength`?)"),
        (
            json!({"type": "string", "pattern": "(?=a)"}),
            "pattern: `pattern` is not a Go regular expression: Go has no",
        ),
        (
            json!({"type": "string", "oneOf": [{"nullable": true}]}),
            "oneOf[0].nullable: `nullable` is not allowed inside",
        ),
        (json!({"type": "string", "default": 1}), "default: the default must be a string, not 1"),
        (
            json!({"type": "object", "default": {"a": 1}}),
            "default.a: the default has a, which its schema does not",
        ),
        (map_list("name"), "keys[0]: the list's key `name` may be absent"),
        (map_list("nmae"), "is not a property of the items (did you mean `name`?)"),
    ] {
        let lines = lines(&crd(with_spec(spec)));
        assert!(lines.len() == 1 && lines[0].contains(expected), "{lines:?}");
    }
}

#[test]
fn a_fault_around_the_schema_is_one_problem_at_its_key() {
    for (parent, key, value, expected) in [
        (
            "/metadata",
            "name",
            json!("Widgets"),
            r#"metadata.name: `name` must be the plural and the group, "widgets."#,
        ),
        ("/spec", "scope", json!("namespaced"), "(did you mean `Namespaced`?)"),
        ("/spec", "version", json!("v1"), "spec.version: `version` is in its v1beta1 form"),
        ("/spec", "conversion", json!({}), "spec.conversion.strategy: `strategy` is missing"),
        (
            "/spec/names",
            "kind",
            json!("My_Kind"),
            r#"spec.names.kind: `kind` is "My_Kind", but must be"#,
        ),
        (
            "/spec/versions/0",
            "storage",
            json!(false),
            "exactly one version must have `storage: true`, not 0",
        ),
        (
            "/spec/versions/0",
            "selectableFields",
            json!([{"jsonPath": ".a"}]),
            "the schema does not declare a",
        ),
    ] {
        let mut document = document(json!({"type": "object"}));
        document.pointer_mut(parent).unwrap()[key] = value;
        let lines = lines(&Crd::from_json(&document));
        assert!(lines.len() == 1 && lines[0].contains(expected), "{lines:?}");
    }
}

#[test]
fn v1beta1_must_be_structural_only_once_it_uses_an_extension() {
    let mut schema = json!({"properties": {"a": {"type": "int", "pattern": "(", "unknown": 1}}});
    assert_eq!(ApiServer::default().problems(&legacy_crd(schema.clone())), []);
    schema["properties"]["a"] = json!({"x-kubernetes-int-or-string": true});
    assert_eq!(lines(&legacy_crd(schema)), ["type: `type` is missing (add `type: object`)"]);
}

#[test]
fn a_default_number_fails_a_format_that_has_no_type() {
    let spec = json!({"x-kubernetes-int-or-string": true, "format": "int64", "default": 1});
    assert_eq!(
        lines(&crd(with_spec(spec))),
        ["properties.spec.default: the default must be a string, not 1"]
    );
}

#[test]
fn empty_properties_spoil_the_int_or_string_form_and_nothing_else() {
    let branches = json!([{"type": "integer", "properties": {}}, {"type": "string"}]);
    let found =
        lines(&crd(with_spec(json!({"x-kubernetes-int-or-string": true, "anyOf": branches}))));
    assert!(found[0].contains("anyOf[0].type: `type` is not allowed inside"), "{found:?}");
    let metadata = json!({"type": "object", "properties": {}});
    assert_eq!(
        ApiServer::default()
            .problems(&crd(json!({"type": "object", "properties": {"metadata": metadata}}))),
        []
    );
}
