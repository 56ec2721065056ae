//! The namespaces, the policy and the pod that credhook is measured on.

use cluster_tests::{Client, Credhook, key_secret, pull_secret, secrets_in};
use serde_json::json;

/// A review of a pipeline step's pod, as Kubernetes 1.34 sent it.
pub const REVIEW: &str = include_str!("pod-kfp.json");
/// That pod's namespace.
pub const NAMESPACE: &str = "kubeflow-user";

pub const PULL_SECRET: &str = "
pullSecrets:
- secret: regcred
  images: [gcr.io/my-project]
  namespaceSelector: {matchLabels: {served-by: credhook}}
";
const KEY: &str = "gcpCredentials: [{key: {secret: user-gcp-sa}}]";

pub fn add_namespace(admin: &Client, name: &str, served_by: &str) {
    let namespace = json!({"metadata": {"name": name, "labels": {"served-by": served_by}}});
    admin.create("/api/v1/namespaces", &namespace).ok();
    let account = json!({"metadata": {"name": "default-editor"}});
    admin.create(&format!("/api/v1/namespaces/{name}/serviceaccounts"), &account).ok();
}

pub fn add_namespace_with_secrets(admin: &Client, name: &str, served_by: &str) {
    add_namespace(admin, name, served_by);
    for secret in [key_secret("user-gcp-sa", "user-gcp-sa.json"), pull_secret("regcred")] {
        admin.create(&secrets_in(name), &secret).ok();
    }
}

/// A credhook that gives [`REVIEW`] both a pull secret and a key, and its answer.
pub fn patching_credhook(admin: &Client) -> (Credhook, String) {
    let credhook = Credhook::start(&format!("{PULL_SECRET}{KEY}"), Some(admin)).when_ready();
    let (_, answer) = credhook.post("/mutate", REVIEW);
    assert!(answer.contains("JSONPatch") && !answer.contains("warnings"), "{answer}");
    let misses = credhook.metric("credhook_cache_misses_total");
    assert_eq!(misses, 0.0, "the pod names something that is not there");
    (credhook, answer)
}
