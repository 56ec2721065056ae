//! Whether a pod needs a Secret. Pure.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub(super) struct PodUsage {
    spec: Value,
}

impl PodUsage {
    /// To pull with, as any kind of volume, or for a variable.
    pub(super) fn needs(&self, secret: &str) -> bool {
        refers_to(secret, "spec", &self.spec)
    }
}

/// Each reference in a pod is a `secretName`, or the `name` in a field with "secret" in its key.
fn refers_to(secret: &str, key: &str, value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| refers_to(secret, key, item)),
        Value::Object(fields) => {
            (value["name"] == secret && key.to_ascii_lowercase().contains("secret"))
                || fields.iter().any(|(key, value)| refers_to(secret, key, value))
        }
        _ => key == "secretName" && value == secret,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_reference_counts_and_a_namesake_does_not() {
        let named = json!({"name": "pull"});
        for (spec, expected) in [
            (json!({"imagePullSecrets": [named]}), true),
            (json!({"volumes": [{"secret": {"secretName": "pull"}}]}), true),
            (json!({"volumes": [{"projected": {"sources": [{"secret": named}]}}]}), true),
            (json!({"volumes": [{"csi": {"nodePublishSecretRef": named}}]}), true),
            (json!({"containers": [{"env": [{"valueFrom": {"secretKeyRef": named}}]}]}), true),
            (json!({"initContainers": [{"envFrom": [{"secretRef": named}]}]}), true),
            (json!({"containers": [named], "volumes": [{"configMap": named}]}), false),
            (json!({"volumes": [{"name": "pull", "secret": {"secretName": "other"}}]}), false),
        ] {
            assert_eq!(PodUsage { spec: spec.clone() }.needs("pull"), expected, "{spec}");
        }
    }
}
