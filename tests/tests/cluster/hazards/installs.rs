//! What an install forgets, and what a cluster keeps of an older one.

use std::process::Command;

use cluster_tests::{CRDS, ControlPlane, find_tool, run, skip, unique, wait_until};
use serde_json::{Value, json};

use super::{
    Files, SPEC, VERSION, Widgets, assert_has, findings, findings_in, folder, helm_upgrade,
    of_change,
};

fn sized() -> Option<Widgets> {
    Widgets::new(&json!({"type": "object", "properties": {"size": {"type": "integer"}}}))
}

fn gadgets(widgets: &Widgets) -> Value {
    let mut crd = widgets.with("/spec/names", &json!({"kind": "Gadget", "plural": "gadgets"}));
    crd["metadata"]["name"] = json!(format!("gadgets.{}", widgets.group()));
    crd
}

fn role(widgets: &Widgets, resources: &[&str]) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "manager"},
        "rules": [{"apiGroups": [widgets.group()], "resources": resources, "verbs": ["list", "patch"]}],
    })
}

#[test]
fn helm_keeps_the_old_crd_and_refuses_a_template_with_the_new_field() {
    for is_used in [false, true] {
        let Some(widgets) = sized() else { return };
        let new = widgets.with(&format!("{SPEC}/properties"), &json!({"zone": {"type": "string"}}));
        let object =
            widgets.object(&if is_used { json!({"zone": "a"}) } else { json!({"size": 1}) });
        let charts: [Files; 2] = [
            &[("crds/c.yaml", &widgets.crd)],
            &[("crds/c.yaml", &new), ("templates/w.yaml", &object)],
        ];
        let Some((found, upgrade)) = helm_upgrade("crd-not-upgraded", charts) else { return };
        assert!(
            widgets.client.get(&widgets.crd_path()).ok().pointer(SPEC) == widgets.crd.pointer(SPEC)
        );
        if is_used {
            assert_has(&found, "warning `helm upgrade` of widgets keeps the old form");
            assert_has(&upgrade.unwrap_err(), "zone: field not declared in schema");
        } else {
            assert_has(&found, "note `helm upgrade` of widgets keeps the old form");
            upgrade.unwrap();
        }
    }
}

#[test]
fn helm_refuses_a_template_of_a_new_kind_before_it_runs_a_hook() {
    let Some(widgets) = sized() else { return };
    let container = json!({"name": "apply", "image": "kubectl", "args": ["apply", "-f", "/crds"]});
    let hook = json!({
        "apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]},
        "metadata": {"name": unique("hook"), "annotations": {"helm.sh/hook": "pre-upgrade"}},
    });
    let (object, old) = (widgets.object(&json!({})), gadgets(&widgets));
    let head = [
        ("crds/g.yaml", &old),
        ("crds/w.yaml", &widgets.crd),
        ("templates/w.yaml", &object),
        ("templates/h.yaml", &hook),
    ];
    let Some((found, upgrade)) = helm_upgrade("crd-not-upgraded", [&head[..1], &head]) else {
        return;
    };
    assert_has(&found, "warning `helm upgrade` of widgets does not install the new CRD");
    assert_has(&upgrade.unwrap_err(), "no matches for kind \"Widget\"");
    let pod =
        format!("/api/v1/namespaces/default/pods/{}", hook["metadata"]["name"].as_str().unwrap());
    assert_eq!(widgets.client.get(&pod).status, 404);
}

#[test]
fn kustomize_leaves_out_a_crd_that_is_not_listed() {
    let Some(widgets) = sized() else { return };
    let Some(kustomize) = find_tool("kustomize") else { return skip("there is no kustomize") };
    let (list, new) = (json!({"resources": ["w.yaml"]}), gadgets(&widgets));
    let head = [("kustomization.yaml", &list), ("w.yaml", &widgets.crd), ("g.yaml", &new)];
    assert_has(&findings("incomplete-install", &head[..2], &head), "warning the new CRD gadgets");
    let root = folder(&head);
    let (_, built) = run(Command::new(kustomize).arg("build").arg(root.path("")));
    assert!(built.contains("kind: Widget") && !built.contains("Gadget"), "{built}");
}

#[test]
fn a_controller_cannot_list_what_its_role_lacks_or_write_a_status_that_is_no_subresource() {
    let Some(widgets) = sized() else { return };
    let (role, new) = (role(&widgets, &["widgets", "widgets/status"]), gadgets(&widgets));
    let head = [("w.yaml", &widgets.crd), ("role.yaml", &role), ("g.yaml", &new)];
    let found = findings("incomplete-install", &head[..2], &head);
    assert_has(&found, &format!("warning gadgets.{} is left out of the roles", widgets.group()));
    assert_has(&found, "a role grants widgets/status, and Widget has no status subresource");

    widgets.install(&json!({})).ok();
    widgets.client.install_crd(&new).ok();
    let name = unique("controller");
    widgets.client.grant(&name, &role["rules"]);
    let controller = widgets.client.as_user(&name);
    wait_until("the role is in force", || controller.get(&widgets.url("")).is_ok());
    let list = controller.get(&widgets.url("").replace("widgets", "gadgets"));
    assert_has(&list.refusal(), "cannot list resource \"gadgets\"");
    assert_eq!(controller.patch(&widgets.url("/w/status"), &json!({"status": {}})).status, 404);
}

#[test]
fn a_version_that_an_older_release_stored_cannot_be_removed() {
    let Some(widgets) = sized() else { return };
    let first = widgets.crd.clone();
    widgets.install(&json!({})).ok();
    let widgets = (widgets.and_v2(json!({"type": "object"})))
        .and(VERSION, &json!({"served": false, "storage": false}))
        .and("/spec/versions/1", &json!({"storage": true}));
    widgets.upgrade(&widgets.crd).ok();
    let last = widgets.with("/spec", &json!({"versions": [widgets.crd["spec"]["versions"][1]]}));
    assert_has(&widgets.upgrade(&last).refusal(), "status.storedVersions[0]");

    let project = folder(&[("crd.json", &first)]);
    for command in ["init", "add .", "commit -m first", "tag v1.0.0"] {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        let (status, said) = run(git.args(command.split(' ')).current_dir(project.path("")));
        assert_eq!(status, 0, "{said}");
    }
    project.write("crd.json", last.to_string());
    let found = findings_in("version-removed", &folder(&[("crd.json", &widgets.crd)]), &project);
    assert_has(&found, "warning Widget v1 is gone, and v1.0.0 stored its objects in it");
}

#[test]
fn a_cluster_that_had_a_v1beta1_crd_refuses_a_default_until_pruning_is_on() {
    let Some((widgets, cluster)) = sized().zip(ControlPlane::shared_v1beta1()) else { return };
    let mut old = widgets.with("/spec", &json!({"version": "v1", "versions": null}));
    old["apiVersion"] = json!("apiextensions.k8s.io/v1beta1");
    cluster.admin().create(&CRDS.replace("/v1/", "/v1beta1/"), &old).ok();
    // The patch that `kubectl apply` sends.
    let apply =
        |crd: &Value| cluster.admin().patch(&format!("{}?dryRun=All", widgets.crd_path()), crd);
    let client = json!({"url": "https://127.0.0.1:1"});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
    for (pointer, keys, refusal) in [
        (SPEC, json!({"default": {}}), "must be false in order to use defaults"),
        (
            "/spec",
            json!({"conversion": {"strategy": "Webhook", "webhook": webhook}}),
            "must be None if",
        ),
    ] {
        let mut new = widgets.with(pointer, &keys);
        assert_has(&of_change("default-changed", &old, &new), "v1beta1 form refuses the update");
        assert_has(&apply(&new).refusal(), refusal);
        new["spec"]["preserveUnknownFields"] = json!(false);
        assert!(!of_change("default-changed", &old, &new).contains("error"));
        apply(&new).ok();
    }
}
