//! `mode: audit`.

use serde_json::{Value, json};

use super::{admit_pod, labels, patched};
use crate::{Decision, NoCluster, Policy, ProfileWrite, Pruning};

fn pod() -> Value {
    json!({"spec": {"containers": [{"name": "main", "image": "gcr.io/a/b"}]}})
}

#[test]
fn an_audited_policy_patches_nothing_even_where_a_rule_says_enforce() {
    let policy = "mode: audit
pullSecrets: [{secret: pull, mode: enforce}]
gcpCredentials: [{key: {secret: first}}, {key: {secret: second}}]";
    let decision = admit_pod(&Policy::parse(policy).unwrap(), &pod(), &NoCluster);
    assert_eq!(labels(&decision), ["would-apply", "would-apply", "unmatched"]);
    assert_eq!(decision.patch, None);
}

#[test]
fn an_audited_rule_changes_nothing_for_the_others() {
    let decide = |trial: &str, key_trial: &str| {
        let policy = format!(
            "pullSecrets: [{trial}{{name: pull, secret: pull}}]
gcpCredentials: [{key_trial}{{name: key, key: {{secret: key}}}}]"
        );
        admit_pod(&Policy::parse(policy).unwrap(), &pod(), &NoCluster)
    };
    let tried = decide("{secret: pull, mode: audit}, ", "{key: {secret: new}, mode: audit}, ");
    assert_eq!(labels(&tried), ["would-apply", "applied", "would-apply", "applied"]);
    assert_eq!(patched(&pod(), &tried), patched(&pod(), &decide("", "")));
}

#[test]
fn an_audited_profile_is_warned_of_only_what_would_be_refused() {
    let policy = Policy::parse(
        "profiles: {mode: audit, defaults: [{kind: WorkloadIdentity,
           spec: {gcpServiceAccount: 'kf-{profile}@acme.iam.gserviceaccount.com'}}]}",
    )
    .unwrap();
    let decide = |spec: Value| {
        let plugins = json!([{"kind": "WorkloadIdentity", "spec": spec}]);
        let text = json!({"metadata": {"name": "ada"}, "spec": {"plugins": plugins}}).to_string();
        let new = &serde_json::from_str(&text).unwrap();
        let write = ProfileWrite { new, old: None, user: "", pruning: &Pruning::NONE };
        [policy.default_profile(&write), policy.validate_profile(&write)]
    };
    let [defaulted, judged] = decide(json!({}));
    assert_eq!((labels(&defaulted), &defaulted.patch), (vec!["would-apply"], &None));
    assert_eq!(judged, Decision::default());

    let [_, judged] = decide(json!({"gcpServiceAccount": "ml@example.com"}));
    assert_eq!((labels(&judged), &judged.refusal), (vec!["would-refuse"], &None));
    assert!(judged.warnings[0].contains("would be refused: spec.plugins[0]"), "{judged:?}");
}
