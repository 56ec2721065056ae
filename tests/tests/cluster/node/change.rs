//! Upgrades that change the policy.

use std::collections::BTreeSet;

use cluster_tests::{eventually, items, pods_in, secrets_in};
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
    let mut restarting = private_pod();
    restarting["spec"]["containers"][0]["command"] = json!(["/busybox", "sleep", "5"]);
    let restarting =
        node.run(BY_COPY, &restarting, |state| state["waiting"].is_null() && state.is_object());

    let (mut names, mut pods, mut in_a_row) = (Vec::new(), BTreeSet::new(), 0);
    std::thread::scope(|scope| {
        let upgrade = scope.spawn(|| node.install(&renamed_policy(), "Ignore"));
        eventually("the upgrade is over, and pods get the new name", || {
            let path = node.run(BY_COPY, &private_pod(), is_running);
            let pod = admin.delete(&path).ok();
            let name = pod["spec"]["imagePullSecrets"][0]["name"].as_str().unwrap().to_owned();
            in_a_row = if name == RENAMED { in_a_row + 1 } else { 0 };
            pods.insert(pod["metadata"]["uid"].to_string());
            names.push(name);
            (upgrade.is_finished() && in_a_row >= 5).then_some(())
        });
    });
    let renamed = names.iter().filter(|name| *name == RENAMED).count();
    assert!(renamed < names.len(), "some pods came before the change");
    println!("        {} pods pulled, {renamed} of them by the new name", names.len());

    let status = || admin.get(&restarting).ok();
    let restarts = || status()["status"]["containerStatuses"][0]["restartCount"].as_u64();
    let before = restarts();
    eventually("an old pod pulls again", || (restarts() > before).then_some(()));
    pods.insert(status()["metadata"]["uid"].to_string());
    let events = admin.get(&cluster_tests::events_in(BY_COPY)).ok();
    let is_failed_pull = |event: &&Value| {
        pods.contains(&event["involvedObject"]["uid"].to_string())
            && (event["reason"] == "FailedToRetrieveImagePullSecret"
                || event["message"].to_string().contains("Failed to pull"))
    };
    assert_eq!(items(&events["items"]).find(is_failed_pull), None);

    admin.get(&old_copy).ok();
    admin.delete(&restarting).ok();
    wait_until_gone(admin, &old_copy);
    wait_until_gone(
        admin,
        &format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{RELEASE}:sync:{BY_COPY}"),
    );
}
