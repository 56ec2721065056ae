//! Pods that pull a private image, and read what credhook gave them.

use cluster_tests::{eventually, pod, secrets_in};
use serde_json::{Value, json};

use super::{Node, is_running};
use crate::chart::fixture::login;

/// Namespaces, each with the label `pull: NAME`.
pub const BY_COPY: &str = "by-copy";
pub const BY_KEY: &str = "by-key";

pub fn policy() -> Value {
    let rule = |namespace: &str, source: Value| {
        json!({
            "secret": namespace, "images": ["localhost:5000/private"], "source": source,
            "namespaceSelector": {"matchLabels": {"pull": namespace}},
        })
    };
    let identity = |kind: &str| json!({"matchLabels": {"identity": kind}});
    let provider = "projects/1/locations/global/workloadIdentityPools/ml/providers/node";
    json!({
        "pullSecrets": [
            rule(BY_COPY, json!({"copyFrom": "default"})),
            rule(BY_KEY, json!({"gcpKey": "user-gcp-sa"})),
        ],
        "gcpCredentials": [
            {"podSelector": identity("key"), "key": {"secret": "user-gcp-sa"}},
            {"podSelector": identity("federated"), "federation": {"provider": provider}},
        ],
        "profiles": {},
    })
}

pub fn private_pod() -> Value {
    let mut pod = pod("localhost:5000/private/busybox:1");
    // Or a pod would run on the strength of an earlier pod's pull.
    pod["spec"]["containers"][0]["imagePullPolicy"] = "Always".into();
    pod["spec"]["terminationGracePeriodSeconds"] = 0.into();
    pod
}

pub fn the_private_image_backs_off_before_the_install(node: &Node) {
    for namespace in [BY_COPY, BY_KEY] {
        node.admin.add_namespace(namespace, &json!({"pull": namespace}));
    }
    node.admin.create(&secrets_in("default"), &login(BY_COPY, &node.file("password"))).ok();
    let data = json!({"user-gcp-sa.json": node.file("key.json")});
    let key = json!({"metadata": {"name": "user-gcp-sa"}, "stringData": data});
    node.admin.create(&secrets_in(BY_KEY), &key).ok();

    let backs_off = |state: &Value| {
        let waiting = &state["waiting"];
        waiting["reason"] == "ImagePullBackOff"
            && waiting["message"].as_str().is_some_and(|text| text.contains("401 Unauthorized"))
    };
    std::thread::scope(|scope| {
        for namespace in [BY_COPY, BY_KEY] {
            scope.spawn(move || {
                node.admin.delete(&node.run(namespace, &private_pod(), backs_off)).ok()
            });
        }
    });
}

pub fn the_private_image_runs_by_copy_from_and_by_gcp_key(node: &Node) {
    for namespace in [BY_COPY, BY_KEY] {
        node.run(namespace, &private_pod(), is_running);
    }
}

pub fn a_non_root_container_reads_its_key_and_its_federated_token(node: &Node) {
    let output = |identity: &str, files: &str| {
        let mut pod = private_pod();
        pod["metadata"]["labels"] = json!({"identity": identity});
        pod["spec"]["restartPolicy"] = "Never".into();
        pod["spec"]["securityContext"] = json!({"runAsUser": 1234, "runAsGroup": 1234});
        let script = format!("/busybox id -u && /busybox cat {files}");
        pod["spec"]["containers"][0]["command"] = json!(["/busybox", "sh", "-c", script]);
        let path = node.run(BY_KEY, &pod, |state| state["terminated"].is_object());
        eventually("the pod's log is there", || {
            let log = node.admin.get(&format!("{path}/log"));
            log.is_ok().then(|| log.body.as_str().map(str::to_owned))?
        })
    };
    let key = output("key", "$GOOGLE_APPLICATION_CREDENTIALS");
    assert_eq!(key.trim_end(), format!("1234\n{}", node.file("key.json")));

    let token = "/var/run/secrets/sts.googleapis.com/serviceaccount/token";
    let federated = output("federated", &format!("$GOOGLE_APPLICATION_CREDENTIALS {token}"));
    let (config, jwt) = federated.rsplit_once('}').unwrap();
    assert!(config.contains("external_account") && config.contains(token), "{federated}");
    assert!(jwt.trim().starts_with("eyJ"), "{federated}");
}
