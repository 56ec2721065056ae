//! A change of policy, which reaches each replica at its own time.

use cluster_tests::{
    ControlPlane, Credhook, pod, pod_with, pods_in, pull_secret, secrets_in, unique, wait_until,
};
use serde_json::json;

use super::fixture::{PRIVATE, Tenant, copy_rule, patch_of, review, wait_for_secret};
use crate::chart::fixture::wait_until_gone;

#[test]
fn a_renamed_secret_is_made_before_it_is_named_and_the_old_one_outlasts_its_users() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let [origin, idle, busy, old, new] = ["origin", "idle", "busy", "old", "new"].map(unique);
    admin.add_namespace(&origin, &json!({}));
    admin.create(&secrets_in(&origin), &pull_secret(&old)).ok();
    for team in [&idle, &busy] {
        admin.add_namespace(team, &json!({&origin: "yes"}));
    }
    let mut user = pod_with(PRIVATE, &json!({"imagePullSecrets": [{"name": old}]}));
    user["metadata"] = json!({"name": "user"});
    admin.create(&pods_in(&busy), &user).ok();
    let policy = |secret| json!({"pullSecrets": [copy_rule(secret, &origin)]}).to_string();
    let [early, late] = [(); 2].map(|()| Credhook::start(&policy(&old), Some(admin)).when_ready());
    let names = |replica: &Credhook, secret: &str| {
        patch_of(replica.post("/mutate", review(&idle, &pod(PRIVATE))))
            .contains(&format!("\"{secret}\""))
    };
    let path = |team: &str, secret: &str| format!("{}/{secret}", secrets_in(team));
    let uid = || admin.get(&path(&idle, &old)).ok()["metadata"]["uid"].clone();
    let first_uid = uid();

    early.scratch.write("policy.yaml", policy(&new));
    early.wait_for_log("cannot use the source of a pull secret");
    assert!(names(&early, &old));
    wait_until("it is pending", || early.metric("credhook_policy_pending") == 1.0);

    admin.create(&secrets_in(&origin), &pull_secret(&new)).ok();
    wait_until("the old name is no longer given", || !names(&early, &old));
    assert!(names(&early, &new));
    admin.get(&path(&idle, &new)).ok();
    wait_for_secret(admin, &busy, &new);
    wait_until("none waits", || early.metric("credhook_policy_pending") == 0.0);

    // By the time that its own claim has lapsed, it has had several turns at deleting.
    wait_until("only the late replica claims the old name", || {
        let leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
        let lease = admin.get(&format!("{leases}/{}", Credhook::installation())).ok();
        let claims = lease["metadata"]["annotations"].to_string();
        claims.matches(&format!("[\\\"{old}\\\"")).count() == 1
    });
    assert!(names(&late, &old));
    assert_eq!(uid(), first_uid);

    late.scratch.write("policy.yaml", policy(&new));
    wait_until_gone(admin, &path(&idle, &old));
    admin.get(&path(&busy, &old)).ok();
    let finish = json!({"status": {"phase": "Succeeded"}});
    admin.patch(&format!("{}/user/status", pods_in(&busy)), &finish).ok();
    wait_until_gone(admin, &path(&busy, &old));
    wait_for_secret(admin, &origin, &old);
}

#[test]
fn under_audit_a_pod_is_logged_and_counted_and_stored_as_it_came() {
    let Some(tenant) = Tenant::new("{mode: audit, pullSecrets: [{name: trial, secret: pull}]}")
    else {
        return;
    };
    let stored = tenant.admit(&pod(PRIVATE));
    assert_eq!(
        (stored.pull_secrets(), stored.object["metadata"].get("annotations")),
        (vec![], None)
    );
    let counted = r#"credhook_decisions_total{rule="trial",outcome="would-apply"}"#;
    assert_eq!(tenant.credhook.metric(counted), 1.0);
    let line = r#""result":"allowed","rules":"","audited":"trial""#;
    wait_until("it is logged", || tenant.credhook.daemon.log().contains(line));
}
