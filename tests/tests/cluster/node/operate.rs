//! The life of a release: install, rollouts, an upgrade, an outage and the uninstall.

use cluster_tests::{documents, eventually, items, pod, pods_in, secrets_in, wait_until};
use serde_json::{Value, json};

use super::change::{RENAMED, renamed_policy};
use super::pull::{BY_COPY, BY_KEY, policy, private_pod};
use super::{DEPLOYMENT, Node, RELEASE, is_running};
use crate::chart::fixture::{
    Certificates, MUTATING, assert_no_pod_is_missed, create_patched_pod, wait_until_gone,
    wait_until_refused,
};
use crate::credhook::profiles::{PROFILES, crd, google};

fn certificates(node: &Node) -> Certificates<'_> {
    Certificates { admin: &node.admin, release: RELEASE }
}

fn synced_secret(namespace: &str) -> String {
    format!("{}/{namespace}", secrets_in(namespace))
}

/// Only the chart is the old one: the image is today's.
pub fn the_released_chart_installs_under_the_restricted_profile_and_upgrades(node: &Node) {
    node.admin.install_crd(&crd(&["v1", "v1beta1"])).ok();
    node.admin.add_namespace(RELEASE, &json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    for release in node.releases {
        node.try_install(&format!("tests/released/{release}/chart"), &policy(), "Ignore").unwrap();
        node.wait_for_new_replicas(&[]);
    }
    let copies =
        || [BY_COPY, BY_KEY].map(|namespace| node.admin.get(&synced_secret(namespace)).ok());
    let (old, before) = (node.replicas(), copies());
    let sent = assert_no_pod_is_missed(&node.admin, BY_COPY, || {
        node.install(&policy(), "Ignore");
        node.wait_for_new_replicas(&old);
    });
    println!("        none of {sent} pods was missed");
    assert_eq!(copies(), before);
}

pub fn its_service_account_is_confined(node: &Node) {
    let credhook = node.admin.as_service_account(RELEASE, RELEASE);
    let unnamed = credhook.get(&format!("{}/sh.helm.release.v1.credhook.v1", secrets_in(RELEASE)));
    assert!(unnamed.refusal().contains("cannot get resource"));

    let token = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
        "metadata": {
            "name": BY_COPY, "annotations": {"kubernetes.io/service-account.name": "default"},
        },
    });
    let written = credhook.apply(&format!("{}/{BY_COPY}", secrets_in("kube-system")), &token);
    assert!(written.refusal().contains("only pull secrets and its own TLS Secret"));

    let widen =
        json!([{"op": "add", "path": "/webhooks/0/rules/0/resources/-", "value": "secrets"}]);
    let widened = credhook.patch(&format!("{MUTATING}/{RELEASE}"), &widen);
    assert!(widened.refusal().contains("only caBundle"));

    let policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
    let checked = node.admin.get(&format!("{policies}/{RELEASE}")).ok();
    assert_eq!(checked["status"]["typeChecking"], json!({}), "its CEL has no type warnings");
}

pub fn a_renewal_a_ca_rotation_and_a_rolling_restart_miss_no_pod(node: &Node) {
    let old = node.replicas();
    let address = |pod: &Value| format!("{}:10250", pod["status"]["podIP"].as_str().unwrap());
    let addresses: Vec<_> = old.iter().map(address).collect();
    let sent = assert_no_pod_is_missed(&node.admin, BY_COPY, || {
        certificates(node).renew(&addresses);
        certificates(node).rotate(&addresses);
        let template = json!({"metadata": {"annotations": {"restarted": "once"}}});
        node.admin.patch(DEPLOYMENT, &json!({"spec": {"template": template}})).ok();
        node.wait_for_new_replicas(&old);
    });
    println!("        none of {sent} pods was missed");
}

/// Leaves a policy that is about every pod, and fails closed.
pub fn an_upgrade_changes_the_policy_without_a_restart(node: &Node) {
    let containers = || {
        let id = |pod: Value| pod["status"]["containerStatuses"][0]["containerID"].clone();
        node.replicas().into_iter().map(id).collect::<Vec<_>>()
    };
    let (before, bundle) = (containers(), certificates(node).published());
    let rules = json!([renamed_policy()["pullSecrets"][0], {"secret": "everywhere"}]);
    node.install(&json!({"pullSecrets": rules, "profiles": {}}), "Fail");
    eventually("the new rule applies", || create_patched_pod(&node.admin, "default").ok());
    node.admin.get(&synced_secret(BY_KEY)).ok();
    let config = node.admin.get(&format!("/api/v1/namespaces/{RELEASE}/configmaps/{RELEASE}")).ok();
    let retired = config["data"].to_string().matches("retired: true").count();
    assert_eq!(retired, 1, "the rule that left is retired, and the renamed one forgotten");
    assert_eq!((containers(), certificates(node).published()), (before, bundle));
}

pub fn an_outage_blocks_neither_its_own_pods_nor_a_profiles_deletion(node: &Node) {
    let admin = &node.admin;
    let profile = |name: &str| {
        json!({
            "apiVersion": "kubeflow.org/v1", "kind": "Profile",
            "metadata": {"name": name, "finalizers": ["profile-finalizer"]},
            "spec": {"plugins": [google("kf-ada@acme-ml.iam.gserviceaccount.com")]},
        })
    };
    admin.create(PROFILES, &profile("ada")).ok();
    let scale =
        |replicas: u8| admin.patch(DEPLOYMENT, &json!({"spec": {"replicas": replicas}})).ok();
    scale(0);
    wait_until("every replica is down", || node.replicas().is_empty());

    let down = "failed calling webhook";
    wait_until_refused(down, || admin.dry_run(&pods_in("default"), &pod("localhost/pause:1")));
    node.run("kube-system", &pod("localhost/pause:1"), is_running);

    let path = format!("{PROFILES}/ada");
    let release = json!({"metadata": {"finalizers": null}});
    assert!(admin.create(PROFILES, &profile("bob")).refusal().contains(down));
    admin.patch(&path, &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    admin.delete(&path).ok();
    let swap = json!({"spec": {"plugins": [google("admin1@acme-ml.iam.gserviceaccount.com")]}});
    assert!(admin.patch(&path, &swap).refusal().contains(down));
    admin.patch(&path, &release).ok();
    wait_until_gone(admin, &path);

    scale(2);
    node.wait_for_new_replicas(&[]);
    eventually("pods are patched again", || create_patched_pod(admin, BY_COPY).ok());
}

pub fn an_uninstall_leaves_pods_able_to_pull_until_the_roles_are_deleted(node: &Node) {
    let manifest = node.helm.run(&["get", "manifest", "--namespace", RELEASE, RELEASE]).unwrap();
    node.helm.run(&["uninstall", "--wait", "--namespace", RELEASE, RELEASE]).unwrap();
    wait_until("the replicas are gone", || node.replicas().is_empty());
    // This shows that the garbage collector has been round.
    wait_until_gone(&node.admin, &certificates(node).secret_path());
    let mut patched_earlier = private_pod();
    patched_earlier["spec"]["imagePullSecrets"] = json!([{"name": RENAMED}]);
    node.run(BY_COPY, &patched_earlier, is_running);

    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    node.admin.delete(&format!("{roles}?labelSelector=app.kubernetes.io/instance={RELEASE}")).ok();
    for object in documents(&manifest) {
        wait_until_gone(&node.admin, &cluster_tests::object_path(&object));
    }
    wait_until("only the users' own Secrets are left", || {
        let secrets = node.admin.get("/api/v1/secrets").ok();
        let names: Vec<_> = items(&secrets["items"]).map(|s| &s["metadata"]["name"]).collect();
        names == ["user-gcp-sa", BY_COPY, RENAMED]
    });
    node.admin.dry_run(&pods_in("default"), &pod("localhost/pause:1")).ok();
}
