//! Small objects that many tests need, and their places.

use serde_json::{Value, json};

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
