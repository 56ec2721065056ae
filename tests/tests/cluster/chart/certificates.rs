//! The certificate that credhook manages itself.

use cluster_tests::{ControlPlane, Credhook, Release, eventually, secrets_in, wait_until};
use serde_json::{Value, json};

use super::fixture::{Certificates, MUTATING, assert_no_pod_is_missed, create_patched_pod};

/// A release that is not applied yet, its values, and a namespace that it selects.
fn prepare() -> Option<(Release, Value, String)> {
    let release = Release::new(ControlPlane::shared()?.admin())?;
    let team = format!("{}-team", release.name);
    release.admin().add_namespace(&team, &release.labels());
    let values = json!({
        "policy": {"pullSecrets": [{"secret": "pull", "namespaceSelector": release.selector()}]},
        "webhook": {"failurePolicy": "Fail", "timeoutSeconds": 30},
        "certificates": {"selfManaged": {"rotationPause": "3s"}},
    });
    Some((release, values, team))
}

fn certificates(release: &Release) -> Certificates<'_> {
    Certificates { admin: release.admin(), release: &release.name }
}

fn addresses(replicas: &[Credhook]) -> Vec<String> {
    replicas.iter().map(|replica| replica.address.clone()).collect()
}

#[test]
fn replicas_that_start_together_share_one_ca_and_are_ready_only_once_it_is_published() {
    let Some((mut release, values, team)) = prepare() else { return };
    release.apply(&values);
    let replicas = release.start::<3>().map(Credhook::when_ready);
    let registration = release.admin().get(&format!("{MUTATING}/{}", release.name)).ok();
    assert!(registration["webhooks"][0]["clientConfig"]["caBundle"].is_string());

    certificates(&release).served_by(&addresses(&replicas), "");
    eventually("pods are patched", || create_patched_pod(release.admin(), &team).ok());
    let logs = replicas.each_ref().map(|replica| replica.daemon.log()).concat();
    assert_eq!(logs.matches("new CA added").count(), 1, "{logs}");
    assert!(!logs.contains("PRIVATE KEY"));
}

#[test]
fn a_renewal_and_a_ca_rotation_fail_no_request() {
    let Some((mut release, values, team)) = prepare() else { return };
    release.apply(&values);
    let replicas = release.start::<2>().map(Credhook::when_ready);
    assert_no_pod_is_missed(release.admin(), &team, || {
        certificates(&release).renew(&addresses(&replicas));
        certificates(&release).rotate(&addresses(&replicas));
    });
}

#[test]
fn a_certificate_is_renewed_as_time_passes() {
    let Some((mut release, mut values, _)) = prepare() else { return };
    values["certificates"]["selfManaged"]["certLifetime"] = "10s".into();
    release.apply(&values);
    let [replica] = release.start().map(Credhook::when_ready);
    let expiry = || replica.metric("credhook_certificate_expiry_timestamp_seconds");
    let first = expiry();
    wait_until("a later certificate is served", || expiry() > first);
}

#[test]
fn the_ca_bundle_follows_the_registration_through_applies_and_replacements() {
    let Some((mut release, mut values, _)) = prepare() else { return };
    release.apply(&json!({}));
    let replicas = release.start::<1>().map(Credhook::when_ready);
    let rules = values["policy"]["pullSecrets"].clone();
    let other =
        json!({"secret": "pull", "namespaceSelector": {"matchLabels": {&release.name: "too"}}});
    values["policy"]["pullSecrets"] = json!([rules[0], other]);
    release.apply(&values);
    let bundle = certificates(&release).published();

    // With no replica to put it back, the bundle must survive an apply by itself.
    drop(replicas);
    values["policy"]["pullSecrets"] = rules;
    release.apply(&values);
    assert_eq!(certificates(&release).published(), bundle);

    let _replicas = release.start::<1>().map(Credhook::when_ready);
    let path = format!("{MUTATING}/{}", release.name);
    let mut bare = release.object("MutatingWebhookConfiguration").clone();
    bare["metadata"]["resourceVersion"] =
        release.admin().get(&path).ok()["metadata"]["resourceVersion"].take();
    release.admin().replace(&path, &bare).ok();
    assert_eq!(certificates(&release).published(), bundle);
}

#[test]
fn someone_elses_secret_of_the_same_name_is_left_alone() {
    let Some((mut release, values, _)) = prepare() else { return };
    let theirs = json!({"metadata": {"name": format!("{}-tls", release.name)}});
    let theirs = release.admin().create(&secrets_in(&release.name), &theirs).ok();
    release.apply(&values);
    let [replica] = release.start();
    let says_why = || replica.daemon.log().contains("credhook did not create the Secret");
    wait_until("credhook says why it has no certificate", says_why);
    assert_eq!(replica.probe("/readyz").0, 503);

    let path = certificates(&release).secret_path();
    assert_eq!(release.admin().get(&path).ok(), theirs);
    release.admin().delete(&path).ok();
    let _ready = replica.when_ready();
}
