//! `mode: audit`, and the CRD guard's decisions.

use serde_json::{Value, json};

use super::{admit_pod, patched};
use crate::{CrdUpdate, Decision, NoCluster, PROFILE_CRD, Policy, ProfileWrite, Pruning, Step};

fn labels(decision: &Decision) -> Vec<&str> {
    decision.steps.iter().map(Step::label).collect()
}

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

#[test]
fn the_guard_covers_the_listed_crds_or_else_audits_the_profiles() {
    let listed = Policy::parse("crdGuard: {crds: [widgets.example.com, '*.acme.io']}").unwrap();
    for (name, expected) in [
        ("widgets.example.com", true),
        ("big-widgets.example.com", false),
        ("gears.tools.acme.io", true),
        ("gears.notacme.io", false),
        (PROFILE_CRD, false),
    ] {
        assert_eq!(listed.guards_crd(name), expected, "{name}");
    }
    let implied = Policy::parse("profiles: {}").unwrap();
    assert!(implied.guards_crd(PROFILE_CRD));

    let update = |losses| CrdUpdate { annotation: &|_| None, losses };
    let lossy = update(Ok(vec!["v1 drops spec.size".into()]));
    assert!(listed.validate_crd(&lossy).refusal.unwrap().contains("v1 drops spec.size"));
    assert_eq!(labels(&implied.validate_crd(&lossy)), ["would-refuse"]);
    let unknown = listed.validate_crd(&update(Err("it is too large".into())));
    assert_eq!(unknown.refusal, None);
    assert_eq!(unknown.warnings, ["credhook (crdGuard): not checked: it is too large"]);
}
