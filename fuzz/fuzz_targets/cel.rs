//! CEL: a rule is compiled, priced and evaluated on an object with a field of every type.

#![no_main]

use std::sync::LazyLock;

use crdlint_schema::{ApiServer, Crd};
use serde_json::{Value, json};

static FIXTURE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../schema/src/cel/cases/fixture.json")).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(text) = str::from_utf8(input) else { return };
    let mut spec = FIXTURE["schema"].clone();
    spec["x-kubernetes-validations"] = match text.split_once('\x0c') {
        Some((rule, message)) => json!([{"rule": rule, "messageExpression": message}]),
        None => json!([{"rule": text}]),
    };
    let mut document = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "names": {"kind": "Widget", "plural": "widgets"},
            "scope": "Cluster",
            "versions": [{"name": "v1", "served": true, "storage": true}],
        },
    });
    let root = &mut document["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    root["type"] = json!("object");
    root["properties"]["spec"] = spec;
    let crd = Crd::from_json(&document);
    ApiServer::default().problems(&crd);
    ApiServer::default().admit(
        &crd,
        &json!({
            "apiVersion": "example.com/v1",
            "kind": "Widget",
            "metadata": {"name": "w"},
            "spec": FIXTURE["value"],
        }),
    );
});
