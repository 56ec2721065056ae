//! `credhook preview`, on files and on a cluster.

use std::path::Path;
use std::process::Command;

use cluster_tests::{
    ControlPlane, Credhook, Scratch, eventually, items, pod, pod_with, pods_in, program,
    repository, run, unique, wait_until,
};
use serde_json::{Value, json};

use super::fixture::{PRIVATE, review};
use super::profiles::{PROFILES, crd, google};

/// The exit status, and both outputs.
fn preview(file: &Path, format: &str) -> (i32, String) {
    let mut command = Command::new(program("credhook"));
    command.current_dir(repository()).args(["preview", "--policy=examples/credhook/policy.yaml"]);
    run(command.arg(file).args(["--format", format]))
}

#[track_caller]
fn assert_prints(objects: &str, status: i32, lines: &[&str]) {
    let scratch = Scratch::create();
    let (exited, text) = preview(&scratch.write("objects.yaml", objects), "text");
    assert!(exited == status && lines.iter().all(|line| text.contains(line)), "{exited}: {text}");
}

#[test]
fn the_example_does_what_its_comments_say() {
    let (status, text) = preview("examples/credhook/objects.yaml".as_ref(), "json");
    assert_eq!(status, 0, "{text}");
    let report: Value = serde_json::from_str(&text).unwrap();
    let applied = |object: &Value| {
        let applied = items(&object["rules"]).filter(|rule| rule["outcome"] == "applied");
        json!([object["resource"], applied.map(|rule| &rule["rule"]).collect::<Vec<_>>()])
    };
    let expected = json!([
        ["Pod vision/train", ["private-images", "pipeline-key"]],
        ["Job vision/evaluate", ["keyless-trainer"]],
        ["Profile vision", ["profiles.defaults"]],
    ]);
    assert_eq!(items(&report["objects"]).map(applied).collect::<Value>(), expected);
    let pod = &report["objects"][0]["object"];
    assert_eq!(pod["spec"]["imagePullSecrets"], json!([{"name": "regcred"}]));
}

#[test]
fn it_says_why_not_and_what_it_assumes() {
    let assumed = "applied   private-images: assuming that the namespace's labels match `app.";
    let why_not = "unmatched pipeline-key: the pod's labels do not match `podSelector`";
    let mut pod = pod("gcr.io/acme-ml/app");
    pod["kind"] = "Pod".into();
    assert_prints(&review("vision", &pod), 0, &["Pod vision/step-: patched", assumed, why_not]);

    let namespace = json!({"kind": "Namespace", "metadata": {"name": "default"}});
    let list = json!({"kind": "List", "items": [pod, namespace]}).to_string();
    assert_prints(&list, 0, &[": unchanged", "the namespace's labels do not match"]);
}

#[test]
fn a_listed_pull_secret_counts_only_if_it_is_there() {
    let mut pod =
        pod_with("gcr.io/acme-ml/app", &json!({"imagePullSecrets": [{"name": "regcred"}]}));
    pod["kind"] = "Pod".into();
    let secret = |kind| json!({"kind": "Secret", "metadata": {"name": "regcred"}, "type": kind});
    for (secret, said) in [
        (json!({}), "the pod lists `regcred`; whether that Secret exists is not known"),
        (secret("Opaque"), "but that Secret is not of type"),
        (secret("kubernetes.io/dockercfg"), "the pod already lists the pull secret"),
    ] {
        assert_prints(&json!({"kind": "List", "items": [pod, secret]}).to_string(), 0, &[said]);
    }
}

#[test]
fn it_names_the_kinds_that_it_passes_over() {
    let objects =
        "kind: Workflow\n---\nkind: Workflow\n---\n---\nkind: Namespace\n---\nkind: Service\n";
    assert_prints(objects, 0, &["no pod template in them: 1 Service, 2 Workflow\n"]);
}

#[test]
fn a_refused_profile_is_exit_1_and_bad_input_is_exit_2() {
    let profile = "apiVersion: kubeflow.org/v1\nkind: Profile\nmetadata: {name: \"a\\e[2J\"}
spec: {plugins: [{kind: WorkloadIdentity, spec: {gcpServiceAccount: ml@example.com}}]}";
    assert_prints(profile, 1, &["Profile a\\u{1b}[2J: refused", "the malformed `ml@example.com`"]);
    assert_prints("a: [", 2, &["objects.yaml:1:"]);
    let pod = "---\nkind: Pod\nmetadata: {name: p}\nspec: {containers: 5}";
    assert_prints(pod, 2, &["objects.yaml:2: Pod default/p is malformed: invalid type"]);
}

#[test]
fn a_name_stays_text_in_a_terminal_and_in_a_ci_log() {
    let (scratch, name) = (Scratch::create(), "a\u{202e}\u{9b}##[error]");
    let pod = json!({"kind": "Pod", "metadata": {"name": name}, "spec": {}}).to_string();
    for format in ["text", "json"] {
        let (status, text) = preview(&scratch.write("pod.json", &pod), format);
        assert!(status == 0 && text.contains("Pod default/a"), "{text}");
        assert!(!text.contains(['\u{202e}', '\u{9b}']) && !text.contains("##["), "{text}");
    }
}

#[test]
fn with_the_charts_values_an_excluded_namespace_is_left_alone() {
    let scratch = Scratch::create();
    let values = "webhook: {excludedNamespaces: [mesh]}\npolicy: {pullSecrets: [{secret: pull}]}";
    let pod = "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: main}]}}";
    let preview = |namespace| {
        let mut command = Credhook::command();
        command.args(["preview", "-n", namespace]).arg(scratch.write("pod.yaml", pod));
        run(command.arg("--policy").arg(scratch.write("values.yaml", values))).1
    };
    assert!(preview("team").contains("Pod team/p: patched"));
    assert!(preview("mesh").contains("unchanged\n  the chart does not send this namespace's pods"));
}

#[test]
fn in_a_cluster_it_lists_the_missed_pods_and_the_bad_profiles_with_the_right_to_list_alone() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, team, scratch) = (cluster.admin(), unique("missed"), Scratch::create());
    admin.add_namespace(&team, &json!({}));
    for (name, image, secrets) in [
        ("missed", PRIVATE, json!([])),
        ("finished", PRIVATE, json!([])),
        ("patched", PRIVATE, json!([{"name": "pull"}])),
        ("public", "nginx", json!([])),
    ] {
        let mut pod = pod_with(image, &json!({"imagePullSecrets": secrets}));
        pod["metadata"] = json!({"name": name});
        admin.create(&pods_in(&team), &pod).ok();
    }
    let finish = json!({"status": {"phase": "Failed"}});
    admin.patch(&format!("{}/finished/status", pods_in(&team)), &finish).ok();
    let profile = json!({
        "apiVersion": "kubeflow.org/v1", "kind": "Profile", "metadata": {"name": team},
        "spec": {"plugins": [google("ml@example.com")]},
    });
    wait_until("the Profile is stored", || {
        let _ = admin.install_crd(&crd(&["v1", "v1beta1"]));
        admin.create(PROFILES, &profile).is_ok()
    });

    let kubeconfig = scratch.write("config", admin.as_user(&team).kubeconfig());
    let preview = |policy: &str| {
        let mut command = Credhook::command();
        command.env("KUBECONFIG", &kubeconfig).args(["preview", "--cluster", "-n", &team]);
        run(command.arg("--policy").arg(scratch.write("policy.yaml", policy)))
    };
    let policy = "pullSecrets: [{secret: pull, images: [gcr.io]}]\nprofiles: {}";
    let (status, text) = preview(policy);
    assert!(status == 2 && text.contains("cannot read the cluster's secrets"), "{text}");

    admin.grant(&team, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]));
    let text = eventually("the grant holds", || Some(preview(policy)).filter(|ran| ran.0 == 1)).1;
    let headings: Vec<_> = text.lines().filter(|line| line.starts_with("cluster: ")).collect();
    let expected = [
        format!("cluster: Pod {team}/missed: patched"),
        format!("cluster: Profile {team}: refused"),
    ];
    assert_eq!(headings, expected, "{text}");
    assert!(text.ends_with(&format!("missing or of another type: {team}/pull\n")), "{text}");
    let (status, text) = preview("pullSecrets: [{secret: pull, images: [quay.io]}]");
    assert!(status == 0 && text.starts_with("No running pod lacks a patch"), "{text}");
}
