//! Profiles that only an old or schemaless CRD lets through, and other corners.

use serde_json::{Value, json};

use super::patched;
use crate::{Decision, PluginKind, PluginPart, Policy, ProfileWrite, Pruning};

const POLICY: &str = r#"
profiles:
  defaults:
    - kind: AwsIamForServiceAccount
      spec: {awsIamRole: "arn:aws:iam::123456789012:role/kf-{profile}", annotateOnly: true}
  allow: ["arn:aws:iam::123456789012:role/{profile}-*"]"#;

/// Both rounds of admission: the Profile as patched, and the verdict on that.
fn admit(new: &Value, old: &Value, pruning: &Pruning) -> (Value, Decision) {
    let (policy, old) = (Policy::parse(POLICY).unwrap(), old.to_string());
    let old = serde_json::from_str::<Option<_>>(&old).unwrap();
    let round = |new: &Value, decide: fn(&Policy, &ProfileWrite<'_>) -> Decision| {
        let new = new.to_string();
        let new = serde_json::from_str(&new).unwrap();
        decide(&policy, &ProfileWrite { new: &new, old: old.as_ref(), user: "ada", pruning })
    };
    let defaulted = patched(new, &round(new, Policy::default_profile));
    assert_eq!(round(&defaulted, Policy::default_profile).patch, None);
    let verdict = round(&defaulted, Policy::validate_profile);
    (defaulted, verdict)
}

fn create(new: &Value) -> (Value, Decision) {
    admit(new, &Value::Null, &Pruning::NONE)
}

fn profile(plugins: &Value) -> Value {
    json!({"metadata": {"name": "ada"}, "spec": {"plugins": plugins}})
}

fn amazon(role: &str) -> Value {
    let role = format!("arn:aws:iam::123456789012:role/{role}");
    json!({"kind": "AwsIamForServiceAccount", "spec": {"awsIamRole": role}})
}

#[test]
fn a_profile_with_no_spec_gets_one() {
    let mut default = amazon("kf-ada");
    default["spec"]["annotateOnly"] = true.into();
    for spec in [json!(null), json!({}), json!({"plugins": null})] {
        let (defaulted, verdict) = create(&json!({"metadata": {"name": "ada"}, "spec": spec}));
        assert_eq!((defaulted, verdict.refusal), (profile(&json!([default])), None));
    }
}

#[test]
fn what_the_user_set_is_not_filled() {
    let own_role = profile(&json!([amazon("ada-gpu")]));
    assert_eq!(create(&own_role).0, own_role);

    let managed = json!({"kind": "AwsIamForServiceAccount", "spec": {"annotateOnly": false}});
    let filled = &create(&profile(&json!([managed]))).0["spec"]["plugins"][0]["spec"];
    assert_eq!(filled["annotateOnly"], false);
    assert_eq!(filled["awsIamRole"], amazon("kf-ada")["spec"]["awsIamRole"]);
}

#[test]
fn what_the_controller_cannot_decode_is_refused_but_may_stay() {
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for (spec, reason) in [
        (json!([]), "spec: it is not a map"),
        (json!({"plugins": {}}), "`plugins` is not a list"),
        (json!({"plugins": [5]}), "the plugin is not a map"),
        (json!({"plugins": [{"kind": "Other", "spec": deep}]}), "recursion limit"),
        (json!({"plugins": [{"kind": "x".repeat(200_000)}]}), "larger than 128 KiB"),
        (json!({"plugins": [amazon("ada-x/admin")]}), "is not allowed"),
    ] {
        let written = json!({"metadata": {"name": "ada"}, "spec": spec});
        let refusal = create(&written).1.refusal.unwrap_or_default();
        assert!(refusal.contains(reason), "{refusal}");
        assert_eq!(admit(&written, &written, &Pruning::NONE).1, Decision::default());
    }
}

#[test]
fn the_controllers_own_rewrite_of_an_entry_is_no_change() {
    let old = json!({"apiVersion": "", "kind": "WorkloadIdentity", "spec": null, "note": "x"});
    let new = profile(&json!([{"kind": "WorkloadIdentity"}]));
    assert_eq!(admit(&new, &profile(&json!([old])), &Pruning::NONE), (new, Decision::default()));
}

#[test]
fn nothing_is_defaulted_without_a_name_or_sight_of_the_crd() {
    let unnamed = json!({"metadata": {"generateName": "ada-"}, "spec": {}});
    assert_eq!(create(&unnamed).0, unnamed);
    let plain = profile(&json!([]));
    assert_eq!(admit(&plain, &Value::Null, &Pruning::Unavailable).0, plain);
}

#[test]
fn a_pruning_crd_neither_blocks_a_deletion_nor_lifts_allow() {
    let part = PluginPart::Spec(Some(PluginKind::AwsIamForServiceAccount));
    let pruning =
        Pruning::Known { losses: [(part, "v1beta1".into())].into(), is_just_mended: false };
    let terminating = |plugin: Value| {
        let mut profile = profile(&json!([plugin]));
        profile["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        profile
    };
    let old = terminating(amazon("ada-gpu"));
    let emptied = terminating(json!({"kind": "AwsIamForServiceAccount", "spec": {}}));
    let (defaulted, verdict) = admit(&emptied, &old, &pruning);
    assert_eq!((defaulted, verdict.refusal), (emptied, None));
    assert!(verdict.warnings[0].contains("in version v1beta1"));

    let refusal = admit(&terminating(amazon("admin")), &old, &pruning).1.refusal;
    assert!(refusal.unwrap().contains("is not allowed"));
}

#[test]
fn no_profile_is_updated_without_sight_of_the_crd() {
    let plain = profile(&json!([]));
    let refusal = admit(&plain, &plain, &Pruning::Unavailable).1.refusal;
    assert!(refusal.unwrap().contains("the Profile CRD could not be read"));
}

#[test]
fn an_update_gets_a_default_only_in_place_of_a_plugin_that_it_removes() {
    let (plain, own) = (profile(&json!([])), profile(&json!([amazon("ada-gpu")])));
    assert_eq!(admit(&plain, &plain, &Pruning::NONE).0, plain);
    assert_eq!(admit(&plain, &own, &Pruning::NONE).0, create(&plain).0);

    let mut going = own;
    going["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    assert_eq!(admit(&plain, &going, &Pruning::NONE).0, plain);
}
