//! The Profile failure, from the CRD that prunes to the status write that would erase an account.

use cluster_tests::{Client, ControlPlane, Credhook, Release, Reply, eventually};
use serde_json::{Value, json};

use super::fixture::wait_until_refused;
use crate::credhook::profiles::{CRD, PROFILES, crd, google};

const BOTH: &[&str] = &["v1", "v1beta1"];

/// With a status subresource, and a description that makes each one differ.
fn profile_crd(keeping: &[&str], description: &str) -> Value {
    let mut crd = crd(keeping);
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        version["subresources"] = json!({"status": {}});
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = json!({
            "type": "object", "x-kubernetes-preserve-unknown-fields": true, "description": description,
        });
    }
    crd
}

fn annotated(mut crd: Value, value: Option<&str>) -> Value {
    crd["metadata"]["annotations"] = json!({"credhook.io/allow-pruning": value});
    crd
}

fn rehearse(admin: &Client, crd: &Value) -> Reply {
    admin.patch(&format!("{CRD}?dryRun=All"), crd)
}

#[test]
fn the_pruning_crd_is_refused_and_if_it_is_forced_in_no_status_write_erases_the_account() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin();
    let Some(mut release) = Release::new(admin) else { return };
    let (pruning, fixed) = (profile_crd(&[], "pruning"), profile_crd(BOTH, "fixed"));
    admin.install_crd(&profile_crd(BOTH, "first")).ok();
    let plugins = json!([google("kf-ada@acme-ml.iam.gserviceaccount.com")]);
    let profile = json!({
        "apiVersion": "kubeflow.org/v1", "kind": "Profile",
        "metadata": {"name": "ada"}, "spec": {"plugins": plugins},
    });
    admin.create(PROFILES, &profile).ok();
    let values = |policy: Value| json!({"policy": policy, "webhook": {"timeoutSeconds": 30}});

    release.apply(&values(json!({"profiles": {}})));
    let [credhook] = release.start().map(Credhook::when_ready);
    eventually("the guard audits", || {
        let reply = rehearse(admin, &pruning);
        assert!(reply.is_ok(), "{reply:?}");
        reply.warnings.concat().contains("audit only, or this would be refused").then_some(())
    });

    release.apply(&values(json!({"profiles": {}, "crdGuard": {"crds": ["*.kubeflow.org"]}})));
    let reason = "v1 drops what is under spec.plugins[*].spec \
                  (give it `x-kubernetes-preserve-unknown-fields: true` in v1)";
    wait_until_refused(reason, || rehearse(admin, &pruning));
    assert!(admin.patch(CRD, &annotated(pruning.clone(), Some("no"))).refusal().contains(reason));
    let reply = admin.patch(CRD, &fixed);
    assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
    let (path, status) = (format!("{PROFILES}/ada"), json!({"status": {"seen": true}}));
    admin.patch(&format!("{path}/status"), &status).ok();

    let reply = admin.patch(CRD, &annotated(pruning.clone(), Some("true")));
    assert!(reply.is_ok() && reply.warnings.concat().contains("let through by"), "{reply:?}");
    let stored = || admin.get(&path).ok()["spec"]["plugins"].clone();
    eventually("the CRD prunes", || {
        (stored() != plugins && credhook.metric("credhook_profile_crd_prunes") == 1.0).then_some(())
    });
    let refusal =
        admin.patch(&format!("{path}/status"), &json!({"status": {"seen": false}})).refusal();
    assert!(refusal.contains("would lose the specs of the Profile's plugins"), "{refusal}");
    admin.patch(CRD, &annotated(fixed.clone(), None)).ok();
    eventually("the account is back", || (stored() == plugins).then_some(()));

    drop(credhook);
    for crd in [&pruning, &annotated(pruning.clone(), Some("true")), &fixed] {
        let reply = rehearse(admin, crd);
        assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
    }
}
