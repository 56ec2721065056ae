//! The harness itself, so that its faults are not taken for the programs'.

use cluster_tests::{ControlPlane, unique};
use serde_json::json;

#[test]
fn a_dry_run_stores_nothing_and_other_identities_have_no_rights() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, name) = (cluster.admin(), unique("harness"));
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    let (path, account) = (format!("{accounts}/{name}"), json!({"metadata": {"name": name}}));

    admin.dry_run(accounts, &account).ok();
    assert!(admin.get(&path).refusal().contains("not found"));

    admin.create(accounts, &account).ok();
    assert!(admin.as_user("ada").get(&path).refusal().contains(r#"User "ada" cannot get"#));
    let refusal = admin.as_service_account("default", &name).get(&path).refusal();
    assert!(refusal.contains(&format!("system:serviceaccount:default:{name}")), "{refusal}");
}
