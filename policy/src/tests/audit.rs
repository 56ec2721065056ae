//! `mode: audit`, and the CRD guard's decisions.

use serde_json::{Value, json};

use super::{admit_pod, patched};
use crate::{
    CrdLoss, CrdUpdate, Decision, NoCluster, PROFILE_CRD, Policy, ProfileWrite, Pruning, Step,
};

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
fn the_guard_covers_the_listed_crds() {
    let listed = Policy::parse("crdGuard: {crds: [widgets.example.com, '*.acme.io']}").unwrap();
    for (name, expected) in [
        ("widgets.example.com", true),
        ("big-widgets.example.com", false),
        ("gears.tools.acme.io", true),
        ("gears.notacme.io", false),
        ("secrets?x=.acme.io", false),
        (PROFILE_CRD, false),
    ] {
        assert_eq!(listed.guards_crd(name), expected, "{name}");
    }
}

fn guard(policy: &str, annotation: [Option<&'static str>; 2], loss: CrdLoss) -> Decision {
    let update = CrdUpdate { name: PROFILE_CRD, annotation: &|_| annotation, loss };
    Policy::parse(policy).unwrap().validate_crd(&update)
}

fn lost_plugins() -> CrdLoss {
    CrdLoss::Plugins { places: "v1 drops spec.plugins".into() }
}

#[test]
fn a_profiles_section_guards_its_crd_unless_that_very_crd_is_audited() {
    for (policy, expected) in [
        ("profiles: {}", "refused"),
        ("{profiles: {}, crdGuard: {crds: [a.b.io], mode: audit}}", "refused"),
        ("{profiles: {mode: audit}, crdGuard: {crds: ['*.kubeflow.org']}}", "refused"),
        ("{profiles: {}, crdGuard: {crds: ['*.kubeflow.org'], mode: audit}}", "would-refuse"),
        ("{profiles: {}, crdGuard: {mode: audit}}", "would-refuse"),
        ("profiles: {mode: audit}", "would-refuse"),
        ("{profiles: {}, mode: audit}", "would-refuse"),
    ] {
        assert_eq!(labels(&guard(policy, [None; 2], lost_plugins())), [expected], "{policy}");
    }
    let unknown =
        guard("profiles: {}", [None; 2], CrdLoss::Uncompared { cause: "too large".into() });
    assert!(unknown.refusal.unwrap().contains("could not be checked for pruning: too large"));
}

#[test]
fn the_annotation_counts_only_in_the_update_that_adds_or_changes_it() {
    for (annotation, words) in [
        ([None, Some("true")], "let through by"),
        ([Some("true"), Some("2.0")], "let through by"),
        ([Some("true"), Some("true")], "a new value in this update"),
        ([Some("true"), Some("False")], "If that is meant"),
        ([Some("true"), None], "add the annotation"),
    ] {
        let decision = guard("profiles: {}", annotation, lost_plugins());
        assert!(decision.steps[0].reason.contains(words), "{decision:?}");
        assert_eq!(decision.refusal.is_none(), words == "let through by");
    }
}
