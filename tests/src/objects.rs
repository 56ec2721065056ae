//! Small objects that many tests need, and their places.

use crdlint_manifest::Tree;
use serde_json::{Value, json};

/// The collection of CRDs.
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// The collection of a namespace's Secrets.
pub fn secrets_in(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/secrets")
}

/// The collection of a namespace's pods.
pub fn pods_in(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/pods")
}

/// The collection of a namespace's Events.
pub fn events_in(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/events")
}

/// The items of a list; none for anything else.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The documents of a YAML text.
pub fn documents(yaml: &str) -> Vec<Value> {
    Tree::parse(yaml).expect("YAML").documents().map(|root| root.to_json()).collect()
}

/// A CRD, whose plural is its kind with an `s`.
pub fn crd_of(kind: &str, group: &str, scope: &str, versions: &[Value]) -> Value {
    let plural = kind.to_lowercase() + "s";
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": versions,
        },
    })
}

/// A version of a CRD.
pub fn served(name: &str, is_storage: bool, root: &Value) -> Value {
    json!({"name": name, "served": true, "storage": is_storage, "schema": {"openAPIV3Schema": root}})
}

/// The schema of an object with these fields.
pub fn object_of(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// The schema of an object that keeps every field.
pub fn open_object() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// A pod with one container, `main`.
pub fn pod(image: &str) -> Value {
    json!({
        "metadata": {"generateName": "step-"},
        "spec": {"containers": [{"name": "main", "image": image}]},
    })
}

/// The same, with more fields in its spec, or others in place of its own.
pub fn pod_with(image: &str, spec: &Value) -> Value {
    let mut pod = pod(image);
    for (field, value) in spec.as_object().expect("a spec is a map") {
        pod["spec"][field] = value.clone();
    }
    pod
}

/// A Secret with one file.
pub fn key_secret(name: &str, file: &str) -> Value {
    json!({"metadata": {"name": name}, "stringData": {file: "not-for-the-log"}})
}

/// A pull secret that logs in nowhere.
pub fn pull_secret(name: &str) -> Value {
    json!({
        "metadata": {"name": name}, "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": "{}"},
    })
}
