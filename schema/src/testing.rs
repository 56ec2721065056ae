//! CRDs for unit tests: the kind `Widget` in `example.com/v1`.

use serde_json::{Value, json};

use crate::Crd;

/// The document of a `v1` CRD with this root schema.
pub(crate) fn document(schema: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com", "names": {"kind": "Widget", "plural": "widgets"},
            "scope": "Namespaced",
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

/// A `v1` CRD with this root schema.
pub(crate) fn crd(schema: Value) -> Crd {
    Crd::from_json(&document(schema))
}

/// A `v1beta1` CRD with this top-level schema.
pub(crate) fn legacy_crd(schema: Value) -> Crd {
    let mut document = document(Value::Null);
    document["apiVersion"] = json!("apiextensions.k8s.io/v1beta1");
    document["spec"]["versions"] = Value::Null;
    document["spec"]["version"] = json!("v1");
    document["spec"]["validation"] = json!({"openAPIV3Schema": schema});
    Crd::from_json(&document)
}
