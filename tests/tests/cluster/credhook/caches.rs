//! Caches that are behind, cannot fill, or have lost the API server.

use cluster_tests::{
    Client, ControlPlane, Credhook, key_secret, pod, pod_with, unique, wait_until,
};
use serde_json::json;

use super::fixture::{CREDENTIALS, Tenant, patch_of, review};

const POLICY: &str = "gcpCredentials:
  - {key: {secret: user-gcp-sa}, namespaceSelector: {matchLabels: {team: ml}}}";

fn add_team(tenant: &Tenant) -> String {
    let name = unique("team");
    tenant.add_namespace(&name, json!({"team": "ml"}));
    let key = key_secret("user-gcp-sa", "user-gcp-sa.json");
    tenant.admin.create(&format!("/api/v1/namespaces/{name}/secrets"), &key).ok();
    name
}

fn grant(admin: &Client, user: &str, verbs: &[&str]) {
    let rules = json!([
        {"apiGroups": [""], "resources": ["namespaces", "serviceaccounts"], "verbs": verbs},
        {
            "apiGroups": [""], "resources": ["secrets"], "resourceNames": ["user-gcp-sa"],
            "verbs": verbs,
        },
    ]);
    admin.grant(user, &rules);
}

#[test]
fn the_first_pod_of_a_new_namespace_is_patched() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    for _ in 0..10 {
        let stored = tenant.admit_in(&add_team(&tenant), &pod("nginx"));
        assert_eq!(stored.env("main", CREDENTIALS).len(), 1, "{}", stored.warnings);
    }
}

#[test]
fn a_miss_asks_the_server_and_readiness_waits_for_the_caches() {
    let Some(cluster) = ControlPlane::shared() else { return };
    // One who may get but not list has caches that are behind for as long as the test likes.
    let (admin, user) = (cluster.admin(), unique("credhook"));
    grant(admin, &user, &["get"]);
    let tenant = Tenant::with(admin, Credhook::start(POLICY, Some(&admin.as_user(&user))));
    let team = add_team(&tenant);
    assert_eq!(tenant.admit_in(&team, &pod("nginx")).env("main", CREDENTIALS).len(), 1);
    assert!(tenant.credhook.metric("credhook_cache_misses_total") >= 3.0);

    let waiting = "waiting to list namespaces, serviceaccounts, secrets/user-gcp-sa\n";
    assert_eq!(tenant.credhook.probe("/readyz"), (503, waiting.into()));
    assert_eq!(tenant.credhook.probe("/healthz").0, 200);
    let failure = tenant.credhook.wait_for_log("cannot watch the cluster; trying again");
    assert!(failure["error"].as_str().unwrap().contains("forbidden"), "{failure}");

    grant(admin, &user, &["list", "watch"]);
    let credhook = tenant.credhook.when_ready();
    let misses = credhook.metric("credhook_cache_misses_total");
    assert!(patch_of(credhook.post("/mutate", review(&team, &pod("nginx")))).contains(CREDENTIALS));
    assert_eq!(credhook.metric("credhook_cache_misses_total"), misses);
}

#[test]
fn a_reloaded_policy_gets_the_watches_that_it_needs() {
    let Some(tenant) = Tenant::new("{}") else { return };
    let team = add_team(&tenant);
    tenant.credhook.scratch.write("policy.yaml", POLICY);
    let is_patched = || !tenant.admit_in(&team, &pod("nginx")).env("main", CREDENTIALS).is_empty();
    wait_until("the new policy applies", is_patched);
    assert_eq!(tenant.credhook.probe("/readyz").0, 200);

    tenant.admin.delete(&format!("/api/v1/namespaces/{team}/secrets/user-gcp-sa")).ok();
    wait_until("the deletion is seen", || !is_patched());
}

#[test]
fn it_serves_from_its_caches_while_the_api_server_is_away_and_then_recovers() {
    let Some(mut cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin().clone();
    let tenant = Tenant::with(&admin, Credhook::start(POLICY, Some(&admin)).when_ready());
    let (team, credhook) = (add_team(&tenant), &tenant.credhook);
    let post = |namespace: &str| credhook.post("/mutate", review(namespace, &pod("nginx")));
    wait_until("the caches have the team", || {
        let misses = credhook.metric("credhook_cache_misses_total");
        post(&team);
        credhook.metric("credhook_cache_misses_total") == misses
    });

    cluster.stop_api_server();
    credhook.wait_for_log("cannot watch the cluster; trying again");
    assert!(patch_of(post(&team)).contains(CREDENTIALS));
    let unknown = post("never-seen");
    assert!(unknown.1.contains("the namespace's labels could not be read"), "{unknown:?}");
    assert_eq!(patch_of(unknown), "");
    assert_eq!(credhook.probe("/readyz").0, 200);

    cluster.start_api_server();
    let leave = json!({"metadata": {"labels": {"team": null}}});
    wait_until("the label is gone", || {
        admin.patch(&format!("/api/v1/namespaces/{team}"), &leave).is_ok()
    });
    wait_until("the watch is back", || patch_of(post(&team)).is_empty());
}

#[test]
fn a_pod_gets_the_identity_that_its_account_was_given_just_before() {
    let Some(cluster) = ControlPlane::shared() else { return };
    // One who may list but not watch has caches that are behind for as long as the test likes.
    let (admin, user, team) = (cluster.admin(), unique("credhook"), unique("team"));
    admin.add_namespace(&team, &json!({}));
    grant(admin, &user, &["get", "list"]);
    let policy = "gcpCredentials: [{federation: {fromServiceAccount: true}}]";
    let behind = Credhook::start(policy, Some(&admin.as_user(&user))).when_ready();
    let watching = Credhook::start(policy, Some(admin)).when_ready();
    let step = pod_with("nginx", &json!({"serviceAccountName": "default"}));
    let patch = |credhook: &Credhook| patch_of(credhook.post("/mutate", review(&team, &step)));
    for number in 0..25 {
        let provider =
            format!("projects/{number}/locations/global/workloadIdentityPools/a/providers/b");
        let annotations = json!({"cloud.google.com/workload-identity-provider": provider});
        let account = format!("/api/v1/namespaces/{team}/serviceaccounts/default");
        admin.patch(&account, &json!({"metadata": {"annotations": annotations}})).ok();
        assert!(patch(&watching).contains(&provider) && patch(&behind).contains(&provider));
    }

    let calls = || watching.metric("credhook_cache_misses_total");
    let before = calls();
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope
                .spawn(|| (0..10).for_each(|_| assert!(patch(&watching).contains("projects/24/"))));
        }
    });
    assert!(calls() - before < 10.0, "200 pods cost {} calls", calls() - before);
}
