//! Whole decisions: a policy and an object in, a patched object out.
//!
//! What depends on the API server's behaviour is tested against one, in the workspace's `tests`.

mod audit;
mod file;
mod guard;
mod pods;
mod profiles;
mod properties;

use serde_json::Value;

use crate::{Cluster, Decision, Policy, Step};

#[track_caller]
fn patched(object: &Value, decision: &Decision) -> Value {
    let patch: json_patch::Patch =
        serde_json::from_str(decision.patch.as_deref().unwrap_or("[]")).unwrap();
    let mut object = object.clone();
    json_patch::patch(&mut object, &patch).unwrap();
    object
}

fn labels(decision: &Decision) -> Vec<&str> {
    decision.steps.iter().map(Step::label).collect()
}

fn admit_pod(policy: &Policy, pod: &Value, cluster: &dyn Cluster) -> Decision {
    policy.admit_pod(&serde_json::from_str(&pod.to_string()).unwrap(), cluster)
}
