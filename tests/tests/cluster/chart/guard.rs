//! The CRD guard, on CRDs whose stored objects decide.

use std::sync::atomic::Ordering::Relaxed;

use cluster_tests::{
    CRDS, Client, ControlPlane, Credhook, Release, Reply, crd_of, object_of, open_object, unique,
    wait_until,
};
use serde_json::{Value, json};

use super::fixture::wait_until_refused;
use crate::credhook::fixture::start_silenceable;

/// A release that guards one group.
struct Guard {
    _credhook: Credhook,
    release: Release,
    group: String,
}

/// One guarded CRD.
struct Kind<'a> {
    admin: &'a Client,
    crd: Value,
}

impl Guard {
    fn start() -> Option<Self> {
        let mut release = Release::new(ControlPlane::shared()?.admin())?;
        let group = format!("{}.io", release.name);
        let policy = json!({"crdGuard": {"crds": [format!("*.{group}")]}});
        release.apply(&json!({"policy": policy, "webhook": {"timeoutSeconds": 30}}));
        let [_credhook] = release.start().map(Credhook::when_ready);
        let guard = Self { _credhook, release, group };
        let probe = guard.install(&[v1(&sized())]);
        probe.store(&json!({"size": 1}));
        wait_until("the guard is in force", || {
            let reply = probe.rehearse(&[v1(&sizeless())]);
            !reply.is_ok() && !reply.refusal().contains("failed calling")
        });
        Some(guard)
    }

    fn install(&self, versions: &[Value]) -> Kind<'_> {
        Kind::install(self.release.admin(), &self.group, versions)
    }
}

impl<'a> Kind<'a> {
    fn install(admin: &'a Client, group: &str, versions: &[Value]) -> Self {
        let crd = crd_of(&unique("Widget").replace('-', ""), group, "Namespaced", versions);
        admin.install_crd(&crd).ok();
        Self { admin, crd }
    }

    fn path(&self) -> String {
        format!("{CRDS}/{}", self.crd["metadata"]["name"].as_str().unwrap())
    }

    /// Stores an object called `stored`, in `v1`.
    fn store(&self, spec: &Value) {
        self.store_as("stored", spec);
    }

    fn store_as(&self, name: &str, spec: &Value) {
        let (group, names) =
            (self.crd["spec"]["group"].as_str().unwrap(), &self.crd["spec"]["names"]);
        let plural = names["plural"].as_str().unwrap();
        let object = json!({
            "apiVersion": format!("{group}/v1"), "kind": names["kind"],
            "metadata": {"name": name}, "spec": spec,
        });
        let path = format!("/apis/{group}/v1/namespaces/default/{plural}/{name}");
        self.admin.apply(&path, &object).ok();
    }

    fn rehearse(&self, versions: &[Value]) -> Reply {
        let path = format!("{}?dryRun=All", self.path());
        self.admin.patch(&path, &json!({"spec": {"versions": versions}}))
    }
}

fn version(name: &str, is_served: bool, storage: bool, spec: &Value) -> Value {
    let schema = json!({"openAPIV3Schema": object_of(json!({"spec": spec}))});
    json!({"name": name, "served": is_served, "storage": storage, "schema": schema})
}

fn v1(spec: &Value) -> Value {
    version("v1", true, true, spec)
}

fn sizeless() -> Value {
    json!({"type": "object", "properties": {"zone": {"type": "string"}}})
}

fn sized() -> Value {
    let mut spec = sizeless();
    spec["properties"]["size"] = json!({"type": "integer"});
    spec
}

/// Adds two required durations, and a rule that compares them.
fn timed(mut spec: Value) -> Value {
    for field in ["interval", "timeout"] {
        spec["properties"][field] = json!({"type": "string", "maxLength": 20});
    }
    spec["required"] = json!(["interval", "timeout"]);
    let rule = "duration(self.timeout) < duration(self.interval)";
    spec["x-kubernetes-validations"] = json!([{"rule": rule}]);
    spec
}

#[test]
fn every_way_to_prune_a_stored_value_is_refused() {
    let Some(guard) = Guard::start() else { return };
    let (keeps, prunes) = (&sized(), &sizeless());
    let v2 = |is_served, storage, spec| version("v2", is_served, storage, spec);
    let demoted = |is_served| version("v1", is_served, false, keeps);
    let ways = [
        (vec![v1(&timed(sized()))], vec![v1(&timed(sizeless()))]),
        (vec![v1(&open_object())], vec![v1(prunes)]),
        (vec![v1(keeps)], vec![version("v1", false, true, prunes)]),
        (vec![v1(keeps), v2(false, false, keeps)], vec![v1(keeps), v2(false, false, prunes)]),
        (vec![v1(keeps), v2(false, false, prunes)], vec![v1(keeps), v2(true, false, prunes)]),
        (vec![v1(keeps)], vec![demoted(false), v2(true, true, prunes)]),
        (vec![v1(keeps)], vec![v1(keeps), v2(true, false, prunes)]),
        (vec![v1(keeps), v2(true, false, prunes)], vec![demoted(true), v2(true, true, prunes)]),
        (
            vec![v1(keeps), v2(true, false, prunes)],
            vec![version("v1", false, true, keeps), v2(true, false, prunes)],
        ),
    ];
    for (way, (old, new)) in ways.iter().enumerate() {
        let kind = guard.install(old);
        let is_timed = way == 0;
        let timed = json!({"size": 3, "interval": "1m", "timeout": "5s"});
        kind.store(&if is_timed { timed } else { json!({"size": 3, "zone": "a"}) });
        let reply = kind.rehearse(new);
        assert!(!reply.is_ok(), "way {way} is admitted: {:?}", reply.warnings);
        let refusal = reply.refusal();
        let words = ["would erase spec.size of the Widget", " default/stored: v", " drops "];
        assert!(words.iter().all(|words| refusal.contains(words)), "{way}: {refusal}");
    }
}

#[test]
fn the_stored_objects_decide_and_an_annotation_counts_once() {
    let Some(guard) = Guard::start() else { return };
    let (kind, pruning) = (guard.install(&[v1(&sized())]), [v1(&sizeless())]);
    let unused = "v1 drops spec.size (declare it again in v1), but no stored object has a value";
    let assert_warns = |reply: Reply, words| {
        assert!(reply.is_ok() && reply.warnings.concat().contains(words), "{reply:?}");
    };
    assert_warns(kind.rehearse(&pruning), unused);
    kind.store(&json!({"zone": "a"}));
    assert_warns(kind.rehearse(&pruning), unused);
    let harmless =
        kind.rehearse(&[v1(&timed(sized())), version("v2", true, false, &timed(sized()))]);
    assert!(harmless.is_ok() && harmless.warnings.is_empty(), "{harmless:?}");

    // More than a page, and all listed before the one that matters.
    (0..260).for_each(|number| kind.store_as(&format!("other-{number}"), &json!({"zone": "a"})));
    assert_warns(kind.rehearse(&pruning), unused);
    kind.store(&json!({"zone": "a", "size": 3}));
    let update = |value: &str, spec: &Value| {
        let annotations = json!({"credhook.io/allow-pruning": value});
        let crd =
            json!({"metadata": {"annotations": annotations}, "spec": {"versions": [v1(spec)]}});
        kind.admin.patch(&kind.path(), &crd)
    };
    assert!(update("no", &sizeless()).refusal().contains("would erase spec.size"));
    assert_warns(update("true", &sizeless()), "let through by `credhook.io/allow-pruning`");
    let bare = json!({"type": "object"});
    wait_until_refused("would erase spec.zone", || update("true", &bare));
    assert_warns(update("again", &bare), "let through by");
}

#[test]
fn an_object_that_is_still_stored_in_an_earlier_version_is_seen_there() {
    let Some(guard) = Guard::start() else { return };
    let kind = guard.install(&[v1(&sized())]);
    kind.store(&json!({"size": 3}));
    let versions =
        |spec| [version("v1", true, false, spec), version("v2", true, true, &sizeless())];
    let annotations = json!({"credhook.io/allow-pruning": "true"});
    let (keeps, prunes) = (sized(), sizeless());
    let moved =
        json!({"metadata": {"annotations": annotations}, "spec": {"versions": versions(&keeps)}});
    kind.admin.patch(&kind.path(), &moved).ok();
    wait_until_refused("would erase spec.size", || kind.rehearse(&versions(&prunes)));
}

#[test]
fn behind_a_webhook_a_version_that_is_neither_served_nor_stored_holds_nothing_up() {
    let Some(guard) = Guard::start() else { return };
    let versions = |spec| [v1(spec), version("v1alpha1", false, false, spec)];
    let (keeps, prunes) = (sized(), sizeless());
    let kind = guard.install(&versions(&keeps));
    kind.store(&json!({"zone": "a"}));
    let webhook =
        json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1"}});
    let conversion = json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}});
    kind.admin.patch(&kind.path(), &conversion).ok();
    let reply = kind.rehearse(&versions(&prunes));
    assert!(reply.is_ok() && reply.warnings.concat().contains("v1alpha1 drops"), "{reply:?}");
    kind.admin.delete(&kind.path()).ok();
}

#[test]
fn what_cannot_be_listed_is_refused_on_the_schemas_alone() {
    let Some(guard) = Guard::start() else { return };
    let admin = guard.release.admin();
    // The pattern matches it, and RBAC has no pattern for a group.
    let below = Kind::install(admin, &format!("tools.{}", guard.group), &[v1(&sized())]);
    let refusal = below.rehearse(&[v1(&sizeless())]).refusal();
    assert!(refusal.contains("v1 drops spec.size") && refusal.contains("cannot list"), "{refusal}");

    let unserved = guard.install(&[version("v1", false, true, &sized())]);
    let refusal = unserved.rehearse(&[v1(&sizeless())]).refusal();
    assert!(refusal.contains("could not be checked: no version is served"), "{refusal}");
}

#[test]
fn a_list_that_takes_too_long_is_a_refusal_that_arrives_in_time() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let kind = Kind::install(admin, "slow.example.com", &[v1(&sized())]);
    let (credhook, is_silent) = start_silenceable("crdGuard: {crds: ['*.example.com']}", admin);
    let mut new = kind.crd.clone();
    new["spec"]["versions"] = json!([v1(&sizeless())]);
    let review = json!({
        "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
        "request": {
            "uid": "a", "operation": "UPDATE", "object": new, "oldObject": kind.crd,
            "kind": {"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition"},
        },
    });
    is_silent.store(true, Relaxed);
    let (_, answer) = credhook.post("/validate?timeout=2s", review.to_string());
    is_silent.store(false, Relaxed);
    assert!(answer.contains(r#""allowed":false"#), "{answer}");
    assert!(answer.contains("longer than the webhook's `timeoutSeconds`"), "{answer}");
}
