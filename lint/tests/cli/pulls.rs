//! Image pulls, where they meet the command line: plans, environments and `--only-new`.

use serde_json::json;

use crate::project::Project;

const JOB: &str = "apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec: {template: {spec: {containers: [{name: main, image: 'gcr.io/acme/train:1'}]}}}
";

fn pool(scope: &str) -> String {
    format!(
        "resource \"google_container_node_pool\" \"work\" {{\n  node_config {{ oauth_scopes = [\"{scope}\"] }}\n}}\n"
    )
}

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

#[test]
fn only_new_stops_a_new_workload_on_an_old_pool() {
    let project = Project::new();
    project.git("init --initial-branch main");
    project.write("main.tf", pool("sql")).write("old.yaml", JOB.replace("train}", "old}")).commit();
    project
        .write("old.yaml", JOB.replace("train}", "old}").replace(":1", ":2"))
        .write("job.yaml", JOB);
    assert_eq!(
        project.findings("check --base main --only-new"),
        ["unpullable-image job.yaml:4:59"]
    );
}

#[test]
fn the_configuration_names_environments() {
    let entry =
        |name: &str| format!("[[environment]]\nname = '{name}'\nfiles = ['{name}.*', '{name}/']\n");
    let project = Project::new();
    project.write("dev/main.tf", pool("storage-ro")).write("prod/main.tf", pool("sql"));
    project.write("dev.yaml", JOB).write(".crdlint.toml", entry("dev") + &entry("prod"));
    assert_eq!(project.findings("check"), ["missing-pull-scope prod/main.tf:2:32"]);
    project
        .write("prod.yaml", JOB)
        .run("check")
        .assert_prints(1, "the pool is in the environment `prod`");
    for (text, reason) in [
        (entry("dev").repeat(2), ".crdlint.toml:5:8: another environment has this name"),
        ("[[environment]]\nname = 'dev'\nfiles = []".into(), "needs a name and some files"),
    ] {
        project.write(".crdlint.toml", text).run("check").assert_stops(reason);
    }
}

#[test]
fn a_module_outside_the_paths_is_listed_if_it_has_pools() {
    let project = Project::new();
    project.write("modules/platform/main.tf", pool("sql")).write("modules/gke-names/main.tf", "");
    let call = |name: &str| format!("module \"m\" {{ source = \"../modules/{name}\" }}");
    let run = project.write("live/main.tf", call("platform")).run("check live --verbose");
    run.assert_prints(0, "`../modules/platform` is not among the paths being checked");
    run.assert_prints(0, "Not fully checked, 1 not checked");
    project
        .write("live/main.tf", call("gke-names"))
        .run("check live")
        .assert_prints(0, "No problems");
}
