//! The policy file: any policy that is accepted can decide on a pod and a Profile.

#![no_main]

use credhook_policy::{NoCluster, Policy, ProfileWrite, Pruning};
use serde_json::{Value, from_str};

const POD: &str = r#"{
    "metadata": {"name": "p", "labels": {"workflows.argoproj.io/workflow": "w"}},
    "spec": {"serviceAccountName": "trainer", "containers": [{"name": "c", "image": "gcr.io/acme-ml/a"}]}
}"#;
const PROFILE: &str = r#"{"metadata": {"name": "team-a"}, "spec": {}}"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(policy) = Policy::parse(input) else { return };
    let _ = (policy.needs(), policy.why_it_needs_a_cluster());
    let admit = |pod: &str| policy.admit_pod(&from_str(pod).unwrap(), &NoCluster).patch;
    if let Some(patch) = admit(POD) {
        assert_eq!(admit(&patched(POD, &patch)), None);
    }
    let default = |profile: &str| {
        let new = &from_str(profile).unwrap();
        let write = ProfileWrite { new, old: None, user: "u", pruning: &Pruning::NONE };
        assert_eq!(policy.validate_profile(&write).refusal, None);
        policy.default_profile(&write).patch
    };
    if let Some(patch) = default(PROFILE) {
        assert_eq!(default(&patched(PROFILE, &patch)), None);
    }
});

fn patched(object: &str, patch: &str) -> String {
    let mut object: Value = from_str(object).unwrap();
    json_patch::patch(&mut object, &from_str::<json_patch::Patch>(patch).unwrap()).unwrap();
    object.to_string()
}
