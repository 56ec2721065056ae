//! `credhook why` about pods that a real kubelet cannot pull for.

use base64::prelude::{BASE64_STANDARD, Engine};
use cluster_tests::{
    Authority, free_port, http_agent, items, pods_in, secrets_in, serve, wait_until, why,
};
use serde_json::{Value, json};

use super::pull::{BY_COPY, private_pod};
use super::{Node, is_running};

/// Its pods name only the node's registry, so that no other host is probed.
const PROBED: &str = "probed";
const OTHERS: &str = "unprobed";
const WRONG_PASSWORD: &str = "not-the-password";

pub fn each_stuck_pod_gets_its_cause(node: &Node) {
    node.admin.add_namespace(PROBED, &json!({}));
    node.admin.add_namespace(OTHERS, &json!({}));
    add_secrets(node);
    push_for_another_platform(node);
    let tag = |tag: &str| format!("localhost:5000/private/busybox:{tag}");
    let limiting = serve(None, |_| json!({"error": {"code": 429}}));
    let cases: [(_, _, String, &[_], _); 16] = [
        (PROBED, "none", tag("1"), &[], "no-pull-secret"),
        (PROBED, "absent", tag("1"), &["absent"], "secret-missing"),
        (PROBED, "opaque", tag("1"), &["opaque"], "secret-malformed"),
        (PROBED, "no-auths", tag("1"), &["no-auths"], "secret-malformed"),
        (PROBED, "helper", tag("1"), &["helper"], "secret-malformed"),
        (PROBED, "unparsable", tag("1"), &["good", "unparsable"], "secret-malformed"),
        (PROBED, "other-port", tag("1"), &["other-port"], "secret-for-another-registry"),
        (PROBED, "other-path", tag("1"), &["other-path"], "secret-for-another-registry"),
        (PROBED, "wrong", tag("1"), &["wrong", "other-port"], "credentials-refused"),
        (PROBED, "no-tag", tag("2"), &["wrong", "good"], "image-not-found"),
        (PROBED, "platform", tag("s390x"), &["good"], "wrong-platform"),
        (PROBED, "healthy", tag("1"), &["absent", "wrong", "good"], ""),
        (OTHERS, "invalid", "Not Valid".into(), &[], "image-not-found"),
        (OTHERS, "down", format!("localhost:{}/app", free_port()), &[], "registry-unreachable"),
        (OTHERS, "limited", format!("{limiting}/app"), &[], "rate-limited"),
        (
            OTHERS,
            "teapot",
            format!("{}/app", serve(None, |_| json!({"error": {"code": 418}}))),
            &[],
            "unknown",
        ),
    ];
    for (namespace, name, image, secrets, cause) in &cases {
        let mut pod = private_pod();
        pod["metadata"] = json!({"name": name});
        pod["spec"]["containers"][0]["image"] = image.as_str().into();
        pod["spec"]["imagePullSecrets"] =
            secrets.iter().map(|name| json!({"name": name})).collect();
        if cause.is_empty() {
            node.run(namespace, &pod, is_running);
        } else {
            node.admin.create(&pods_in(namespace), &pod).ok();
        }
    }
    let expected = |namespace: &str| -> Value {
        let stuck = cases.iter().filter(|case| case.0 == namespace && !case.4.is_empty());
        stuck.map(|case| (case.1, case.4)).collect()
    };
    // At first the kubelet may hold some back, by its own limit on pulls.
    wait_until("each pod has tried", || {
        let text = explain(node, &["-A"]);
        text.contains("15 pods cannot pull") && !text.contains("pull QPS")
    });
    for namespace in [PROBED, OTHERS] {
        assert_eq!(causes(node, &["-n", namespace]), expected(namespace));
    }
    assert_eq!(causes(node, &["-n", PROBED, "--probe"]), expected(PROBED));
    assert_eq!(why(&node.admin, &["healthy", "-n", PROBED]).0, 0);
    for (pod, probed) in [
        // The login for the other port would be accepted, if it were offered.
        ("other-port", "with no login, localhost:5000 refuses"),
        ("wrong", "with `wrong`, localhost:5000 refuses"),
        ("no-tag", "does not have the image"),
        ("platform", "has the image only for linux/s390x"),
        ("unparsable", "Not probed"),
    ] {
        let text = explain(node, &[pod, "-n", PROBED, "--probe"]);
        assert!(text.contains(probed), "{text}");
    }
    for (namespace, name, ..) in cases.iter().filter(|case| case.1 != "none") {
        node.admin.delete(&format!("{}/{name}", pods_in(namespace))).ok();
    }
}

pub fn it_finds_the_installed_policy(node: &Node) {
    let text = explain(node, &["none", "-n", PROBED]);
    let parts = ["ConfigMap credhook/credhook", &format!("namespaces with `pull={BY_COPY}`")];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    node.admin.delete(&format!("{}/none", pods_in(PROBED))).ok();
    node.admin.delete(&secrets_in(PROBED)).ok();
}

fn explain(node: &Node, arguments: &[&str]) -> String {
    let (status, text) = why(&node.admin, arguments);
    let passwords = [node.file("password"), auth(node), WRONG_PASSWORD.into()];
    assert!(status < 2 && !passwords.iter().any(|password| text.contains(password)), "{text}");
    text
}

/// By pod.
fn causes(node: &Node, arguments: &[&str]) -> Value {
    let report: Value =
        serde_json::from_str(&explain(node, &[arguments, &["--format=json"]].concat())).unwrap();
    items(&report["pods"])
        .map(|pod| (pod["name"].as_str().unwrap(), pod["cause"].clone()))
        .collect()
}

fn auth(node: &Node) -> String {
    BASE64_STANDARD.encode(format!("ci:{}", node.file("password")))
}

fn add_secrets(node: &Node) {
    let good = json!({"auth": auth(node)});
    for (name, config) in [
        ("good", json!({"Auths": {"https://local*:5000/v2/priv": good}})),
        ("opaque", json!({"auths": {"localhost:5000": good}})),
        ("no-auths", json!({"localhost:5000": good})),
        ("helper", json!({"auths": {"localhost:5000": {}}, "credsStore": "desktop"})),
        ("unparsable", json!({"auths": {"other.example": {"auth": WRONG_PASSWORD}}})),
        ("other-port", json!({"auths": {"localhost": good}})),
        ("other-path", json!({"auths": {"localhost:5000/public": good}})),
        (
            "wrong",
            json!({"auths": {"localhost:5000": {"username": "ci", "password": WRONG_PASSWORD}}}),
        ),
    ] {
        let secret = json!({
            "metadata": {"name": name}, "stringData": {".dockerconfigjson": config.to_string()},
            "type": if name == "opaque" { "Opaque" } else { "kubernetes.io/dockerconfigjson" },
        });
        node.admin.create(&secrets_in(PROBED), &secret).ok();
    }
}

/// Tags an index whose only entry is for a platform that the node is not.
fn push_for_another_platform(node: &Node) {
    let (agent, login) =
        (http_agent(&Authority::generate().pem()), format!("Basic {}", auth(node)));
    let url = |tag: &str| format!("http://127.0.0.1:5000/v2/private/busybox/manifests/{tag}");
    let [single, list] = ["v2", "list.v2"]
        .map(|kind| format!("application/vnd.docker.distribution.manifest.{kind}+json"));
    let found = agent
        .get(url("1"))
        .header("Authorization", &login)
        .header("Accept", &single)
        .call()
        .unwrap();
    let header = |name: &str| found.headers()[name].to_str().unwrap();
    let entry = json!({
        "mediaType": single, "digest": header("docker-content-digest"),
        "size": header("content-length").parse::<u64>().unwrap(),
        "platform": {"os": "linux", "architecture": "s390x"},
    });
    let index = json!({"schemaVersion": 2, "mediaType": list, "manifests": [entry]});
    let request =
        agent.put(url("s390x")).header("Authorization", &login).header("Content-Type", &list);
    assert_eq!(request.send(index.to_string()).unwrap().status(), 201);
}
