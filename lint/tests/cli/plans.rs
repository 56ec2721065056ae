//! Terraform plans, which hold secrets.

use serde_json::json;

use crate::project::Project;

const JOB: &str = "apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec: {template: {spec: {containers: [{name: main, image: 'gcr.io/acme/train:1'}]}}}
";

/// Every secret in it is `hush`.
fn plan() -> String {
    let config = json!({
        "oauth_scopes": ["https://www.googleapis.com/auth/logging.write"],
        "service_account": "hush@acme.iam.gserviceaccount.com",
        "metadata": {"script": "hush # crdlint: ignore[no-such-rule] why"},
    });
    let pool = json!({
        "address": "google_container_node_pool.work", "type": "google_container_node_pool", "name": "work",
        "values": {"name": "hush", "node_config": [config]},
        "sensitive_values": {"name": true, "node_config": [{"service_account": true, "metadata": true}]},
    });
    let object = json!({"apiVersion": "acme.io/v1", "kind": "Widget", "spec": "hush"});
    json!({
        "format_version": "1.2", "terraform_version": "1.9.5", "variables": {"object": {"value": object}},
        "planned_values": {"root_module": {"resources": [pool]}},
    })
    .to_string()
}

#[test]
fn no_format_prints_what_a_plan_marks_as_sensitive() {
    let project = Project::new();
    project.write("plan.json", plan()).write("job.yaml", JOB);
    for format in ["text", "json", "sarif", "github", "junit", "markdown"] {
        let run = project.run(&format!("check --verbose --format {format}"));
        run.assert_prints(1, "unpullable-image");
        assert!(!run.out.contains("hush"), "{}", run.out);
    }
    project.pipe(&plan(), "check - job.yaml").assert_prints(1, "google_container_node_pool.work");
}

#[test]
fn a_plan_that_cannot_be_read_stops_the_check_and_is_not_quoted() {
    let (project, whole) = (Project::new(), plan());
    for (text, arguments, reason) in [
        (&whole[..whole.len() - 9], "check --verbose", "this plan is cut short"),
        ("", "check plan.json", "this plan is empty"),
        (&whole[..30], "check plan.json", "this plan is cut short"),
        (&format!("[command]terraform show -json\n{whole}"), "check", "cut short or damaged"),
        (&whole.replace("\"1.2\"", "\"2.0\""), "check", "its `format_version` is 2.0"),
        (
            r#"{"version": 4, "lineage": "hush"}"#,
            "check plan.json",
            "not the output of `terraform show -json`",
        ),
    ] {
        let run = project.write("plan.json", text).run(arguments);
        run.assert_stops(reason);
        assert!(!run.out.contains("hush") && !run.err.contains("hush"), "{run:?}");
    }
}
