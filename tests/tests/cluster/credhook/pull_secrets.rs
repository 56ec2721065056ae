//! Which stored pods have a pull secret.

use cluster_tests::{key_secret, pod, pod_with, pull_secret};
use serde_json::json;

use super::fixture::{PRIVATE, Tenant};

const POLICY: &str = "pullSecrets: [{secret: gcr-pull, images: [gcr.io/team]}]";
const NONE: [&str; 0] = [];

#[test]
fn a_private_image_gets_the_secret_and_the_pod_records_the_rule() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    tenant.create("secrets", &pull_secret("gcr-pull"));
    let stored = tenant.admit(&pod(PRIVATE));
    assert_eq!((stored.pull_secrets(), &*stored.warnings), (vec!["gcr-pull"], ""));
    let record = json!({"credhook.io/rule.pullSecrets-0": "pull secret gcr-pull"});
    assert_eq!(stored.object["metadata"]["annotations"], record);

    let own = pod_with(PRIVATE, &json!({"imagePullSecrets": [{"name": "gcr-pull"}]}));
    assert_eq!(tenant.admit(&own).pull_secrets(), ["gcr-pull"]);
    assert_eq!(tenant.admit(&pod("gcr.io/team-evil/x")).pull_secrets(), NONE);
}

#[test]
fn the_service_accounts_own_pull_secret_stays() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    let account = json!({"metadata": {"name": "runner"}, "imagePullSecrets": [{"name": "own"}]});
    tenant.create("serviceaccounts", &account);
    let stored = tenant.admit(&pod_with(PRIVATE, &json!({"serviceAccountName": "runner"})));
    assert_eq!(stored.pull_secrets(), ["own", "gcr-pull"]);
}

#[test]
fn a_secret_that_is_missing_or_of_the_wrong_type_is_a_warning() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    let stored = tenant.admit(&pod(PRIVATE));
    assert_eq!(stored.pull_secrets(), ["gcr-pull"]);
    stored.assert_warns("the pull secret `gcr-pull` is not in this namespace");

    tenant.create("secrets", &key_secret("gcr-pull", "key.json"));
    tenant.admit(&pod(PRIVATE)).assert_warns("is not of type kubernetes.io/dockerconfigjson");
}

#[test]
fn an_init_container_or_an_image_volume_is_enough() {
    // Image volumes are behind a feature gate, and a server without it drops them after admission.
    let Some(tenant) = Tenant::new(POLICY) else { return };
    for spec in [
        json!({"initContainers": [{"name": "fetch", "image": PRIVATE}]}),
        json!({"volumes": [{"name": "model", "image": {"reference": PRIVATE}}]}),
    ] {
        assert_eq!(tenant.admit(&pod_with("nginx", &spec)).pull_secrets(), ["gcr-pull"], "{spec}");
    }
}

#[test]
fn every_rule_whose_selectors_match_applies() {
    let policy = "pullSecrets:
      - {secret: any}
      - {secret: any, name: again}
      - {secret: by-namespace, namespaceSelector: {matchLabels: {team: ml}}}
      - {secret: by-label, podSelector: {matchExpressions: [{key: app, operator: Exists}]}}
      - {secret: by-account, serviceAccounts: [runner]}";
    let Some(tenant) = Tenant::new(policy) else { return };
    assert_eq!(tenant.admit(&pod("nginx")).pull_secrets(), ["any"]);

    let selected = format!("{}-ml", tenant.name);
    tenant.add_namespace(&selected, json!({"team": "ml"}));
    assert_eq!(tenant.admit_in(&selected, &pod("nginx")).pull_secrets(), ["any", "by-namespace"]);

    tenant.create("serviceaccounts", &json!({"metadata": {"name": "runner"}}));
    let mut labelled = pod_with("nginx", &json!({"serviceAccountName": "runner"}));
    labelled["metadata"]["labels"] = json!({"app": "train"});
    assert_eq!(tenant.admit(&labelled).pull_secrets(), ["any", "by-label", "by-account"]);
}

#[test]
fn a_mirror_pod_is_left_alone() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    let mut mirror = pod_with(PRIVATE, &json!({"nodeName": "node"}));
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "hash"});
    assert_eq!(tenant.admit(&mirror).pull_secrets(), NONE);
}

#[test]
fn a_pod_that_opted_out_is_not_patched_by_an_update_either() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    let mut opted_out = pod(PRIVATE);
    opted_out["metadata"]["annotations"] = json!({"credhook.io/inject": "false"});
    let stored = tenant.admit(&opted_out);
    assert_eq!(stored.pull_secrets(), NONE);

    let relabel = json!({"metadata": {"labels": {"a": "b"}, "annotations": null}});
    tenant.admin.patch(&stored.path, &relabel).ok();
    let updated = tenant.admin.get(&stored.path).ok();
    assert_eq!(updated["spec"], stored.object["spec"]);
    assert_eq!(updated["metadata"]["annotations"], json!(null));
}

#[test]
fn an_invalid_pod_gets_the_api_servers_own_refusal() {
    let Some(tenant) = Tenant::new("pullSecrets: [{secret: any}]") else { return };
    for (containers, reason) in [
        (json!([]), "spec.containers: Required value"),
        (json!([{"name": "main"}]), "spec.containers[0].image: Required value"),
    ] {
        let pod = pod_with("", &json!({"containers": containers}));
        let refusal = tenant.admin.create(&tenant.path("pods"), &pod).refusal();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn a_pod_whose_annotations_are_full_is_patched_without_the_record() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    let mut full = pod(PRIVATE);
    full["metadata"]["annotations"] = json!({"a": "<".repeat((256 << 10) - 1)});
    let stored = tenant.admit(&full);
    assert_eq!(stored.pull_secrets(), ["gcr-pull"]);
    assert_eq!(stored.object["metadata"]["annotations"].as_object().unwrap().len(), 1);
}
