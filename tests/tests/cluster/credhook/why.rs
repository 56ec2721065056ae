//! `credhook why` on a real API server, with the statuses that a kubelet would write.
//! `node/why.rs` has the kubelet itself.

use cluster_tests::{
    Client, CountingPlane, Release, Scratch, back_off, events_in, items, pod_with, pods_in,
    pull_secret, secrets_in, wait_until, why,
};
use serde_json::{Value, json};

use super::fixture::PRIVATE;
use crate::chart::fixture::login;

const REFUSED: &str = "failed to authorize: unexpected status: 403 Forbidden";

/// A plane of its own, since `why` would find the policies of other tests.
#[test]
fn it_explains_stuck_pods() {
    let Some(plane) = CountingPlane::start() else { return };
    let admin = plane.cluster.admin();
    an_older_kubelets_answer_is_in_its_latest_event(admin);
    a_mounted_key_leads_to_the_node_pool(admin);
    it_goes_on_without_the_right_to_read(admin);
    the_clusters_text_stays_text_and_its_passwords_hidden(admin);
    the_policy_says_which_rule_should_have_helped(admin);
    a_secret_that_is_newer_than_the_pod_may_not_have_been_tried(admin);
    many_pods_take_a_few_requests(&plane);
}

fn add_stuck(
    admin: &Client,
    namespace: &str,
    metadata: Value,
    spec: &Value,
    message: &str,
) -> Value {
    let mut pod = pod_with(PRIVATE, spec);
    pod["metadata"] = metadata;
    let pod = admin.create(&pods_in(namespace), &pod).ok();
    back_off(admin, namespace, pod["metadata"]["name"].as_str().unwrap(), message);
    pod
}

fn listing(secret: &str) -> Value {
    json!({"imagePullSecrets": [{"name": secret}]})
}

fn add_event(admin: &Client, about: &Value, minute: u8, reason: &str, message: &str) {
    let Value::Object(metadata) = &about["metadata"] else { panic!("no metadata") };
    let event = json!({
        "metadata": {"name": format!("event-{}", 59 - minute)}, "type": "Warning", "reason": reason,
        "involvedObject": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
        "message": message, "lastTimestamp": format!("2026-01-01T00:{minute:02}:00Z"),
    });
    admin.create(&events_in(metadata["namespace"].as_str().unwrap()), &event).ok();
}

#[track_caller]
fn assert_says(client: &Client, arguments: &str, parts: &[&str]) -> String {
    let (status, text) = why(client, &arguments.split(' ').collect::<Vec<_>>());
    assert!(status == 1 && parts.iter().all(|part| text.contains(part)), "{parts:?}\n{text}");
    text
}

fn an_older_kubelets_answer_is_in_its_latest_event(admin: &Client) {
    admin.add_namespace("older", &json!({}));
    let message = format!("Back-off pulling image \"{PRIVATE}\"");
    let pod = add_stuck(admin, "older", json!({"name": "app"}), &json!({}), &message);
    assert_says(admin, "-n older", &["unknown: 1 pod", "nor an Event"]);
    for (minute, image, error) in
        [(1, PRIVATE, REFUSED), (2, PRIVATE, "manifest unknown"), (3, "other", REFUSED)]
    {
        let message = format!("Failed to pull image \"{image}\": {error}");
        add_event(admin, &pod, minute, "Failed", &message);
    }
    assert_says(
        admin,
        "app -A",
        &["image-not-found: 1 pod", "older/app (main) gcr.io/team/app:v1"],
    );

    let none =
        "No pod in namespace default is failing to pull an image. -A looks in every namespace.\n";
    assert_eq!(why(admin, &[]), (0, none.into()));
    let (status, text) = why(admin, &["app"]);
    assert!(status == 2 && text.contains("there is no pod app in namespace default"), "{text}");
}

fn a_mounted_key_leads_to_the_node_pool(admin: &Client) {
    admin.add_namespace("keyed", &json!({}));
    let node =
        json!({"metadata": {"name": "gpu-1", "labels": {"cloud.google.com/gke-nodepool": "gpu"}}});
    admin.create("/api/v1/nodes", &node).ok();
    let key = json!({"key.json": r#"{"type": "service_account", "private_key": "hunter2"}"#});
    admin
        .create(&secrets_in("keyed"), &json!({"metadata": {"name": "key"}, "stringData": key}))
        .ok();
    let variable = json!([{"name": "GOOGLE_APPLICATION_CREDENTIALS", "value": "/key/key.json"}]);
    for (name, secret, env) in
        [("by-variable", "unread", variable), ("by-content", "key", json!([]))]
    {
        let mounts = json!([{"name": "key", "mountPath": "/key"}]);
        let spec = json!({
            "nodeName": "gpu-1", "volumes": [{"name": "key", "secret": {"secretName": secret}}],
            "containers": [{"name": "main", "image": PRIVATE, "env": env, "volumeMounts": mounts}],
        });
        add_stuck(admin, "keyed", json!({"name": name}), &spec, REFUSED);
        let key = format!("from `{secret}`, but a mounted key cannot pull");
        assert_says(
            admin,
            &format!("{name} -n keyed"),
            &["no-pull-secret", &key, "node-pools describe gpu "],
        );
    }
}

fn it_goes_on_without_the_right_to_read(admin: &Client) {
    admin.add_namespace("blind", &json!({}));
    let pod = add_stuck(admin, "blind", json!({"name": "app"}), &listing("pull"), REFUSED);
    let user = admin.as_user("tenant");
    let (status, text) = why(&user, &["-n", "blind"]);
    assert!(status == 2 && text.contains("cannot read the cluster's pods"), "{text}");
    let allow = |resource: &str, path: String| {
        admin.grant(
            "tenant",
            &json!([{"apiGroups": [""], "resources": [resource], "verbs": ["list"]}]),
        );
        wait_until("the grant holds", || user.get(&path).is_ok());
    };
    allow("pods", pods_in("blind"));
    let unseen =
        ["Could not read Secrets", "Could not read Events", "Could not read credhook's policy"];
    assert_says(
        &user,
        "-n blind",
        &[&unseen[..], &["unknown: 1 pod", "`pull` could not be read"]].concat(),
    );
    assert_says(&user, "-n keyed", &["Could not read Nodes", "the pod's GKE node pool"]);

    allow("events", events_in("blind"));
    let message = "Unable to retrieve some image pull secrets (pull); attempting to pull the image \
         may not succeed.";
    add_event(admin, &pod, 1, "FailedToRetrieveImagePullSecret", message);
    assert_says(&user, "-n blind", &["secret-missing: 1 pod", "Could not read Secrets"]);
}

fn the_clusters_text_stays_text_and_its_passwords_hidden(admin: &Client) {
    admin.add_namespace("odd", &json!({}));
    admin.create(&secrets_in("odd"), &login("login", "hunter2")).ok();
    let spec = json!({
        "imagePullSecrets": [{"name": "login"}, {"name": "../$(id)\u{1b}[2J"}],
        "containers": [{"name": "main", "image": "a.b;$(id)/app\u{202e}"}],
    });
    let echoed = "401 Unauthorized\n::error::\u{9b}2J hunter2 Y2k6aHVudGVyMg==";
    add_stuck(admin, "odd", json!({"name": "app"}), &spec, echoed);
    for format in ["text", "json"] {
        let text = assert_says(
            admin,
            &format!("-n odd --format {format}"),
            &["secret-missing", "--docker-server=REGISTRY"],
        );
        assert!(
            !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !text.contains("\n::"),
            "{text}"
        );
        assert!(!text.contains("hunter2") && !text.contains("Y2k6"), "{text}");
    }
    let text = why(admin, &["-n", "odd"]).1;
    assert!(text.lines().all(|line| !line.contains("kubectl") || !line.contains("$(")), "{text}");
}

fn the_policy_says_which_rule_should_have_helped(admin: &Client) {
    admin.add_namespace("ruled", &json!({"team": "ml"}));
    add_stuck(admin, "ruled", json!({"name": "bare"}), &json!({}), REFUSED);
    add_stuck(admin, "ruled", json!({"name": "listing"}), &listing("pull"), REFUSED);
    add_stuck(
        admin,
        "ruled",
        json!({"name": "out", "annotations": {"credhook.io/inject": "false"}}),
        &json!({}),
        REFUSED,
    );
    let scratch = Scratch::create();
    let keyed =
        "source: {gcpKey: key}, images: [gcr.io], namespaceSelector: {matchLabels: {team: ml}}";
    for (pod, rule, parts) in [
        ("bare", "images: [quay.io]", ["No rule's `images` match", r#"images: ["gcr.io/team"]"#]),
        ("bare", "images: [gcr.io]", ["older than the rule", "docker-registry pull -n ruled"]),
        ("bare", "mode: audit", ["only audited", "Remove `mode: audit`"]),
        (
            "bare",
            "podSelector: {matchLabels: {a: b}}",
            ["not match `podSelector`", "pods with `a=b`"],
        ),
        (
            "bare",
            "namespaceSelector: {matchLabels: {team: ml, a: b}}",
            ["`a=b,team=ml`", "label namespace ruled a=b\n"],
        ),
        ("out", "images: [gcr.io]", ["opts out", "Make the pod match"]),
        (
            "listing",
            keyed,
            ["this namespace has no Secret `key`", "create secret generic key -n ruled"],
        ),
    ] {
        let policy =
            scratch.write("policy.yaml", format!("pullSecrets: [{{secret: pull, {rule}}}]"));
        assert_says(admin, &format!("ruled/{pod} --policy {}", policy.display()), &parts);
    }

    let Some(mut release) = Release::new(admin) else { return };
    let rule = json!({"name": "ours", "secret": "pull", "namespaceSelector": release.selector()});
    release.apply(
        &json!({"policy": {"pullSecrets": [rule]}, "webhook": {"excludedNamespaces": ["blind"]}}),
    );
    assert_says(admin, "ruled/bare", &["Rule `ours`", "The policy is from ConfigMap credhook-"]);
    assert_says(admin, "-n blind", &["credhook keeps out of namespace `blind`"]);
}

fn a_secret_that_is_newer_than_the_pod_may_not_have_been_tried(admin: &Client) {
    // Timestamps are in seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let mut secret = pull_secret("pull");
    let config = json!({"auths": {"gcr.io": {"username": "_json_key", "password": "{}"}}});
    secret["stringData"][".dockerconfigjson"] = config.to_string().into();
    admin.create(&secrets_in("blind"), &secret).ok();
    assert_says(admin, "-n blind", &["credentials-refused: 1 pod", "`pull` has just changed"]);
}

fn many_pods_take_a_few_requests(plane: &CountingPlane) {
    let admin = plane.cluster.admin();
    for number in 0..30 {
        let name = format!("tenant-{number}");
        admin.add_namespace(&name, &json!({}));
        if number % 2 == 0 {
            admin.create(&secrets_in(&name), &login(&name, "hunter2")).ok();
        }
        for _ in 0..7 {
            add_stuck(admin, &name, json!({"generateName": "step-"}), &listing(&name), REFUSED);
        }
    }
    let requests = plane.requests_of_why(&["-A"]);
    assert!((5..=12).contains(&requests.len()), "{requests:?}");
    let report: Value = serde_json::from_str(&why(admin, &["-A", "--format=json"]).1).unwrap();
    let tenants =
        || items(&report["pods"]).filter(|pod| pod["name"].as_str().unwrap().starts_with("step-"));
    let count = |cause: &str| tenants().filter(|pod| pod["cause"] == cause).count();
    assert_eq!([count("secret-missing"), count("secret-for-another-registry")], [105, 105]);
    assert_says(admin, "-A", &["secret-missing: 107 pods", "and 2 more", "more pods, which -n"]);
}
