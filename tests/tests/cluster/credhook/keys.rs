//! Key files mounted into stored pods.

use cluster_tests::{Credhook, eventually, key_secret, pod, pod_with, stand_in_webhook};
use serde_json::{Value, json};

use super::fixture::{CREDENTIALS, Stored, Tenant, patch_of, review};

const POLICY: &str =
    "gcpCredentials: [{key: {secret: user-gcp-sa}, skipContainers: [istio-proxy]}]";
const DIRECTORY: &str = "/secret/gcp-credentials";
const FILE: &str = "/secret/gcp-credentials/user-gcp-sa.json";
const VOLUME: &str = "gcp-credentials-user-gcp-sa";

pub fn tenant_with_key(policy: &str) -> Option<Tenant> {
    let tenant = Tenant::new(policy)?;
    tenant.create("secrets", &key_secret("user-gcp-sa", "user-gcp-sa.json"));
    Some(tenant)
}

fn container(name: &str) -> Value {
    json!({"name": name, "image": "nginx"})
}

#[track_caller]
fn assert_has_key(stored: &Stored, container: &str) {
    assert_eq!(stored.env(container, CREDENTIALS), [FILE]);
    assert_eq!(stored.volume_at(container, DIRECTORY)["secret"]["secretName"], "user-gcp-sa");
}

#[track_caller]
fn assert_has_no_key(stored: &Stored, container: &str) {
    assert_eq!(stored.container(container)["env"], json!(null));
    assert_ne!(stored.volume_at(container, DIRECTORY)["secret"]["secretName"], "user-gcp-sa");
}

#[test]
fn the_key_is_mounted_as_use_gcp_secret_mounts_it() {
    let Some(tenant) = tenant_with_key(POLICY) else { return };
    let containers = [container("main"), container("istio-proxy")];
    let spec = json!({"containers": containers, "initContainers": [container("init")]});
    let stored = tenant.admit(&pod_with("", &spec));
    for name in ["main", "init"] {
        assert_has_key(&stored, name);
        assert_eq!(stored.env(name, "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"), [FILE]);
        assert_eq!(stored.volume_at(name, DIRECTORY)["name"], VOLUME);
        // So that a user who is not root, and has no `fsGroup`, may read it.
        assert_eq!(stored.volume_at(name, DIRECTORY)["secret"]["defaultMode"], 0o644);
    }
    assert_has_no_key(&stored, "istio-proxy");
    assert_eq!(stored.warnings, "");
    tenant.credhook.wait_for_log("review");
    assert!(!tenant.credhook.daemon.log().contains("not-for-the-log"));
}

#[test]
fn a_container_with_its_own_credentials_is_left_alone_and_the_rest_are_patched() {
    let Some(tenant) = tenant_with_key(POLICY) else { return };
    let mut main = container("main");
    main["env"] = json!([{"name": CREDENTIALS, "value": "/own.json"}]);
    let stored = tenant.admit(&pod_with("", &json!({"containers": [main, container("wait")]})));
    assert_eq!(stored.container("main")["env"], main["env"]);
    assert_eq!(*stored.volume_at("main", DIRECTORY), json!(null));
    assert_has_key(&stored, "wait");
}

#[test]
fn credentials_never_point_at_the_users_volume_of_our_name() {
    let Some(tenant) = tenant_with_key(POLICY) else { return };
    let theirs = json!({"name": VOLUME, "secret": {"secretName": "other", "defaultMode": 420}});
    let stored = tenant.admit(&pod_with("nginx", &json!({"volumes": [theirs]})));
    assert_has_key(&stored, "main");
    assert_eq!(stored.object["spec"]["volumes"][0], theirs);

    let mut main = container("main");
    main["volumeMounts"] = json!([{"name": VOLUME, "mountPath": DIRECTORY}]);
    let spec = json!({"volumes": [theirs], "containers": [main, container("wait")]});
    let stored = tenant.admit(&pod_with("", &spec));
    assert_has_no_key(&stored, "main");
    assert_has_key(&stored, "wait");
    stored.assert_warns("container `main` has its own volume at `/secret/gcp-credentials`");
}

#[test]
fn a_missing_secret_or_file_is_a_warning_and_no_mount() {
    let Some(tenant) = Tenant::new(POLICY) else { return };
    let stored = tenant.admit(&pod("nginx"));
    assert_has_no_key(&stored, "main");
    stored.assert_warns("the Secret `user-gcp-sa` is not in this namespace");

    tenant.create("secrets", &key_secret("user-gcp-sa", "key.json"));
    let stored = tenant.admit(&pod("nginx"));
    assert_has_no_key(&stored, "main");
    stored.assert_warns("has no file `user-gcp-sa.json`");
}

#[test]
fn a_secret_with_dots_or_a_long_name_still_makes_a_valid_volume() {
    let name = format!("key.{}.example.com", "x".repeat(42));
    let policy = format!("gcpCredentials: [{{key: {{secret: {name}, file: key.json}}}}]");
    let Some(tenant) = Tenant::new(&policy) else { return };
    tenant.create("secrets", &key_secret(&name, "key.json"));
    let stored = tenant.admit(&pod("nginx"));
    assert_eq!(stored.volume_at("main", DIRECTORY)["secret"]["secretName"], name);
    assert_eq!(stored.env("main", CREDENTIALS), ["/secret/gcp-credentials/key.json"]);
}

#[test]
fn a_service_account_that_enforces_mountable_secrets_gets_only_those_it_lists() {
    let policy = format!("pullSecrets: [{{secret: gcr-pull}}]\n{POLICY}");
    let Some(tenant) = tenant_with_key(&policy) else { return };
    let admit_as = |name: &str, secrets: Value| {
        let annotations = json!({"kubernetes.io/enforce-mountable-secrets": "true"});
        let metadata = json!({"name": name, "annotations": annotations});
        tenant.create("serviceaccounts", &json!({"metadata": metadata, "secrets": secrets}));
        tenant.admit(&pod_with("nginx", &json!({"serviceAccountName": name})))
    };
    let stored = admit_as("strict", json!([]));
    assert_has_no_key(&stored, "main");
    assert!(stored.pull_secrets().is_empty());
    stored.assert_warns("`user-gcp-sa` not added: the pod's ServiceAccount enforces mountable");
    stored.assert_warns("`gcr-pull` not added");
    assert_has_key(&admit_as("lists-it", json!([{"name": "user-gcp-sa"}])), "main");
}

/// A MutatingAdmissionPolicy would run before webhooks, so this has to be one, named to run after.
fn register_sidecar_injector(tenant: &Tenant) {
    let patch = json!([{"op": "add", "path": "/spec/containers/-", "value": container("sidecar")}]);
    let name = format!("{}-then-injector", tenant.name);
    let respond = move |_: &Value| json!({"allowed": true, "patch": patch});
    stand_in_webhook(&tenant.admin, (&name, "/mutate"), tenant.pod_webhook(), respond);
}

#[test]
fn called_again_after_another_webhook_it_patches_only_the_sidecar() {
    let Some(tenant) = tenant_with_key(POLICY) else { return };
    register_sidecar_injector(&tenant);
    let stored = eventually("the injector is in force", || {
        let stored = tenant.admit(&pod("nginx"));
        stored.object["spec"]["containers"].get(1).is_some().then_some(stored)
    });
    assert_has_key(&stored, "main");
    assert_has_key(&stored, "sidecar");
    let volumes = stored.object["spec"]["volumes"].to_string();
    assert_eq!(volumes.matches("gcp-credentials").count(), 1, "{volumes}");

    let again = review(&tenant.name, &stored.object);
    assert_eq!(patch_of(tenant.credhook.post("/mutate", again)), "");
}

#[test]
fn an_ephemeral_container_is_added_as_it_was_written() {
    let Some(tenant) = tenant_with_key(POLICY) else { return };
    let mut stored = tenant.admit(&pod("nginx"));
    let debug = json!({"spec": {"ephemeralContainers": [container("debug")]}});
    stored.object =
        tenant.admin.patch(&format!("{}/ephemeralcontainers", stored.path), &debug).ok();
    assert_has_no_key(&stored, "debug");
}

#[test]
fn fields_that_credhook_does_not_know_survive() {
    let Some(tenant) = tenant_with_key(POLICY) else { return };
    let mut main = container("main");
    main["resizePolicy"] = json!([{"resourceName": "cpu", "restartPolicy": "NotRequired"}]);
    main["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 3}}});
    let stored = tenant.admit(&pod_with("", &json!({"containers": [main]})));
    assert_has_key(&stored, "main");
    for field in ["resizePolicy", "lifecycle"] {
        assert_eq!(stored.container("main")[field], main[field]);
    }

    // No API server can send a field from the future, so this one goes straight to credhook.
    main["fromTheFuture"] = json!({"env": 5, "image": [1]});
    let future = review("any", &pod_with("", &json!({"containers": [main]})));
    let patch = patch_of(Credhook::standalone(POLICY).post("/mutate", future));
    assert!(patch.contains("/spec/containers/0/env") && !patch.contains("Future"), "{patch}");
}

#[test]
fn the_retired_webhooks_labels_choose_among_the_listed_secrets() {
    let policy = "gcpCredentials: [{key: {fromLabels: [team-key]}}]";
    let Some(tenant) = Tenant::new(policy) else { return };
    tenant.create("secrets", &key_secret("team-key", "key.json"));
    let admit = |labels: Value| {
        let mut pod = pod("nginx");
        pod["metadata"]["labels"] = labels;
        tenant.admit(&pod)
    };
    let stored =
        admit(json!({"gcp-cred-secret": "team-key", "gcp-cred-secret-filename": "key.json"}));
    let directory = "/secrets/gcp-service-account-credentials";
    assert_eq!(stored.env("main", CREDENTIALS), [format!("{directory}/key.json")]);
    assert_eq!(stored.volume_at("main", directory)["secret"]["secretName"], "team-key");

    admit(json!({"gcp-cred-secret": "admin-key"}))
        .assert_warns("`admin-key` is not in `fromLabels`");
    let unlabelled = admit(json!({}));
    assert_has_no_key(&unlabelled, "main");
    assert_eq!(unlabelled.warnings, "");
}
