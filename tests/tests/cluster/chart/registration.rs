//! Which pods the API server sends. Where no replica runs, each one that is sent fails.

use cluster_tests::{
    ControlPlane, Credhook, Helm, Release, eventually, key_secret, pod, pods_in, secrets_in,
    stand_in_webhook, unique, wait_until,
};
use serde_json::{Value, json};

use super::fixture::wait_until_refused;
use crate::credhook::kubeflow::install_pod_defaults;

#[test]
fn only_pods_that_a_rule_can_match_reach_the_webhook() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let Some(mut release) = Release::new(admin) else { return };
    let name = release.name.clone();
    let [selected, other, excluded] =
        ["selected", "other", "excluded"].map(|s| format!("{name}-{s}"));
    admin.add_namespace(&selected, &release.labels());
    admin.add_namespace(&excluded, &release.labels());
    admin.add_namespace(&other, &json!({}));
    admin.label_namespace(&name, &release.labels());
    let accounts = format!("/api/v1/namespaces/{other}/serviceaccounts");
    admin.create(&accounts, &json!({"metadata": {"name": name}})).ok();

    let expressions = json!([
        {"key": "tier", "operator": "NotIn", "values": ["web", "db"]},
        {"key": "example.org/legacy", "operator": "DoesNotExist"},
    ]);
    let by_labels = json!({"matchLabels": {&name: "true"}, "matchExpressions": expressions});
    let policy = json!({
        "pullSecrets": [{"secret": "pull", "namespaceSelector": release.selector()}],
        "gcpCredentials": [
            {"key": {"secret": "key"}, "podSelector": by_labels},
            {"key": {"fromLabels": ["key"]}, "serviceAccounts": [name]},
        ],
    });
    let webhook = json!({"failurePolicy": "Fail", "excludedNamespaces": [excluded]});
    release.apply(&json!({"policy": policy, "webhook": webhook}));
    wait_until_refused("failed calling webhook", || admin.dry_run(&pods_in(&selected), &pod("a")));

    let is_sent = |namespace: &str, account: &str, mut metadata: Value| {
        let mut pod = pod("a");
        metadata["name"] = "probe".into();
        (pod["metadata"], pod["spec"]["serviceAccountName"]) = (metadata, account.into());
        let reply = admin.dry_run(&pods_in(namespace), &pod);
        let is_sent = !reply.is_ok();
        assert!(!is_sent || reply.refusal().contains("failed calling webhook"));
        is_sent
    };
    let labels = |labels: Value| json!({"labels": labels});
    for (namespace, account, metadata, expected) in [
        (&other, "default", json!({}), false),
        (&name, "default", labels(json!({&name: "true"})), false),
        (&excluded, "default", labels(json!({&name: "true"})), false),
        (&selected, "default", json!({"annotations": {"credhook.io/inject": "false"}}), false),
        (&selected, "default", labels(json!({&name: "true"})), true),
        (&other, "default", labels(json!({&name: "true", "tier": "ml"})), true),
        (&other, "default", labels(json!({&name: "no"})), false),
        (&other, "default", labels(json!({&name: "true", "tier": "db"})), false),
        (&other, "default", labels(json!({&name: "true", "example.org/legacy": ""})), false),
        (&other, &name, labels(json!({"gcp-cred-secret": "key"})), true),
        (&other, &name, json!({}), false),
        (&other, "default", labels(json!({"gcp-cred-secret": "key"})), false),
    ] {
        let case = format!("{namespace} {metadata}");
        assert_eq!(is_sent(namespace, account, metadata), expected, "{case}");
    }
}

/// `scripts/test-versions` runs this on each older server too.
#[test]
fn helm_installs_it_and_a_selected_pod_is_patched() {
    let Some((cluster, helm)) = ControlPlane::shared().zip(Helm::find()) else { return };
    let (admin, team) = (cluster.admin(), unique("team"));
    let Some(mut release) = Release::new(admin) else { return };
    admin.add_namespace(&team, &release.labels());
    let expression = json!({"key": "tier", "operator": "In", "values": ["ml", "data"]});
    let rule = json!({
        "secret": "pull", "namespaceSelector": release.selector(),
        "podSelector": {"matchExpressions": [expression]},
    });
    let values = json!({
        "policy": {"pullSecrets": [rule], "crdGuard": {"crds": [format!("*.{team}.io")]}},
        "networkPolicy": {"enabled": true}, "hostNetwork": true,
    });
    let kubeconfig = format!("--kubeconfig={}", cluster.kubeconfig().display());
    let place = [&kubeconfig, "--namespace", &release.name, &release.name];
    helm.run_on_chart(&[&["install"], &place[..]].concat(), &values).unwrap();
    helm.run(&[&["uninstall"], &place[..]].concat()).unwrap();

    // Once more, with a Service that leads to a local process.
    release.apply(&values);
    let _replicas = release.start::<1>().map(Credhook::when_ready);
    let mut pod = pod("a");
    pod["metadata"]["labels"] = json!({"tier": "ml"});
    wait_until("the pod is patched", || {
        let stored = admin.dry_run(&pods_in(&team), &pod).ok();
        stored["spec"]["imagePullSecrets"] == json!([{"name": "pull"}])
    });
}

/// A stand-in for Kubeflow's webhook, which runs after credhook and makes `trainer` the account.
#[test]
fn a_pod_gets_what_is_for_the_account_that_a_pod_default_gives_it() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, team) = (cluster.admin(), unique("team"));
    let Some(mut release) = Release::new(admin) else { return };
    admin.add_namespace(&team, &release.labels());
    let accounts = format!("/api/v1/namespaces/{team}/serviceaccounts");
    admin.create(&accounts, &json!({"metadata": {"name": "trainer"}})).ok();
    for key in ["default-key", "trainer-key"] {
        admin.create(&secrets_in(&team), &key_secret(key, &format!("{key}.json"))).ok();
    }
    install_pod_defaults(admin);
    let pod_default = json!({
        "apiVersion": "kubeflow.org/v1alpha1", "kind": "PodDefault", "metadata": {"name": "train"},
        "spec": {"selector": {}, "serviceAccountName": "trainer"},
    });
    let pod_defaults = format!("/apis/kubeflow.org/v1alpha1/namespaces/{team}/poddefaults");
    admin.create(&pod_defaults, &pod_default).ok();
    let applied = json!({"poddefault.admission.kubeflow.org/poddefault-train": "1"});
    let patch = json!([
        {"op": "add", "path": "/spec/serviceAccountName", "value": "trainer"},
        {"op": "add", "path": "/metadata/annotations", "value": applied},
    ]);
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]});
    let webhook = json!({"rules": [pods], "namespaceSelector": release.selector()});
    let respond = move |_: &Value| json!({"allowed": true, "patch": patch});
    stand_in_webhook(admin, (&format!("z-{team}"), "/mutate"), webhook, respond);

    let selector = release.selector();
    let rule = |account: &str, field: &str, value: Value| json!({"namespaceSelector": selector, "serviceAccounts": [account], field: value});
    // With a rule for the first account, and then with none that it matches.
    for (accounts, failure_policy) in
        [(&["default", "trainer"][..], "Ignore"), (&["trainer"], "Fail")]
    {
        let key = |name: &&str| rule(name, "key", json!({"secret": format!("{name}-key")}));
        let pull = |name: &&str| rule(name, "secret", format!("{name}-pull").into());
        let [keys, pulls] =
            [accounts.iter().map(key).collect::<Value>(), accounts.iter().map(pull).collect()];
        release.apply(&json!({
            "policy": {"gcpCredentials": keys, "pullSecrets": pulls},
            "webhook": {"failurePolicy": failure_policy},
        }));
        let _replicas = release.start::<1>().map(Credhook::when_ready);
        let stored = eventually("both webhooks have patched the pod", || {
            let spec = admin.dry_run(&pods_in(&team), &pod("a")).body["spec"].to_string();
            (spec.contains(r#""serviceAccountName":"trainer""#) && spec.contains("-key"))
                .then_some(spec)
        });
        let names = ["trainer-key", "trainer-pull", "default-key", "default-pull"];
        assert_eq!(names.map(|name| stored.contains(name)), [true, true, false, false], "{stored}");
    }
}
