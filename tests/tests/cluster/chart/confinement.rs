//! What credhook's ServiceAccount is refused, by RBAC and by the ValidatingAdmissionPolicy.

use cluster_tests::{ControlPlane, Release, secrets_in, unique, wait_until};
use serde_json::{Value, json};

use super::fixture::{MUTATING, login, wait_until_refused};

fn installed() -> Option<Release> {
    let mut release = Release::new(ControlPlane::shared()?.admin())?;
    let source = json!({"copyFrom": release.name});
    let rule = json!({"secret": "pull", "namespaceSelector": release.selector(), "source": source});
    release.apply(&json!({"policy": {"pullSecrets": [rule]}}));
    Some(release)
}

#[test]
fn it_reads_only_named_secrets_and_writes_only_its_own_pull_secrets() {
    let Some(release) = installed() else { return };
    let (credhook, secrets) = (release.service_account(), secrets_in(&release.name));
    let path = format!("{secrets}/pull");
    release.admin().create(&secrets, &login("pull", "theirs")).ok();
    wait_until("RBAC holds", || credhook.get(&path).is_ok());
    assert!(credhook.get(&format!("{secrets}/other")).refusal().contains("cannot get resource"));
    assert!(credhook.get("/api/v1/secrets").refusal().contains("cannot list resource"));

    let not_its_own = "credhook may change only Secrets that it created";
    let relabel = json!({"metadata": {"labels": {"credhook.io/managed-by": release.name}}});
    wait_until_refused(not_its_own, || credhook.patch(&format!("{path}?dryRun=All"), &relabel));
    assert!(credhook.delete(&path).refusal().contains(not_its_own));

    release.admin().delete(&path).ok();
    for name in ["pull".to_owned(), format!("{}-tls", release.name)] {
        let token = json!({
            "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
            "metadata": {
                "name": name, "annotations": {"kubernetes.io/service-account.name": "default"},
            },
        });
        let refusal = credhook.apply(&format!("{secrets}/{name}"), &token).refusal();
        assert!(refusal.contains("only pull secrets and its own TLS Secret"), "{refusal}");
    }
}

#[test]
fn it_changes_nothing_in_its_registration_but_the_ca_bundle() {
    let Some(release) = installed() else { return };
    let credhook = release.service_account();
    let path = format!("{MUTATING}/{}", release.name);
    let mut second = release.admin().get(&path).ok()["webhooks"][0].clone();
    second["name"] = "second.credhook.io".into();
    let patch =
        |operation: Value| credhook.patch(&format!("{path}?dryRun=All"), &json!([operation]));
    let set = |place: &str, value: Value| json!({"op": "add", "path": place, "value": value});
    for operation in [
        set("/webhooks/0/rules/0/resources/-", "secrets".into()),
        set("/webhooks/0/namespaceSelector", json!({})),
        set("/webhooks/0/failurePolicy", "Fail".into()),
        set("/webhooks/0/clientConfig/service/name", "elsewhere".into()),
        set("/webhooks/0/clientConfig", json!({"url": "https://127.0.0.1:1"})),
        set("/webhooks/-", second),
        set("/metadata/annotations", json!({"cert-manager.io/inject-ca-from": "a/b"})),
        json!({"op": "remove", "path": "/webhooks/0/matchConditions"}),
        json!({"op": "remove", "path": "/webhooks"}),
    ] {
        wait_until_refused("credhook may change only caBundle", || patch(operation.clone()));
    }
    patch(set("/webhooks/0/clientConfig/caBundle", "Y2E=".into())).ok();
}

#[test]
fn it_stays_confined_when_its_account_is_moved_to_another_namespace() {
    let Some(release) = installed() else { return };
    let (admin, name, moved) = (release.admin(), &release.name, unique("moved"));
    admin.add_namespace(&moved, &json!({}));
    // What kustomize's `namespace` does: it rewrites the subjects, and no expression.
    let subjects =
        json!({"subjects": [{"kind": "ServiceAccount", "name": name, "namespace": moved}]});
    for binding in [name.clone(), format!("{name}:sync:pull")] {
        let path = format!("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/{binding}");
        admin.patch(&path, &subjects).ok();
    }
    let credhook = admin.as_user(&format!("system:serviceaccount:{moved}:{name}"));
    let path = format!("{}/pull", secrets_in(&moved));
    let opaque = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull"}});
    wait_until_refused("only pull secrets and its own TLS Secret", || {
        let _ = admin.delete(&path);
        credhook.apply(&path, &opaque)
    });
    credhook.apply(&path, &login("pull", "password")).ok();
}
