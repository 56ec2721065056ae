//! Pull secrets that credhook copies or builds.

use cluster_tests::{ControlPlane, Credhook, pod_with, pods_in, secrets_in, unique, wait_until};
use serde_json::{Value, json};

use super::fixture::{decoded, login, wait_until_gone};
use super::site::{Site, path};
use crate::credhook::fixture::{copy_rule, wait_for_secret};

/// Two replicas that sync one Secret, by `copyFrom` unless another source is given.
fn start(source: Option<Value>) -> Option<(Site, String, [Credhook; 2])> {
    let (mut site, secret) = (Site::new()?, unique("pull"));
    let mut rule =
        site.rule_with(&secret, "images", json!(["gcr.io/team", "us-docker.pkg.dev/team"]));
    rule["source"] = source.unwrap_or(rule["source"].take());
    site.apply(&[rule]);
    let replicas = site.release.start().map(Credhook::when_ready);
    Some((site, secret, replicas))
}

/// With no pod, which would keep its copy.
fn add_namespace(site: &Site, is_selected: bool) -> String {
    let name = unique("team");
    site.admin.add_namespace(&name, &if is_selected { site.release.labels() } else { json!({}) });
    name
}

#[track_caller]
fn wait_until_all_log(replicas: &[Credhook], words: &str) {
    wait_until(words, || replicas.iter().all(|replica| replica.daemon.log().contains(words)));
}

#[test]
fn a_copy_follows_its_source_and_its_namespaces_labels() {
    let Some((site, secret, replicas)) = &start(None) else { return };
    site.put(secret, "first-password");
    let (other, team) = (add_namespace(site, false), add_namespace(site, true));
    site.wait_for(&team, secret, "first-password");
    site.put(secret, "second-password");
    site.wait_for(&team, secret, "second-password");
    assert_eq!(site.admin.get(&path(&other, secret)).status, 404);

    site.label(&other, Some("selected"));
    site.label(&team, None);
    site.wait_for(&other, secret, "second-password");
    wait_until_gone(&site.admin, &path(&team, secret));

    site.withdraw(secret);
    wait_until_gone(&site.admin, &path(&other, secret));
    wait_until_all_log(replicas, "it does not exist");
    assert!(replicas.iter().all(|replica| !replica.daemon.log().contains("-password")));
}

#[test]
fn a_copy_that_is_changed_frozen_or_deleted_is_restored() {
    let Some((site, secret, _replicas)) = &start(None) else { return };
    site.put(secret, "first-password");
    let team = add_namespace(site, true);
    let emptied = json!({".dockerconfigjson": "e30="});
    for damage in [json!({"data": emptied}), json!({"data": emptied, "immutable": true})] {
        site.wait_for(&team, secret, "first-password");
        site.admin.patch(&path(&team, secret), &damage).ok();
    }
    site.wait_for(&team, secret, "first-password");
    site.admin.delete(&path(&team, secret)).ok();
    site.wait_for(&team, secret, "first-password");
}

#[test]
fn secrets_that_credhook_did_not_create_are_never_touched() {
    let Some((site, secret, replicas)) = &start(None) else { return };
    site.put(secret, "first-password");
    let (admin, origin) = (&site.admin, &site.release.name);
    let put = |namespace: &str, password| {
        admin.apply(&path(namespace, secret), &login(secret, password)).ok()
    };
    let [team, own, imitator] = [true, false, false].map(|selected| add_namespace(site, selected));
    site.wait_for(&team, secret, "first-password");
    let mut imitation = admin.get(&path(&team, secret)).ok();
    let marks = &imitation["metadata"];
    imitation["metadata"] = json!({
        "name": secret, "labels": marks["labels"], "annotations": marks["annotations"],
    });
    let theirs = [
        (&own, put(&own, "their-password")),
        (&imitator, admin.create(&secrets_in(&imitator), &imitation).ok()),
    ];
    site.label(&own, Some("selected"));
    site.label(origin, Some("selected"));
    wait_until_all_log(replicas, "leaving alone a Secret that credhook did not create");

    let source = put(origin, "second-password");
    site.wait_for(&team, secret, "second-password");
    // Once the last of these has lost its copy, the others have had their turn.
    [&own, origin, &team].into_iter().for_each(|namespace| site.label(namespace, None));
    wait_until_gone(admin, &path(&team, secret));
    for (namespace, stored) in theirs.into_iter().chain([(origin, source)]) {
        assert_eq!(admin.get(&path(namespace, secret)).ok(), stored);
    }
}

#[test]
fn a_source_that_is_no_pull_secret_is_not_copied() {
    let Some((site, secret, replicas)) = &start(None) else { return };
    let opaque = json!({"metadata": {"name": secret}, "stringData": {"password": "x"}});
    site.admin.create(&secrets_in(&site.release.name), &opaque).ok();
    let team = add_namespace(site, true);
    wait_until_all_log(replicas, "its type is not kubernetes.io/dockerconfigjson");
    assert!(replicas[0].metric("credhook_secret_sync_failures_total") >= 1.0);
    assert_eq!(site.admin.get(&path(&team, secret)).status, 404);
}

#[test]
fn each_namespace_gets_a_pull_secret_built_from_its_own_key() {
    let Some((site, secret, replicas)) = &start(Some(json!({"gcpKey": "user-gcp-sa"}))) else {
        return;
    };
    let key = |id: &str| format!("{}\n", json!({"type": "service_account", "private_key": id}));
    let put_key = |namespace: &str, text: &str| {
        let data = json!({"user-gcp-sa.json": text});
        let secret = json!({
            "apiVersion": "v1", "kind": "Secret",
            "metadata": {"name": "user-gcp-sa"}, "stringData": data,
        });
        site.admin.apply(&path(namespace, "user-gcp-sa"), &secret).ok();
    };
    let [ada, bob] = [(); 2].map(|()| add_namespace(site, true));
    put_key(&ada, &key("adas-key"));
    put_key(&bob, &key("bobs-key"));
    site.wait_for(&bob, secret, "bobs-key");
    site.wait_for(&ada, secret, "adas-key");
    let config: Value = serde_json::from_str(&site.config(&ada, secret)).unwrap();
    let hosts: Vec<_> = config["auths"].as_object().unwrap().keys().collect();
    assert_eq!(hosts, ["gcr.io", "us-docker.pkg.dev"]);
    let auth = decoded(&config["auths"]["gcr.io"]["auth"]);
    assert_eq!(auth, format!("_json_key:{}", key("adas-key")));

    put_key(&ada, &key("rotated-key"));
    site.wait_for(&ada, secret, "rotated-key");
    put_key(&ada, "half-a-key");
    wait_until_all_log(replicas, "is not a service account key");
    site.admin.delete(&path(&bob, "user-gcp-sa")).ok();
    wait_until_gone(&site.admin, &path(&bob, secret));
    site.wait_for(&ada, secret, "rotated-key");
    assert!(replicas.iter().all(|replica| !replica.daemon.log().contains("-key")));
}

#[test]
fn without_the_chart_credhook_itself_removes_the_unused_copies_of_a_rule_that_is_gone() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let [origin, builds, team, secret] = ["origin", "builds", "team", "pull"].map(unique);
    admin.add_namespace(&origin, &json!({}));
    [&builds, &team].iter().for_each(|name| admin.add_namespace(name, &json!({&origin: "yes"})));
    let volume =
        json!({"name": "docker", "projected": {"sources": [{"secret": {"name": secret}}]}});
    admin.create(&pods_in(&builds), &pod_with("builder", &json!({"volumes": [volume]}))).ok();
    admin.create(&secrets_in(&origin), &login(&secret, "password")).ok();
    let policy = json!({"pullSecrets": [copy_rule(&secret, &origin)]});
    let credhook = Credhook::start(&policy.to_string(), Some(admin));
    wait_for_secret(admin, &builds, &secret);
    wait_for_secret(admin, &team, &secret);

    credhook.scratch.write("policy.yaml", "{}");
    wait_until_gone(admin, &path(&team, &secret));
    admin.get(&path(&builds, &secret)).ok();
    admin.get(&path(&origin, &secret)).ok();
}
