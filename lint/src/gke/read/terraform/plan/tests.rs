use serde_json::{Value, json};

use crate::testing::Check;

const POOL: &str = "google_container_node_pool";
const POD: &str = "apiVersion: v1\nkind: Pod\nspec: {containers: [{image: gcr.io/acme/train}]}";

/// A plan of one instance of a module. Each resource is its type, its name, its values, what is
/// unknown, and its expressions.
fn plan(resources: &[(&str, &str, Value, Value, Value)]) -> Value {
    let module = r#"module.gke["a.b"]"#;
    let (mut values, mut changes, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
    for (kind, name, known, unknown, written) in resources {
        let address = format!("{module}.{kind}.{name}");
        values.push(json!({"address": address, "mode": "managed", "type": kind, "name": name, "values": known}));
        changes.push(json!({"address": address, "change": {"after_unknown": unknown}}));
        blocks.push(json!({"mode": "managed", "type": kind, "name": name, "expressions": written}));
    }
    json!({
        "format_version": "1.2",
        "terraform_version": "1.9.5",
        "planned_values": {"root_module": {"child_modules": [{"address": module, "resources": values}]}},
        "resource_changes": changes,
        "configuration": {"root_module": {"module_calls": {"gke": {"module": {"resources": blocks}}}}},
    })
}

fn pool(
    known: Value,
    unknown: Value,
    written: Value,
) -> (&'static str, &'static str, Value, Value, Value) {
    let block = |config| json!({"name": "work", "node_config": [config]});
    (POOL, "work", block(known), block(unknown), block(written))
}

fn check(plan: &Value) -> Check {
    Check::new().file("plan.json", plan.to_string()).file("pod.yaml", POD)
}

#[test]
fn what_is_unknown_until_apply_is_omitted_unless_an_expression_sets_it() {
    let unknown = json!({"oauth_scopes": true, "labels": true});
    let pools = |written| check(&plan(&[pool(json!({}), unknown.clone(), written)])).pools();
    assert_eq!(pools(json!({"spot": {"constant_value": false}})), ["work: default"]);
    assert_eq!(pools(json!({"oauth_scopes": {"references": ["local.s"]}})), ["work: ?"]);
    assert_eq!(pools(Value::Null), ["work: ?"]);
    let partly = pool(
        json!({"oauth_scopes": ["sql", null]}),
        json!({"oauth_scopes": [false, true]}),
        Value::Null,
    );
    assert_eq!(check(&plan(&[partly])).pools(), ["work: sqlservice ?"]);
}

#[test]
fn what_the_provider_fills_in_does_not_hide_a_fault() {
    let unknown = json!({"labels": true, "guest_accelerator": true, "service_account": true});
    let narrow = pool(
        json!({"oauth_scopes": ["sql"]}),
        unknown,
        json!({"oauth_scopes": {"constant_value": ["sql"]}}),
    );
    let lines = check(&plan(&[narrow])).lines("unpullable-image");
    assert!(lines[0].starts_with("error pod.yaml"), "{lines:?}");
}

#[test]
fn an_account_that_is_not_made_yet_is_joined_by_reference() {
    let reference =
        json!({"references": ["google_service_account.n.email", "google_service_account.n"]});
    let findings = |project| {
        let account = json!({"account_id": "nodes", "project": "gke"});
        let role = json!({"project": project, "role": "roles/artifactregistry.reader"});
        let plan = plan(&[
            ("google_service_account", "n", account, json!({"email": true}), Value::Null),
            (
                "google_project_iam_member",
                "r",
                role,
                json!({"member": true}),
                json!({"member": reference}),
            ),
            pool(
                json!({}),
                json!({"service_account": true}),
                json!({"service_account": reference}),
            ),
        ]);
        check(&plan).findings("missing-registry-role")
    };
    assert!(findings("acme").is_empty());
    let help = findings("gke")[0].help.clone().unwrap();
    assert!(
        help.contains("member  = \"serviceAccount:nodes@gke.iam.gserviceaccount.com\""),
        "{help}"
    );
}

#[test]
fn a_state_lists_a_pool_once() {
    let listed = |name, scope| json!({"name": name, "cluster": "ml", "node_config": [{"oauth_scopes": [scope]}]});
    let cluster =
        json!({"name": "ml", "node_pool": [listed("first", "trace"), listed("work", "sql")]});
    let state = json!({"format_version": "1.0", "terraform_version": "1.9.5", "values": {"root_module": {"resources": [
        {"mode": "managed", "type": "google_container_cluster", "name": "c", "values": cluster},
        {"mode": "managed", "type": POOL, "name": "p", "values": listed("work", "pubsub")},
        {"mode": "data", "type": "google_container_cluster", "name": "d", "values": {"name": "other"}},
    ]}}});
    assert_eq!(check(&state).pools(), ["work: pubsub", "first: trace.append"]);
}

#[test]
fn a_plan_answers_for_the_root_in_its_folder() {
    let plan = plan(&[pool(json!({"oauth_scopes": ["sql"]}), json!({}), Value::Null)]);
    let root = |file| check(&plan).file(file, "module \"m\" { source = \"acme/gke/google\" }");
    assert!(root("main.tf").unknowns().is_empty());
    assert_eq!(root("other/main.tf").unknowns().len(), 1);
}

#[test]
fn a_plan_that_failed_or_is_empty_is_no_pass() {
    let mut failed = plan(&[]);
    failed["errored"] = true.into();
    assert!(check(&failed).unknowns()[0].starts_with("planning failed"));
    let empty = json!({"format_version": "1.0", "terraform_version": "1.9.5"});
    assert!(check(&empty).text().contains("Not fully checked"));
}
