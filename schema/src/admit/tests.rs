use serde_json::json;

use super::*;
use crate::testing::{crd, document};

fn widget(spec: Value) -> Value {
    json!({
        "apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec,
    })
}

fn spec_of(properties: Value) -> Value {
    json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}})
}

fn messages(crd: &Crd, object: &Value) -> Vec<String> {
    let violations = crd.admit(object).violations;
    violations.iter().map(|found| format!("{} {}", found.path, found.message)).collect()
}

#[test]
fn says_which_version_prunes_a_key_and_only_for_keys_that_were_written() {
    let declared = json!({"a": {"type": "string"}, "b": {"type": "string", "default": "x"}});
    let mut document = document(spec_of(declared));
    let mut storage = document["spec"]["versions"][0].clone();
    storage["name"] = json!("v2");
    storage["schema"]["openAPIV3Schema"] = spec_of(json!({}));
    document["spec"]["versions"][0]["storage"] = json!(false);
    document["spec"]["versions"].as_array_mut().unwrap().push(storage);
    let pruned = |document: &Value| {
        Crd::from_json(document).admit(&widget(json!({"a": "x", "z": 1}))).pruned
    };
    let key = |key, by| Pruned { path: Path::from(["spec", key]), by };

    assert_eq!(pruned(&document), [key("z", PrunedBy::Request), key("a", PrunedBy::Storage)]);
    document["spec"]["conversion"] = json!({"strategy": "Webhook"});
    assert_eq!(pruned(&document), [key("z", PrunedBy::Request)]);
}

#[test]
fn leaves_the_name_and_the_namespace_to_the_server() {
    let mut object = widget(json!({}));
    object["metadata"] = json!({"generateName": "w-", "resourceVersion": "7"});
    let admission = crd(spec_of(json!({}))).admit(&object);
    assert_eq!(admission.violations, []);
    assert_eq!(admission.stored["metadata"], json!({"generateName": "w-"}));
}

#[test]
fn explains_faults_outside_the_schema() {
    let crd = crd(spec_of(json!({})));
    for (key, value, expected) in [
        ("apiVersion", json!("example.com/v2"), "but the CRD serves example.com/v1"),
        ("metadata", json!(null), "metadata.name is required"),
        ("metadata", json!("w"), "metadata must be an object"),
        ("metadata", json!({"name": "My_Widget"}), "must be at most 253 lower-case letters"),
        ("metadata", json!({"name": "w", "labels": {"a": 1}}), "labels.a must be a string, not 1"),
    ] {
        let mut object = widget(json!({}));
        object[key] = value;
        let messages = messages(&crd, &object);
        assert!(messages.len() == 1 && messages[0].contains(expected), "{messages:?}");
    }
}

#[test]
fn what_is_not_an_object_is_not_served() {
    for object in [json!(null), json!([]), json!("a")] {
        assert_eq!(messages(&crd(json!({})), &object), ["kind must be Widget, not null"]);
    }
}
