//! The Profile failure, from the CRD that prunes to the write that would erase an account.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cluster_tests::{
    Client, ControlPlane, Credhook, Release, Reply, eventually, object_of, open_object, wait_until,
};
use serde_json::{Value, json};

use super::fixture::wait_until_refused;
use crate::credhook::profiles::{CRD, PROFILES, crd, google};

const ADA: &str = "/apis/kubeflow.org/v1/profiles/ada";
const PLUGINS: &str = "/properties/spec/properties/plugins";
const DOWN: &str = "failed calling webhook";

/// With a status subresource, and with this schema at this pointer in each version's.
fn profile_crd(pointer: &str, schema: &Value) -> Value {
    let mut crd = crd(&["v1", "v1beta1"]);
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        version["subresources"] = json!({"status": {}});
        let root = &mut version["schema"]["openAPIV3Schema"];
        root["properties"]["status"] = open_object();
        *root.pointer_mut(pointer).unwrap() = schema.clone();
    }
    crd
}

fn sound_crd() -> Value {
    profile_crd("/properties/status", &open_object())
}

/// Each CRD that prunes, with what the guard says that it drops.
fn pruning_crds() -> [(Value, &'static str); 7] {
    let (bare, text) = (json!({"type": "object"}), json!({"type": "string"}));
    let (item, spec) = (format!("{PLUGINS}/items"), format!("{PLUGINS}/items/properties/spec"));
    let known =
        json!({"gcpServiceAccount": text, "awsIamRole": text, "annotateOnly": {"type": "boolean"}});
    let under_spec = "v1 drops what is under spec.plugins[*].spec \
                      (give it `x-kubernetes-preserve-unknown-fields: true` in v1)";
    [
        (profile_crd(&spec, &bare), under_spec),
        (profile_crd(&spec, &object_of(known)), under_spec),
        (profile_crd(&item, &object_of(json!({"kind": text}))), under_spec),
        (profile_crd(&item, &bare), "v1 drops spec.plugins[*].kind (declare it again in v1)"),
        (
            profile_crd(&item, &object_of(json!({"spec": open_object()}))),
            "v1 drops spec.plugins[*].kind",
        ),
        (profile_crd("/properties/spec", &bare), "v1 drops spec.plugins (declare it again in v1)"),
        (
            profile_crd("/properties/spec", &object_of(json!({"owner": text}))),
            "v1 drops spec.plugins ",
        ),
    ]
}

fn annotated(crd: &Value, value: Option<&str>) -> Value {
    let mut crd = crd.clone();
    crd["metadata"]["annotations"] = json!({"credhook.io/allow-pruning": value});
    crd
}

fn rehearse(admin: &Client, crd: &Value) -> Reply {
    admin.patch(&format!("{CRD}?dryRun=All"), crd)
}

fn profile(name: &str, plugins: &Value) -> Value {
    json!({
        "apiVersion": "kubeflow.org/v1", "kind": "Profile",
        "metadata": {"name": name}, "spec": {"plugins": plugins},
    })
}

fn plugins() -> Value {
    let custom = json!({"kind": "Vault", "spec": {"role": "ada"}});
    json!([google("kf-ada@acme-ml.iam.gserviceaccount.com"), custom])
}

fn install(admin: &Client) -> Option<(Release, Credhook)> {
    let mut release = Release::new(admin)?;
    admin.install_crd(&sound_crd()).ok();
    release.apply(&json!({"policy": {"profiles": {}}, "webhook": {"timeoutSeconds": 30}}));
    let [credhook] = release.start().map(Credhook::when_ready);
    eventually("Profiles are admitted", || {
        admin.dry_run(PROFILES, &profile("ada", &plugins())).is_ok().then_some(())?;
        (credhook.metric(r#"credhook_requests_total{endpoint="validate""#) > 0.0).then_some(())
    });
    Some((release, credhook))
}

#[test]
fn each_pruning_crd_is_refused_and_if_it_is_forced_in_no_write_erases_a_plugin() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin();
    let Some(_running) = install(admin) else { return };
    // Nothing is stored yet, and that makes no difference.
    for (crd, reason) in pruning_crds() {
        wait_until_refused(reason, || rehearse(admin, &crd));
    }
    let mut typed = open_object();
    typed["properties"] = json!({"gcpServiceAccount": {"type": "string"}});
    rehearse(admin, &profile_crd(&format!("{PLUGINS}/items/properties/spec"), &typed)).ok();

    admin.create(PROFILES, &profile("ada", &plugins())).ok();
    let stored = || admin.get(ADA).body["spec"]["plugins"].clone();
    let write_status =
        |turn: usize| admin.patch(&format!("{ADA}/status"), &json!({"status": {"turn": turn}}));
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        // As a controller does, so that some writes come while the CRD is changing.
        scope.spawn(|| (1..5000).take_while(|_| !is_over.load(Relaxed)).map(write_status).count());
        for (crd, _) in pruning_crds() {
            let reply = admin.patch(CRD, &annotated(&crd, Some("true")));
            assert!(
                reply.is_ok() && reply.warnings.concat().contains("let through by"),
                "{reply:?}"
            );
            wait_until("the CRD prunes", || stored() != plugins());
            let lost = "would lose what the Profile's plugins hold";
            wait_until_refused(lost, || write_status(0));
            wait_until_refused(lost, || admin.patch(ADA, &json!({"spec": {"plugins": []}})));
            wait_until_refused(lost, || admin.dry_run(PROFILES, &profile("bob", &plugins())));
            admin.patch(CRD, &annotated(&sound_crd(), None)).ok();
            wait_until("the plugins are back", || stored() == plugins());
        }
        wait_until("the status can be written again", || write_status(0).is_ok());
        is_over.store(true, Relaxed);
    });
    assert_eq!(stored(), plugins());

    // A client that read the Profile while it was pruned still has the right resourceVersion.
    let [.., (dropping, _)] = pruning_crds();
    admin.patch(CRD, &annotated(&dropping, Some("true"))).ok();
    let read = eventually("the CRD prunes", || {
        Some(admin.get(ADA).body).filter(|read| read["spec"] == json!({}))
    });
    admin.patch(CRD, &annotated(&sound_crd(), None)).ok();
    wait_until_refused("pruned plugins until a moment ago", || admin.replace(ADA, &read));
    assert_eq!(stored(), plugins());
}

#[test]
fn an_outage_refuses_only_what_could_change_a_plugin() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin();
    let Some((_release, credhook)) = install(admin) else { return };
    admin.create(PROFILES, &profile("ada", &plugins())).ok();
    admin.create(PROFILES, &profile("custom", &json!([plugins()[1]]))).ok();
    drop(credhook);

    admin.patch(ADA, &json!({"metadata": {"finalizers": ["profile-finalizer"]}})).ok();
    admin.patch(&format!("{ADA}/status"), &json!({"status": {"seen": true}})).ok();
    admin.replace(ADA, &admin.get(ADA).ok()).ok();
    admin.create(PROFILES, &profile("plain", &json!([]))).ok();
    admin.patch(&format!("{PROFILES}/plain"), &json!({"spec": {"plugins": null}})).ok();
    admin.patch(&format!("{PROFILES}/plain/status"), &json!({"status": {"seen": true}})).ok();
    assert!(admin.patch(ADA, &json!({"spec": {"plugins": []}})).refusal().contains(DOWN));
    assert!(admin.create(PROFILES, &profile("bob", &plugins())).refusal().contains(DOWN));

    let [(bare_spec, _), ..] = pruning_crds();
    admin.patch(CRD, &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    for value in [None, Some("false")] {
        assert!(rehearse(admin, &annotated(&bare_spec, value)).refusal().contains(DOWN));
    }
    let custom = format!("{PROFILES}/custom/status");
    let [_, (known_keys, _), .., (no_list, _)] = pruning_crds();
    let ada = format!("{ADA}/status");
    for (turn, (crd, path)) in
        [(bare_spec, &ada), (known_keys, &custom), (no_list, &ada)].iter().enumerate()
    {
        let before = admin.get(path).ok()["spec"].take();
        admin.patch(CRD, &annotated(crd, Some(&turn.to_string()))).ok();
        wait_until("the CRD prunes", || {
            let now = admin.get(path);
            now.is_ok() && now.body["spec"] != before
        });
        assert!(admin.patch(path, &json!({"status": {"seen": false}})).refusal().contains(DOWN));
        admin.patch(CRD, &annotated(&sound_crd(), Some("mend"))).ok();
        wait_until("it is back", || admin.get(path).body["spec"] == before);
    }

    admin.delete(ADA).ok();
    admin.patch(ADA, &json!({"metadata": {"finalizers": null}})).ok();
    assert_eq!(admin.get(ADA).status, 404);
}
