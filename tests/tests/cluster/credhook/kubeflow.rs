//! Beside the rest of Kubeflow, and what a namespace's owner is told.

use cluster_tests::{
    Client, ControlPlane, Credhook, crd_of, events_in, items, open_object, pod, pod_with, pods_in,
    served, stand_in_webhook, unique, wait_until,
};
use serde_json::{Value, json};

use super::fixture::{CREDENTIALS, PRIVATE, Tenant, patch_of, review, wait_for_event};
use super::keys::tenant_with_key;
use crate::chart::fixture::wait_until_refused;

const KEY: &str = "gcpCredentials: [{name: key, key: {secret: user-gcp-sa}}]";
const APPLIED: &str = "poddefault.admission.kubeflow.org/poddefault-";

pub fn install_pod_defaults(admin: &Client) {
    let crd = crd_of(
        "PodDefault",
        "kubeflow.org",
        "Namespaced",
        &[served("v1alpha1", true, &open_object())],
    );
    wait_until("PodDefaults are served", || {
        let _ = admin.install_crd(&crd);
        admin.get("/apis/kubeflow.org/v1alpha1/poddefaults").is_ok()
    });
}

/// Plays Kubeflow's webhook for pods labelled `own: NAME`, after credhook: it adds that
/// PodDefault's variable, and refuses a pod that has another value for it.
fn register_pod_defaults(tenant: &Tenant, variables: Value) {
    let respond = move |request: &Value| {
        let pod = &request["object"];
        let name = pod["metadata"]["labels"]["own"].as_str().unwrap();
        let mut env: Vec<_> = items(&pod["spec"]["containers"][0]["env"]).collect();
        let is_allowed = env.iter().all(|set| set["name"] != variables[name]["name"]);
        env.push(&variables[name]);
        let mut annotations = pod["metadata"]["annotations"].clone();
        annotations[format!("{APPLIED}{name}")] = "1".into();
        let patch = json!([
            {"op": "add", "path": "/spec/containers/0/env", "value": env},
            {"op": "add", "path": "/metadata/annotations", "value": annotations},
        ]);
        let status = json!({"message": "conflict occurred while applying poddefaults"});
        json!({"allowed": is_allowed, "status": status, "patch": patch})
    };
    let mut webhook = tenant.pod_webhook();
    webhook["objectSelector"] = json!({"matchExpressions": [{"key": "own", "operator": "Exists"}]});
    stand_in_webhook(&tenant.admin, (&format!("z-{}", tenant.name), "/mutate"), webhook, respond);
}

#[test]
fn a_pod_default_that_sets_credentials_has_the_first_say() {
    let Some(tenant) = tenant_with_key(KEY) else { return };
    const GCLOUD: &str = "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE";
    let variables = json!({
        "library": {"name": CREDENTIALS, "value": "/own.json"},
        "gcloud": {"name": GCLOUD, "value": "/own.json"},
    });
    register_pod_defaults(&tenant, variables.clone());
    let labelled = |name: &str| {
        let mut pod = pod(PRIVATE);
        pod["metadata"]["labels"] = json!({"own": name});
        pod
    };
    // While credhook knows of no PodDefault, the two clash.
    wait_until_refused("conflict occurred", || {
        tenant.admin.dry_run(&tenant.path("pods"), &labelled("library"))
    });

    install_pod_defaults(&tenant.admin);
    for (name, variable) in variables.as_object().unwrap() {
        let object = json!({
            "apiVersion": "kubeflow.org/v1alpha1", "kind": "PodDefault", "metadata": {"name": name},
            "spec": {"selector": {"matchLabels": {"own": name}}, "env": [variable]},
        });
        let collection =
            format!("/apis/kubeflow.org/v1alpha1/namespaces/{}/poddefaults", tenant.name);
        tenant.admin.create(&collection, &object).ok();
        let patch =
            || patch_of(tenant.credhook.post("/mutate", review(&tenant.name, &labelled(name))));
        wait_until("credhook knows of it", || patch().is_empty());
    }
    let ours = "/secret/gcp-credentials/user-gcp-sa.json";
    assert_eq!(tenant.admit(&labelled("library")).env("main", CREDENTIALS), ["/own.json"]);
    let shared = tenant.admit(&labelled("gcloud"));
    assert_eq!(
        [shared.env("main", CREDENTIALS), shared.env("main", GCLOUD)],
        [[ours], ["/own.json"]]
    );
    assert_eq!(tenant.admit(&pod(PRIVATE)).env("main", CREDENTIALS), [ours]);
}

#[test]
fn a_key_that_displaces_workload_identity_is_a_warning() {
    let Some(tenant) = tenant_with_key(KEY) else { return };
    let bound = json!({"iam.gke.io/gcp-service-account": "ada@acme-ml.iam.gserviceaccount.com"});
    tenant.create("serviceaccounts", &json!({"metadata": {"name": "bound", "annotations": bound}}));
    let stored = tenant.admit(&pod_with(PRIVATE, &json!({"serviceAccountName": "bound"})));
    stored.assert_warns("the key `user-gcp-sa` takes the place of `ada@acme-ml");
    assert_eq!(stored.env("main", CREDENTIALS).len(), 1);
    assert_eq!(tenant.admit(&pod(PRIVATE)).warnings, "");
}

#[test]
fn a_missing_key_is_said_plainly_to_the_client_and_in_events() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, secret) = (cluster.admin(), unique("pull"));
    let rule = json!({
        "secret": secret, "images": ["gcr.io"], "source": {"gcpKey": "user-gcp-sa"},
        "namespaceSelector": {"matchLabels": {&secret: "yes"}},
    });
    let policy = format!("{KEY}\npullSecrets: [{rule}]");
    let tenant = Tenant::with(admin, Credhook::start(&policy, Some(admin)).when_ready());
    let team = unique("team");
    tenant.add_namespace(&team, json!({&secret: "yes"}));
    let event =
        wait_for_event(admin, &team, &format!("the Secret {team}/user-gcp-sa does not exist"));
    assert_eq!(event["reason"], "SecretNotSynced");

    let owned_by = |name: &str| {
        let mut pod = pod(PRIVATE);
        pod["metadata"]["ownerReferences"] = json!([
            {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name, "controller": true},
        ]);
        pod
    };
    admin.dry_run(&pods_in(&team), &owned_by("rehearsal")).ok();
    let stored = tenant.admit_in(&team, &owned_by("train"));
    stored.assert_warns("cannot be built, because this namespace has no Secret `user-gcp-sa`");
    wait_for_event(admin, &team, "rule key: no GCP credentials added");
    let events = admin.get(&events_in(&team)).ok();
    let skips = items(&events["items"]).filter(|event| event["reason"] == "RuleSkipped");
    assert_eq!(skips.map(|event| &event["involvedObject"]["uid"]).collect::<Vec<_>>(), ["train"]);
}
