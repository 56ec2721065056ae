//! `preview`, `explain` and `completions`.

use serde_json::json;

use crate::project::{Project, profile, widgets};

#[test]
fn preview_shows_no_password() {
    let project = Project::new();
    project
        .write("crd.yaml", widgets("key: {type: string, format: password, pattern: '^[a-z]+$'}"));
    for (key, status) in [("hunter", 0), ("hunter2", 1)] {
        let head = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n";
        project.write("w.yaml", format!("{head}spec: {{key: {key}, extra: 1}}"));
        for format in ["yaml", "json", "diff"] {
            let run = project.run(&format!("preview w.yaml --crd crd.yaml --format {format}"));
            let shown = run.out + &run.err;
            assert!(run.status == status && shown.contains("***"), "{shown}");
            assert!(!shown.contains("hunter"), "{shown}");
        }
    }
}

#[test]
fn preview_prints_what_would_be_stored() {
    let project = Project::broken();
    let run = project.run("preview profile.yaml --crd crd.yaml --format json");
    assert_eq!(run.json()["spec"], json!({"plugins": [{"kind": "WorkloadIdentity", "spec": {}}]}));
    assert_eq!(
        (run.status, &*run.err),
        (0, "crdlint: profile.yaml:9:7: dropped: spec.plugins[0].spec.gcpServiceAccount\n")
    );
    project
        .run("preview profile.yaml --crd .")
        .assert_prints(0, "  - kind: WorkloadIdentity\n    spec: {}\n");
    project.run("preview profile.yaml --crd . --format diff").assert_prints(
        0,
        "-      gcpServiceAccount: ml-team@acme-ml.iam.gserviceaccount.com\n+    spec: {}\n",
    );
}

#[test]
fn a_very_long_diff_is_one_change() {
    let project = Project::broken();
    let removed_kinds = |plugins| {
        let plugins = vec![json!({"kind": "A", "spec": {"dropped": 1}}); plugins];
        let object = json!({
            "apiVersion": "kubeflow.org/v1", "kind": "Profile", "metadata": {"name": "p"},
            "spec": {"plugins": plugins},
        });
        let run = project.pipe(&object.to_string(), "preview - --crd crd.yaml --format diff");
        run.assert_prints(0, "-      dropped: 1\n");
        run.out.matches("-  - kind: A").count()
    };
    assert_eq!(removed_kinds(10), 0);
    assert!(removed_kinds(4100) > 4000);
}

#[test]
fn preview_says_why_nothing_would_be_stored() {
    let project = Project::broken();
    let refused =
        project.pipe(&profile().replace("WorkloadIdentity", "7"), "preview - --crd crd.yaml");
    assert_eq!((refused.status, &*refused.out), (1, ""));
    assert!(
        refused
            .err
            .contains(r#"<stdin>:7:5: refused: spec.plugins[0].kind: Invalid value: "integer""#),
        "{}",
        refused.err
    );
    project
        .pipe(&profile().replace("Profile", "Other"), "preview - --crd .")
        .assert_stops("--crd has no CRD for Other in kubeflow.org");
    project.run("preview crd.yaml --crd .").assert_stops("crd.yaml holds no custom resource");
}

#[test]
fn explain_lists_the_rules_and_forgives_a_slip() {
    let project = Project::new();
    project.run("explain").assert_prints(0, "\npruned-field ");
    project.run("explain pruned-field").assert_prints(0, "spec: {replica: 2}");
    project.run("explain pruned-fields").assert_stops("did you mean `pruned-field`?");
    project.run("completions bash").assert_prints(0, "--merge-base");
}

#[test]
fn preview_answers_as_an_update_of_the_same_object_on_a_known_version() {
    let project = Project::broken();
    let wrong = profile().replace("WorkloadIdentity", "7");
    project.write("old.yaml", &wrong);
    let status = |object: &str, more: &str| {
        project.pipe(object, format!("preview - --crd crd.yaml --old old.yaml {more}").trim_end())
    };
    assert_eq!([status(&wrong, "").status, status(&wrong, "--kubernetes 1.29").status], [0, 1]);
    for (run, exit, reason) in [
        (status(&wrong, "--subresource status"), 1, "has no status subresource"),
        (status(&wrong.replacen("  name: ", "  name: other-", 1), ""), 2, "--old has no Profile"),
        (status(&wrong, "--kubernetes 1.28"), 2, "from 1.29 to 1.37"),
    ] {
        assert!(run.status == exit && run.err.contains(reason), "{}", run.err);
    }
}
