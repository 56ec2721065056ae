//! `credhook preview`, which needs no cluster.

use std::path::Path;
use std::process::Command;

use cluster_tests::{Scratch, items, pod, program, repository};
use serde_json::{Value, json};

use super::fixture::review;

/// The exit status, and both outputs.
fn preview(file: &Path, format: &str) -> (i32, String) {
    let mut command = Command::new(program("credhook"));
    command.current_dir(repository()).args(["preview", "--policy=examples/credhook/policy.yaml"]);
    let output = command.arg(file).args(["--format", format]).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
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
    assert_eq!(pod["spec"]["imagePullSecrets"], json!([{"name": "gcr-pull"}]));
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
fn a_refused_profile_is_exit_1_and_bad_input_is_exit_2() {
    let profile = "apiVersion: kubeflow.org/v1\nkind: Profile\nmetadata: {name: \"a\\e[2J\"}
spec: {plugins: [{kind: WorkloadIdentity, spec: {gcpServiceAccount: ml@example.com}}]}";
    assert_prints(profile, 1, &["Profile a\u{fffd}[2J: refused", "the malformed `ml@example.com`"]);
    assert_prints("a: [", 2, &["objects.yaml:1:"]);
    let pod = "---\nkind: Pod\nmetadata: {name: p}\nspec: {containers: 5}";
    assert_prints(pod, 2, &["objects.yaml:2: Pod default/p is malformed: invalid type"]);
}
