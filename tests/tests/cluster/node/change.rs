//! Upgrades that change the policy.

use std::collections::BTreeSet;

use cluster_tests::{events_in, items, pods_in, secrets_in, wait_until};
use serde_json::{Value, json};

use super::pull::{BY_COPY, policy, private_pod};
use super::{CHART, DEPLOYMENT, Node, RELEASE, is_running};
use crate::chart::fixture::{MUTATING, login, wait_until_gone};

/// What the pull secret of the namespace [`BY_COPY`] is called afterwards.
pub const RENAMED: &str = "renamed";

pub fn renamed_policy() -> Value {
    let mut policy = policy();
    policy["pullSecrets"][0]["secret"] = RENAMED.into();
    policy
}

pub fn a_bad_policy_fails_the_upgrade_and_changes_nothing(node: &Node) {
    let paths = [
        format!("/api/v1/namespaces/{RELEASE}/configmaps/{RELEASE}"),
        format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{RELEASE}"),
        format!("{MUTATING}/{RELEASE}"),
        DEPLOYMENT.into(),
    ];
    let state = || {
        paths.each_ref().map(|path| {
            let object = node.admin.get(path).ok();
            ["data", "rules", "webhooks", "spec"].map(|field| object[field].clone())
        })
    };
    let (before, mut bad) = (state(), renamed_policy());
    bad["pullSecrets"][0]["images"] = json!(["localhost:5000/private/*"]);
    let complaint = node.try_install(CHART, &bad, "Fail").unwrap_err();
    assert!(complaint.contains("pre-upgrade hooks failed"), "{complaint}");
    assert_eq!(state(), before);

    let checks =
        format!("{}?labelSelector=app.kubernetes.io/name=credhook-check", pods_in(RELEASE));
    let checks = node.admin.get(&checks).ok().to_string();
    assert!(checks.contains("`*.` may only lead the host"), "{checks}");
}

/// The kubelet pulls for each pod, and says so in an Event if that fails even once.
pub fn pods_pull_throughout_a_rename_of_the_pull_secret(node: &Node) {
    let (admin, old_copy) = (&node.admin, format!("{}/{BY_COPY}", secrets_in(BY_COPY)));
    admin.create(&secrets_in("default"), &login(RENAMED, &node.file("password"))).ok();
    // The earlier steps' pods have the old name too.
    admin.delete(&format!("{}?gracePeriodSeconds=0", pods_in(BY_COPY))).ok();
    // Like one that restarts, it is patched now and pulls only after the change.
    let mut late = private_pod();
    late["spec"]["schedulingGates"] = json!([{"name": "test"}]);
    let late = node.run(BY_COPY, &late, Value::is_null);

    let (mut names, mut pods, mut in_a_row) = (Vec::new(), BTreeSet::new(), 0);
    std::thread::scope(|scope| {
        let upgrade = scope.spawn(|| node.install(&renamed_policy(), "Ignore"));
        wait_until("the upgrade is over, and pods get the new name", || {
            let path = node.run(BY_COPY, &private_pod(), is_running);
            let pod = admin.delete(&path).ok();
            let name = pod["spec"]["imagePullSecrets"][0]["name"].as_str().unwrap().to_owned();
            in_a_row = if name == RENAMED { in_a_row + 1 } else { 0 };
            pods.insert(pod["metadata"]["uid"].to_string());
            names.push(name);
            upgrade.is_finished() && in_a_row >= 5
        });
    });
    let renamed = names.iter().filter(|name| *name == RENAMED).count();
    assert!(renamed < names.len(), "some pods came before the change");
    println!("        {} pods pulled, {renamed} of them by the new name", names.len());

    let released = admin.patch(&late, &json!({"spec": {"schedulingGates": null}})).ok();
    assert_eq!(released["spec"]["imagePullSecrets"], json!([{"name": BY_COPY}]));
    let state = || admin.get(&late).ok()["status"]["containerStatuses"][0]["state"].clone();
    wait_until("the old pod pulls", || is_running(&state()));
    pods.insert(released["metadata"]["uid"].to_string());
    let events = admin.get(&events_in(BY_COPY)).ok();
    let is_failed_pull = |event: &&Value| {
        pods.contains(&event["involvedObject"]["uid"].to_string())
            && (event["reason"] == "FailedToRetrieveImagePullSecret"
                || event["message"].to_string().contains("Failed to pull"))
    };
    assert_eq!(items(&events["items"]).find(is_failed_pull), None);

    admin.get(&old_copy).ok();
    admin.delete(&late).ok();
    wait_until_gone(admin, &old_copy);
    wait_until_gone(
        admin,
        &format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{RELEASE}:sync:{BY_COPY}"),
    );
}

/// A rollback retires nothing, and takes away the binding of the Secret's role.
pub fn a_secret_whose_rule_was_rolled_back_can_still_be_withdrawn(node: &Node) {
    let (admin, secret) = (&node.admin, "rolled-back");
    let [source, copy] =
        ["default", BY_COPY].map(|namespace| format!("{}/{secret}", secrets_in(namespace)));
    admin.create(&secrets_in("default"), &login(secret, "password")).ok();
    let mut user = private_pod();
    user["spec"]["imagePullSecrets"] = json!([{"name": secret}]);
    user["spec"]["schedulingGates"] = json!([{"name": "test"}]);
    let user = node.run(BY_COPY, &user, Value::is_null);

    let mut policy = renamed_policy();
    let mut rule = policy["pullSecrets"][0].clone();
    rule["secret"] = secret.into();
    policy["pullSecrets"].as_array_mut().unwrap().push(rule);
    node.install(&policy, "Ignore");
    wait_until("the copy is made", || admin.get(&copy).is_ok());
    node.helm.run(&["rollback", "--wait", "--namespace", RELEASE, RELEASE]).unwrap();
    let old = node.replicas();
    admin.delete(&format!("{}?labelSelector=app.kubernetes.io/instance", pods_in(RELEASE))).ok();
    node.wait_for_new_replicas(&old);

    admin.get(&copy).ok();
    admin.delete(&source).ok();
    wait_until_gone(admin, &copy);
    admin.delete(&user).ok();
}
