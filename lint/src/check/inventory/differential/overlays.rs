//! A random base with overlays and components.

use crdlint_manifest::to_yaml;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{Layout, pick};
use crate::testing::widget_crd;

const FIELDS: &str = "/spec/versions/0/schema/openAPIV3Schema/properties";
const MARKER: &str = "x-kubernetes-preserve-unknown-fields";

pub(super) fn layout(random: &mut Rng) -> Layout {
    let crd = widget_crd(
        "type: object\nproperties:\n  a: {type: object}\n  b: {type: object, maxProperties: 3}",
    );
    let labelled = |text: String, tier| {
        text.replace("metadata: {", &format!("metadata: {{labels: {{tier: {tier}}}, "))
    };
    let other = crd.replace("widgets", "gadgets").replace("Widget", "Gadget");
    let object = |name| {
        let spec =
            "{size: 1, text: a.b, inner: {k: v}, list: [{name: a, n1: 1}, {name: b, n1: 2}]}";
        format!(
            "apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: {name}}}\nspec: {spec}\n"
        )
    };
    let mut files = vec![
        ("base/crds.yaml".into(), format!("{}---\n{other}", labelled(crd, "web"))),
        (
            "base/objects.yaml".into(),
            format!("{}---\n{}", labelled(object("one"), "db"), object("two")),
        ),
        ("base/settings.env".into(), "# Sizes\nsize=5\n".into()),
    ];
    let generator = json!({"name": "settings", "literals": ["text=x.y"], "envs": ["settings.env"]});
    let component = |more: &[&str]| json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "components": more});
    let merged = json!([{"name": "settings", "behavior": "merge", "literals": ["size=6"]}]);
    for (folder, mut kustomization) in [
        (
            "base",
            json!({"resources": ["crds.yaml", "objects.yaml"], "configMapGenerator": [generator]}),
        ),
        ("inner", component(&[])),
        ("outer", component(&["../inner"])),
        ("middle", json!({"resources": ["../base"], "configMapGenerator": merged})),
        ("dev", json!({"resources": ["../base"], "components": ["../outer"]})),
        ("prod", json!({"resources": ["../middle"]})),
    ] {
        for number in 0..random.usize(..4) {
            let mut save = |value: &Value| {
                files.push((format!("{folder}/{number}.yaml"), to_yaml(value)));
                format!("{number}.yaml")
            };
            match step(random, &mut save) {
                (key, Value::Array(entry)) => {
                    let earlier = kustomization[key].as_array().cloned().unwrap_or_default();
                    kustomization[key] = [earlier, entry].concat().into();
                }
                (key, setting) => kustomization[key] = setting,
            }
        }
        files.push((format!("{folder}/kustomization.yaml"), to_yaml(&kustomization)));
    }
    files
}

/// A key of a kustomization, and its value. `save` writes a file beside it.
fn step(random: &mut Rng, save: &mut impl FnMut(&Value) -> String) -> (&'static str, Value) {
    let is_for_crds = random.bool();
    let (target, is_json) = (target(random, is_for_crds), random.bool());
    let patch = if is_json { operations(random, is_for_crds) } else { merge(random, is_for_crds) };
    let builtin = |kind: &str, mut config: Value| {
        json_patch::merge(
            &mut config,
            &json!({"apiVersion": "builtin", "kind": kind, "metadata": {"name": format!("t{}", patch.to_string().len())}}),
        );
        config
    };
    match random.usize(..12) {
        0 => ("namespace", pick(random, &["blue", "green"]).into()),
        1 => (pick(random, &["namePrefix", "nameSuffix"]), "x".into()),
        2 => ("labels", json!([{"pairs": {"tier": pick(random, &["web", "db"])}}])),
        3 => ("commonAnnotations", json!({"owner": "platform"})),
        4 => ("replacements", json!([replacement(random)])),
        5 => ("replacements", json!([{"path": save(&json!([replacement(random)]))}])),
        6 if is_json => (
            "patchesJson6902",
            json!([{"target": if is_for_crds { json!({"name": "widgets.example.com"}) } else { json!({"name": "two"}) }, "path": save(&patch)}]),
        ),
        6 => ("patchesStrategicMerge", json!([save(&patch)])),
        7 => (
            "transformers",
            json!([save(&builtin(
                "PatchTransformer",
                json!({"target": target, "patch": to_yaml(&patch)})
            ))]),
        ),
        8 if !is_json => ("patches", json!([{"path": save(&patch)}])),
        9 => ("patches", json!([{"target": target, "path": save(&patch)}])),
        _ => ("patches", json!([{"target": target, "patch": to_yaml(&patch)}])),
    }
}

fn target(random: &mut Rng, is_for_crds: bool) -> Value {
    let mut target =
        json!({"kind": if is_for_crds { "CustomResourceDefinition" } else { "Widget" }});
    let (key, choices): (_, &[_]) = match random.usize(..7) {
        0 => ("name", &["one", "xone", "widgets.example.com", ".*o.*", "gad.*", "widgets"]),
        1 => (
            "labelSelector",
            &[
                "tier=web",
                "tier!=web",
                "tier",
                "!tier",
                "tier in (db, web)",
                "tier notin (db),tier",
            ],
        ),
        2 => ("annotationSelector", &["owner=platform", "!owner"]),
        3 => ("group", &["apps", "example.com", "apiextensions.k8s.io"]),
        4 if !is_for_crds => ("namespace", &["blue", "default"]),
        _ => return target,
    };
    target[key] = pick(random, choices).into();
    target
}

fn operations(random: &mut Rng, is_for_crds: bool) -> Value {
    let field = format!("{FIELDS}/{}", pick(random, &["a", "b"]));
    let mut operation = || match (is_for_crds, random.usize(..5)) {
        (_, 0) => json!({"op": "add", "path": "/metadata/annotations/a~1b", "value": "c"}),
        (true, 1) => json!({"op": "replace", "path": field, "value": {"type": "object"}}),
        (true, 2) => json!({"op": "copy", "from": field, "path": format!("{FIELDS}/c")}),
        (true, _) => {
            json!({"op": pick(random, &["add", "replace"]), "path": format!("{field}/{MARKER}"), "value": true})
        }
        (false, 1) => {
            json!({"op": "add", "path": pick(random, &["/spec/list/-", "/spec/list/0"]), "value": {"name": "c"}})
        }
        (false, 2) => json!({"op": "remove", "path": "/spec/list/0"}),
        (false, _) => json!({"op": "replace", "path": "/spec/size", "value": random.u8(..)}),
    };
    json!([operation(), operation()])
}

fn merge(random: &mut Rng, is_for_crds: bool) -> Value {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"a": {"type": "object"}, "b": {"type": "object"}}, MARKER: true}}});
    let specs = if is_for_crds {
        vec![
            json!({"conversion": {"strategy": "None"}}),
            json!({"versions": [version]}),
            json!({"names": {"shortNames": ["w"]}}),
            json!({"conversion": null}),
        ]
    } else {
        vec![
            json!({"size": random.u8(..), "inner": {"more": true}}),
            json!({"inner": {"$patch": pick(random, &["replace", "delete"]), "only": 1}}),
            json!({"list": [{"name": "a", "other": 1}, {"name": "b", "n1": 3}]}),
            json!({"inner": null, "new": {"deep": {"er": 1}}}),
        ]
    };
    let (api_version, kind, name) = match is_for_crds {
        true => ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com"),
        false => ("example.com/v1", "Widget", pick(random, &["one", "two"])),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": specs[random.usize(..specs.len())]})
}

fn replacement(random: &mut Rng) -> Value {
    let (kind, name, from, to) = [
        (
            "ConfigMap",
            "settings",
            "data.size",
            pick(random, &["spec.size", "spec.text", "spec.list.*.n1", "spec.made"]),
        ),
        (
            "ConfigMap",
            "settings",
            "data.text",
            pick(random, &["spec.text", "spec.list.[name=b].name", "spec.[a.b].c"]),
        ),
        ("Widget", "one", "spec.size", pick(random, &["spec.size", "spec.text"])),
        ("Widget", "two", "metadata.name", "spec.text"),
    ][random.usize(..4)];
    let mut options = json!({"create": !to.contains("list")});
    if to == "spec.text" && random.bool() {
        options = json!({"delimiter": ".", "index": random.i8(-1..3)});
    }
    let reject: Vec<_> = random.bool().then(|| json!({"name": "two"})).into_iter().collect();
    json!({
        "source": {"kind": kind, "name": name, "fieldPath": from},
        "targets": [{"select": {"kind": "Widget"}, "reject": reject, "fieldPaths": [to], "options": options}],
    })
}
