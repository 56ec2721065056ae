//! Kubeflow's PodDefaults. Their webhook refuses a pod that already has what they would add, and
//! can give it another ServiceAccount.
//!
//! That webhook may run after credhook. It always annotates a pod that it changes, so the API server
//! then calls credhook again, which by then sees what is in the way as the pod's own.

use serde::Deserialize;
use serde_json::Value;

use super::mounts::is_within;
use super::view::Pod;
use crate::Selector;
use crate::rules::Injection;

const ANNOTATIONS: &str = "poddefault.admission.kubeflow.org";

/// What a PodDefault would add to the pods that it selects.
#[derive(Debug)]
pub struct PodDefault {
    pub(super) name: String,
    /// `None` if it is malformed.
    selector: Option<Selector>,
    pub(super) service_account: Option<String>,
    variables: Vec<String>,
    volumes: Vec<String>,
    mount_paths: Vec<String>,
}

impl PodDefault {
    /// From its name and its `spec`.
    pub fn new(name: &str, spec: &Value) -> Self {
        let texts = |list: &str, key: &str| -> Vec<String> {
            let items = spec[list].as_array().into_iter().flatten();
            items.filter_map(|item| Some(item[key].as_str()?.to_owned())).collect()
        };
        let selector = spec.get("selector").map_or(Ok(Selector::default()), Selector::deserialize);
        let service_account = spec["serviceAccountName"].as_str().filter(|name| !name.is_empty());
        Self {
            name: name.into(),
            selector: selector.ok(),
            service_account: service_account.map(String::from),
            variables: texts("env", "name"),
            volumes: [texts("volumes", "name"), texts("volumeMounts", "name")].concat(),
            mount_paths: texts("volumeMounts", "mountPath"),
        }
    }

    /// Whether it is yet to be applied to this pod, and could then clash with these credentials.
    pub(super) fn may_clash(&self, pod: &Pod<'_>, ours: &Injection) -> bool {
        let has_variable = |name: &String| ours.variables.iter().any(|our| our.name == name);
        // By prefix, since a volume of ours may be numbered.
        let has_volume =
            |name: &String| ours.mounts.iter().any(|our| name.starts_with(&our.volume));
        let has_path = |path: &String| ours.mounts.iter().any(|our| is_within(path, our.directory));
        let overlaps = self.variables.iter().any(has_variable)
            || self.volumes.iter().any(has_volume)
            || self.mount_paths.iter().any(has_path);
        overlaps && self.is_pending(pod)
    }

    /// Whether it is yet to be applied to this pod.
    pub(super) fn is_pending(&self, pod: &Pod<'_>) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(|key| pod.label(key)))
            && pod.annotation(&format!("{ANNOTATIONS}/exclude")).is_none_or(|value| value != "true")
            && pod.annotation(&format!("{ANNOTATIONS}/poddefault-{}", self.name)).is_none()
    }
}
