//! Which pods the API server sends. Where no replica runs, each one that is sent fails.

use cluster_tests::{ControlPlane, Credhook, Helm, Release, eventually, pod, pods_in, unique};
use serde_json::{Value, json};

use super::fixture::wait_until_refused;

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
    admin
        .patch(
            &format!("/api/v1/namespaces/{name}"),
            &json!({"metadata": {"labels": release.labels()}}),
        )
        .ok();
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
        assert_eq!(
            is_sent(namespace, account, metadata.clone()),
            expected,
            "{namespace} {metadata}"
        );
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
    eventually("the pod is patched", || {
        let stored = admin.dry_run(&pods_in(&team), &pod).ok();
        (stored["spec"]["imagePullSecrets"] == json!([{"name": "pull"}])).then_some(())
    });
}
