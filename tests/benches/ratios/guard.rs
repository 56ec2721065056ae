//! The CRD guard's time and memory among many stored objects, as the chart sets it up.

use cluster_tests::{ControlPlane, Credhook, Release, eventually};
use serde_json::{Map, Value, json};

const OBJECTS: usize = 10_000;
/// With their descriptions, they make a CRD of about 800 KB.
const DECLARED_FIELDS: usize = 2000;
const FIELDS_AN_OBJECT: usize = 50;
const CRD: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.acme.io";

/// Without one of its fields.
fn crd(dropped: usize) -> Value {
    let field = json!({"type": "string", "description": "A field. ".repeat(40)});
    let kept = (0..DECLARED_FIELDS).filter(|number| *number != dropped);
    let fields: Map<_, _> = kept.map(|number| (format!("field{number}"), field.clone())).collect();
    let root =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    json!({
        "metadata": {"name": "widgets.acme.io"},
        "spec": {
            "group": "acme.io", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root}}],
        },
    })
}

pub fn among_stored_objects() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin();
    let Some(mut release) = Release::new(admin) else { return };
    admin.install_crd(&crd(DECLARED_FIELDS)).ok();
    for number in 1..=OBJECTS {
        // Only the last to be listed has the field after the others.
        let fields = 0..FIELDS_AN_OBJECT + usize::from(number == OBJECTS);
        let spec: Map<_, _> =
            fields.map(|n| (format!("field{n}"), "v".repeat(40).into())).collect();
        let metadata = json!({"name": format!("widget-{number:05}")});
        let object = json!({"apiVersion": "acme.io/v1", "kind": "Widget", "metadata": metadata, "spec": spec});
        admin.create("/apis/acme.io/v1/widgets", &object).ok();
    }
    release.apply(&json!({"policy": {"crdGuard": {"crds": ["*.acme.io"]}}}));
    let [credhook] = release.start().map(Credhook::when_ready);
    let drop = |field| {
        admin.replace(&format!("{CRD}?dryRun=All"), &{
            let mut crd = crd(field);
            crd["metadata"] = admin.get(CRD).ok()["metadata"].take();
            crd
        })
    };
    eventually("the guard is in force", || {
        drop(0).body.to_string().contains("erase").then_some(())
    });
    let round = |_| {
        let before = credhook.metric("credhook_request_duration_seconds_sum");
        let (unused, used) = (drop(FIELDS_AN_OBJECT + 1), drop(FIELDS_AN_OBJECT));
        assert!(
            unused.warnings.concat().contains("no stored object"),
            "{}",
            unused.body["message"]
        );
        assert!(used.refusal().contains(&format!("widget-{OBJECTS}")));
        (credhook.metric("credhook_request_duration_seconds_sum") - before) / 2.0
    };
    let slowest = (0..5).map(round).fold(0.0, f64::max);
    println!(
        "\nAmong {OBJECTS} stored objects, the guard answers in {slowest:.1} s and credhook peaks at \
         {:.0} MiB. The target is the webhook's timeout of 5 s, and under 64 MiB.",
        credhook.daemon.peak_mebibytes()
    );
}
