//! `crdlint check --cluster --crds NEW`, against what the upgrade then does.

use std::collections::BTreeSet;

use cluster_tests::{CRDS, Client, ControlPlane, unique, wait_until};
use serde_json::{Value, json};

use crate::live_check::{check_with, crd, widget};

/// The rule, the name of an object, and a place in it.
type Effects = BTreeSet<[String; 3]>;

fn old_fields() -> Value {
    json!({"size": {"type": "integer"}, "colour": {"type": "string"}, "mode": {"type": "string"}})
}

fn new_fields() -> Value {
    json!({
        "size": {"type": "integer", "maximum": 10},
        "mode": {"type": "string", "default": "Keep"},
    })
}

fn stored() -> [(&'static str, Value); 4] {
    [
        ("fine", json!({"size": 1, "mode": "Delete"})),
        ("painted", json!({"colour": "red", "mode": "Delete"})),
        ("tall", json!({"size": 99, "mode": "Delete"})),
        ("plain", json!({})),
    ]
}

fn widgets(group: &str, version: &str) -> String {
    format!("/apis/{group}/{version}/namespaces/default/widgets")
}

/// Returns the group.
fn install(admin: &Client, fields: &Value) -> String {
    let group = unique("upgrade") + ".example.com";
    admin.install_crd(&crd(&group, &["v1"], fields)).ok();
    for (name, spec) in stored() {
        admin.create(&widgets(&group, "v1"), &widget(&group, name, spec)).ok();
    }
    group
}

fn predict(admin: &Client, file: &Value, new: Option<&Value>) -> (i32, Effects) {
    let (status, report, complaint) = check_with(&admin.kubeconfig(), file, new);
    let findings = report["findings"].as_array().unwrap_or_else(|| panic!("{complaint}")).iter();
    let effect = |finding: &Value| {
        ["rule", "resource", "path"].map(|key| finding[key].as_str().unwrap().to_owned())
    };
    (status, findings.map(effect).collect())
}

fn predict_stored(admin: &Client, new: &Value) -> (i32, Effects) {
    predict(admin, &json!({"apiVersion": "v1", "kind": "Namespace"}), Some(new))
}

fn for_each_object(rule: &str, path: &str) -> Effects {
    stored().iter().map(|(name, _)| [rule, name, path].map(str::to_owned)).collect()
}

fn upgrade(admin: &Client, new: &Value) -> cluster_tests::Reply {
    let path = format!("{CRDS}/{}", new["metadata"]["name"].as_str().unwrap());
    admin.patch(&path, &json!({"spec": new["spec"]}))
}

/// What each stored object loses and gains by its next write, and what the server would refuse of it.
fn observe(admin: &Client, group: &str, version: &str) -> Effects {
    let collection = widgets(group, version);
    let create = |spec: &Value| {
        let mut object = widget(group, "again", spec.clone());
        object["apiVersion"] = format!("{group}/{version}").into();
        admin.dry_run(&collection, &object)
    };
    wait_until("the new schema applies", || create(&json!({"size": 99})).status == 422);
    let mut effects = Effects::new();
    for (name, before) in stored() {
        let read = admin.get(&format!("{collection}/{name}")).ok()["spec"].take();
        // The defaults of another version come only with the next write.
        let written = create(&read);
        let after = if written.is_ok() { written.body["spec"].clone() } else { read };
        let mut add =
            |rule: &str, path: &str| _ = effects.insert([rule, name, path].map(str::to_owned));
        for (rule, one, other) in
            [("pruned-field", &before, &after), ("default-changed", &after, &before)]
        {
            let own = one.as_object().unwrap().keys().filter(|key| other.get(key).is_none());
            own.for_each(|key| add(rule, &format!("spec.{key}")));
        }
        for cause in written.body["details"]["causes"].as_array().into_iter().flatten() {
            add("invalid-object", cause["field"].as_str().unwrap());
        }
    }
    effects
}

#[test]
fn each_stored_object_fares_as_predicted() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let mut wide = new_fields();
    wide["colour"] = json!({"type": "string"});
    // The fields of v1, and those of a v2 that alone is served.
    for (v1, v2) in
        [(new_fields(), None), (old_fields(), Some(new_fields())), (new_fields(), Some(wide))]
    {
        let group = install(admin, &old_fields());
        let mut new = crd(&group, &["v1"], &v1);
        if let Some(v2) = &v2 {
            let mut retired = new["spec"]["versions"][0].take();
            (retired["served"], retired["storage"]) = (false.into(), false.into());
            new = crd(&group, &["v2"], v2);
            new["spec"]["versions"].as_array_mut().unwrap().push(retired);
        }
        let (status, predicted) = predict_stored(admin, &new);
        upgrade(admin, &new).ok();
        let observed = observe(admin, &group, if v2.is_some() { "v2" } else { "v1" });
        assert!(observed.len() >= 2, "{observed:?}");
        assert_eq!((status, predicted), (1, observed), "{new}");
    }
}

#[test]
fn an_upgrade_that_spares_every_object_passes() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, mut fields) = (cluster.admin(), old_fields());
    fields["unused"] = json!({"type": "string"});
    let group = install(admin, &fields);
    assert_eq!(predict_stored(admin, &crd(&group, &["v1"], &old_fields())), (0, Effects::new()));
}

#[test]
fn an_update_that_the_cluster_refuses_is_told_at_the_objects() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let group = install(admin, &old_fields());
    let without_v1 = crd(&group, &["v2"], &old_fields());
    let mut global = crd(&group, &["v1"], &old_fields());
    global["spec"]["scope"] = "Cluster".into();
    for (new, rule, path, refusal) in [
        (without_v1, "version-removed", "apiVersion", "status.storedVersions"),
        (global, "identity-changed", "kind", "spec.scope"),
    ] {
        assert_eq!(predict_stored(admin, &new), (1, for_each_object(rule, path)));
        assert!(upgrade(admin, &new).refusal().contains(refusal));
    }
}

#[test]
fn a_lost_kind_and_a_webhook_that_cannot_be_asked_both_block() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let group = install(admin, &old_fields());
    let mut other = crd(&group, &["v1"], &old_fields());
    other["metadata"]["name"] = format!("gadgets.{group}").into();
    other["spec"]["names"] = json!({"kind": "Gadget", "plural": "gadgets"});
    assert_eq!(predict_stored(admin, &other), (1, for_each_object("crd-removed", "kind")));

    let mut converted = crd(&group, &["v2", "v1"], &old_fields());
    converted["spec"]["versions"][1]["served"] = false.into();
    converted["spec"]["conversion"] = json!({"strategy": "Webhook"});
    let (status, report, _) = check_with(&admin.kubeconfig(), &json!({}), Some(&converted));
    assert_eq!((status, &report["findings"][0]["rule"]), (1, &json!("unchecked-change")));
}

#[test]
fn an_edit_of_a_live_objects_immutable_field_is_refused_as_predicted() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, mut fields) = (cluster.admin(), old_fields());
    fields["size"]["x-kubernetes-validations"] = json!([{"rule": "self == oldSelf"}]);
    let group = install(admin, &fields);
    let (same, fine) = (crd(&group, &["v1"], &fields), widgets(&group, "v1") + "/fine");
    let refused = Effects::from([["invalid-update", "fine", "spec.size"].map(str::to_owned)]);
    let [resized, painted] = [json!({"size": 2}), json!({"size": 1, "colour": "red"})]
        .map(|spec| widget(&group, "fine", spec));
    for new in [None, Some(&same)] {
        assert_eq!(predict(admin, &resized, new), (1, refused.clone()));
        assert_eq!(predict(admin, &painted, new), (0, Effects::new()));
    }
    assert!(admin.patch(&fine, &resized).refusal().contains("self == oldSelf"));
    admin.patch(&fine, &painted).ok();
}
