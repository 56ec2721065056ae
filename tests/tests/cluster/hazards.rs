//! Each way that a CRD release breaks a cluster: crdlint reports it, and a real server shows it.

mod installs;

use std::process::Command;

use cluster_tests::{
    CRDS, Client, ControlPlane, Helm, Reply, Scratch, crd_of, eventually, findings_of, object_of,
    run, served, unique, wait_until,
};
use serde_json::{Value, json};

const VERSION: &str = "/spec/versions/0";
const SPEC: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";

/// A CRD in a group of its own.
struct Widgets {
    client: &'static Client,
    crd: Value,
}

impl Widgets {
    fn new(spec: &Value) -> Option<Self> {
        let group = format!("{}.example.com", unique("hazard"));
        let v1 = served("v1", true, &object_of(json!({"spec": spec})));
        let crd = crd_of("Widget", &group, "Cluster", &[v1]);
        Some(Self { client: ControlPlane::shared()?.admin(), crd })
    }

    /// Its CRD, with these keys set at `pointer`. Null removes one.
    fn with(&self, pointer: &str, keys: &Value) -> Value {
        let mut crd = self.crd.clone();
        let target = crd.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        target.extend(keys.as_object().unwrap().clone());
        target.retain(|_, value| !value.is_null());
        crd
    }

    fn and(self, pointer: &str, keys: &Value) -> Self {
        Self { crd: self.with(pointer, keys), ..self }
    }

    /// Adds a served `v2` with this `spec`.
    fn and_v2(mut self, spec: Value) -> Self {
        let version = served("v2", false, &object_of(json!({"spec": spec})));
        self.crd["spec"]["versions"].as_array_mut().unwrap().push(version);
        self
    }

    fn crd_path(&self) -> String {
        format!("{CRDS}/{}", self.crd["metadata"]["name"].as_str().unwrap())
    }

    fn group(&self) -> &str {
        self.crd["spec"]["group"].as_str().unwrap()
    }

    fn url(&self, rest: &str) -> String {
        format!("/apis/{}/v1/widgets{rest}", self.group())
    }

    fn object(&self, spec: &Value) -> Value {
        json!({"apiVersion": format!("{}/v1", self.group()), "kind": "Widget", "metadata": {"name": "w"}, "spec": spec})
    }

    /// Installs the CRD and one object.
    fn install(&self, spec: &Value) -> Reply {
        self.client.install_crd(&self.crd).ok();
        self.apply("first", spec)
    }

    fn apply(&self, manager: &str, spec: &Value) -> Reply {
        let (url, body) =
            (self.url(&format!("/w?fieldManager={manager}")), self.object(spec).to_string());
        eventually("it is served", || {
            Some(self.client.send("PATCH", &url, "application/apply-patch+yaml", &body))
                .filter(|reply| reply.status != 404)
        })
    }

    fn upgrade(&self, crd: &Value) -> Reply {
        eventually("no controller writes the CRD", || {
            let mut live = self.client.get(&self.crd_path()).ok();
            live["spec"] = crd["spec"].clone();
            Some(self.client.replace(&self.crd_path(), &live)).filter(|reply| reply.status != 409)
        })
    }
}

type Files<'a> = &'a [(&'a str, &'a Value)];

fn folder(files: Files) -> Scratch {
    let folder = Scratch::create();
    for (name, content) in files {
        folder.write(name, content.to_string());
    }
    folder
}

/// The findings of a rule, each as its severity, message and notes.
fn findings(rule: &str, base: Files, head: Files) -> String {
    findings_in(rule, &folder(base), &folder(head))
}

fn findings_in(rule: &str, base: &Scratch, head: &Scratch) -> String {
    let all = findings_of(head, &["--base", base.path("").to_str().unwrap()]);
    let line = |finding: &Value| {
        let [severity, message] = ["severity", "message"].map(|key| finding[key].as_str().unwrap());
        format!("{severity} {message} {}\n", finding["notes"])
    };
    all.iter().filter(|finding| finding["rule"] == rule).map(line).collect()
}

fn of_change(rule: &str, base: &Value, head: &Value) -> String {
    findings(rule, &[("crd.json", base)], &[("crd.json", head)])
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}

fn until_refused(request: impl Fn() -> Reply) -> String {
    eventually("the server refuses it", || Some(request()).filter(|reply| !reply.is_ok())).refusal()
}

fn strings() -> Value {
    json!({"type": "array", "maxItems": 9, "items": {"type": "string", "maxLength": 9}})
}

#[test]
fn a_function_of_a_newer_version_does_not_install() {
    let Some(kind) = Widgets::new(&strings()) else { return };
    let head =
        kind.with(SPEC, &json!({"x-kubernetes-validations": [{"rule": "self.sort() == self"}]}));
    assert_has(&of_change("unsupported-kubernetes", &kind.crd, &head), "only from 1.35");
    assert_has(&kind.client.dry_run(CRDS, &head).refusal(), "undeclared reference to 'sort'");
}

#[test]
fn an_immutable_field_cannot_be_edited_and_a_deprecated_version_warns() {
    let rule = json!({"rule": "self == oldSelf", "message": "is immutable"});
    let Some(kind) = Widgets::new(&json!({"type": "string", "x-kubernetes-validations": [rule]}))
    else {
        return;
    };
    let kind = kind.and(VERSION, &json!({"deprecated": true}));
    let [old, new] = ["a", "b"].map(|spec| kind.object(&json!(spec)));
    let found = |rule| {
        findings(
            rule,
            &[("c.json", &kind.crd), ("w.json", &old)],
            &[("c.json", &kind.crd), ("w.json", &new)],
        )
    };
    assert_has(&found("deprecated-version"), "note Widget w uses v1");
    assert_has(&kind.install(&old["spec"]).warnings.concat(), "is deprecated");
    let words = r#"spec: Invalid value: "string": is immutable"#;
    assert_has(&found("invalid-update"), words);
    assert_has(&kind.apply("first", &new["spec"]).refusal(), words);
}

#[test]
fn clients_of_a_removed_capability_fail() {
    let Some(kind) =
        Widgets::new(&json!({"type": "object", "properties": {"n": {"type": "integer"}}}))
    else {
        return;
    };
    let scale = json!({"specReplicasPath": ".spec.n", "statusReplicasPath": ".status.n"});
    let head = kind.crd.clone();
    let kind = kind.and(VERSION, &json!({"subresources": {"status": {}, "scale": scale}, "selectableFields": [{"jsonPath": ".spec.n"}]}));
    assert_eq!(of_change("capability-removed", &kind.crd, &head).matches("error ").count(), 3);
    kind.install(&json!({"n": 1})).ok();
    let uses = [
        ("/w/status", "not found"),
        ("/w/scale", "not found"),
        ("?fieldSelector=spec.n%3D1", "not supported"),
    ];
    uses.iter().for_each(|(rest, _)| _ = kind.client.get(&kind.url(rest)).ok());
    kind.upgrade(&head).ok();
    for (rest, reason) in uses {
        assert_has(&until_refused(|| kind.client.get(&kind.url(rest))), reason);
    }
}

#[test]
fn two_managers_conflict_once_a_set_is_atomic() {
    let Some(kind) = Widgets::new(&strings()) else { return };
    let head = kind.crd.clone();
    let kind = kind.and(SPEC, &json!({"x-kubernetes-list-type": "set"}));
    assert_has(
        &of_change("merge-changed", &kind.crd, &head),
        "warning Widget v1 now merges spec as one",
    );
    kind.install(&json!(["a"])).ok();
    assert_eq!(kind.apply("second", &json!(["b"])).ok()["spec"], json!(["a", "b"]));
    kind.upgrade(&head).ok();
    assert_has(&until_refused(|| kind.apply("second", &json!(["b"]))), "conflict with \"first\"");
}

#[test]
fn a_set_of_objects_or_of_lists_cannot_be_applied() {
    for (items, item) in [
        (json!({"type": "object", "x-kubernetes-map-type": "atomic"}), json!({})),
        (strings(), json!([])),
    ] {
        let Some(kind) = Widgets::new(&json!({"type": "array", "items": items})) else { return };
        let base = kind.crd.clone();
        let kind = kind.and(SPEC, &json!({"x-kubernetes-list-type": "set"}));
        assert_has(
            &of_change("merge-changed", &base, &kind.crd),
            "warning server-side apply refuses",
        );
        assert_has(&kind.install(&json!([item])).refusal(), "associative list");
    }
}

#[test]
fn a_webhook_with_a_scaffolds_settings_does_not_work() {
    let Some(kind) = Widgets::new(&strings()) else { return };
    let kind = kind.and_v2(strings());
    let webhook = |client| {
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
        kind.with("/spec", &json!({"conversion": {"strategy": "Webhook", "webhook": webhook}}))
    };
    let found = |head| of_change("broken-conversion", &kind.crd, head);
    kind.install(&json!([])).ok();
    let with_bundle =
        |bundle: &str| webhook(json!({"url": "https://127.0.0.1:1", "caBundle": bundle}));
    let hollow = with_bundle("Cg==");
    assert_has(&found(&hollow), "error the `caBundle`");
    assert_has(&kind.upgrade(&hollow).refusal(), "unable to load root certificates");
    let pem = cluster_tests::Authority::generate().pem();
    let real =
        with_bundle(&base64::Engine::encode(&base64::engine::general_purpose::STANDARD, pem));
    assert_eq!(found(&real), "");
    kind.upgrade(&real).ok();

    let scaffold = webhook(json!({"service": {"namespace": "system", "name": "webhook-service"}}));
    assert_has(&found(&scaffold), "warning the conversion webhook");
    kind.upgrade(&scaffold).ok();
    let as_v2 = kind.url("/w").replace("/v1/", "/v2/");
    eventually("the webhook is asked", || {
        kind.client.get(&as_v2).body["message"]
            .as_str()?
            .contains("conversion webhook")
            .then_some(())
    });
    kind.upgrade(&kind.crd).ok();
}

#[test]
fn without_conversion_a_version_reads_what_it_would_refuse() {
    let Some(kind) = Widgets::new(&json!({"type": "integer"})) else { return };
    let base = kind.crd.clone();
    let kind = kind.and_v2(json!({"type": "integer", "maximum": 9}));
    assert_has(&of_change("incompatible-versions", &base, &kind.crd), "warning Widget v2 refuses");
    kind.install(&json!(10)).ok();
    let collection = kind.url("").replace("/v1/", "/v2/");
    let mut read = kind.client.get(&format!("{collection}/w")).ok();
    read["metadata"] = json!({"name": "restored"});
    assert_has(&kind.client.dry_run(&collection, &read).refusal(), "less than or equal to 9");
}

#[test]
fn the_second_crd_with_a_name_is_not_served() {
    let Some(kind) = Widgets::new(&strings()) else { return };
    let mut other = kind.with(
        "/spec/names",
        &json!({"kind": "Gadget", "plural": "gadgets", "shortNames": ["widget"]}),
    );
    other["metadata"]["name"] = json!(format!("gadgets.{}", kind.group()));
    let found = findings(
        "name-conflict",
        &[("a.json", &kind.crd)],
        &[("a.json", &kind.crd), ("b.json", &other)],
    );
    assert_has(&found, "error gadgets.");
    kind.client.install_crd(&kind.crd).ok();
    kind.client.create(CRDS, &other).ok();
    let status = || {
        kind.client.get(&kind.crd_path().replace("widgets", "gadgets")).ok()["status"].to_string()
    };
    wait_until("the names are refused", || status().contains("ShortNamesConflict"));
}

#[test]
fn an_integer_column_of_a_string_is_empty() {
    let Some(kind) = Widgets::new(&json!({"type": "string"})) else { return };
    let base = kind.crd.clone();
    let columns =
        ["string", "integer"].map(|ty| json!({"name": ty, "type": ty, "jsonPath": ".spec"}));
    let kind = kind.and(VERSION, &json!({"additionalPrinterColumns": columns}));
    assert_has(&of_change("mistyped-column", &base, &kind.crd), "warning the integer column");
    kind.install(&json!("7")).ok();
    let Some(kubectl) = cluster_tests::find_tool("kubectl") else {
        return cluster_tests::skip("there is no kubectl");
    };
    let (mut get, cache) = (Command::new(kubectl), Scratch::create());
    get.env("KUBECONFIG", ControlPlane::shared().unwrap().kubeconfig())
        .env("KUBECACHEDIR", cache.path(""));
    let (_, table) = run(get.args(["get", "--no-headers", &format!("widgets.{}", kind.group())]));
    assert_eq!(table.split_whitespace().collect::<Vec<_>>(), ["w", "7"]);
}

#[test]
fn a_stricter_item_fails_each_write_that_changes_its_atomic_list() {
    let Some(kind) = Widgets::new(&strings()) else { return };
    let head = kind.with(&format!("{SPEC}/items"), &json!({"maxLength": 1}));
    assert_has(
        &of_change("validation-regression", &kind.crd, &head),
        "every later write that changes spec",
    );
    kind.install(&json!(["long"])).ok();
    kind.upgrade(&head).ok();
    let patch = |patch| kind.client.patch(&kind.url("/w?dryRun=All"), &patch);
    assert_has(&until_refused(|| patch(json!({"spec": ["long", "a"]}))), "Too long");
    patch(json!({"metadata": {"labels": {"a": "b"}}})).ok();
}

#[test]
fn a_default_in_an_atomic_list_changes_what_was_applied() {
    let Some(kind) = Widgets::new(&json!({"type": "array", "items": {"type": "object"}})) else {
        return;
    };
    let base = kind.crd.clone();
    let kind = kind.and(
        &format!("{SPEC}/items"),
        &json!({"properties": {"a": {"type": "integer", "default": 1}}}),
    );
    assert_has(&of_change("default-changed", &base, &kind.crd), "spec is atomic");
    assert_eq!(kind.install(&json!([{}])).ok()["spec"], json!([{"a": 1}]));
}

/// What crdlint says of the change from one chart to the next, and what Helm says to the upgrade.
fn helm_upgrade(rule: &str, charts: [Files; 2]) -> Option<(String, Result<String, String>)> {
    let (helm, kubeconfig, release) =
        (Helm::find()?, ControlPlane::shared()?.kubeconfig(), unique("release"));
    let about = json!({"apiVersion": "v2", "name": "widgets", "version": "1.0.0"});
    let [base, head] = charts.map(|files| [files, &[("Chart.yaml", &about)]].concat());
    let helm = |verb, files| {
        let (chart, cluster) = (folder(files), format!("--kubeconfig={}", kubeconfig.display()));
        helm.run(&[verb, &release, chart.path("").to_str().unwrap(), &cluster])
    };
    helm("install", &base).unwrap();
    Some((findings(rule, &base, &head), helm("upgrade", &head)))
}

#[test]
fn helm_deletes_a_crd_that_leaves_the_templates_unless_it_was_marked() {
    for annotations in [json!({}), json!({"helm.sh/resource-policy": "keep"})] {
        let Some(kind) = Widgets::new(&strings()) else { return };
        let kind = kind.and("/metadata", &json!({"annotations": annotations}));
        let charts: [Files; 2] =
            [&[("templates/c.yaml", &kind.crd)], &[("crds/c.yaml", &kind.crd)]];
        let Some((found, upgrade)) = helm_upgrade("helm-ownership", charts) else { return };
        upgrade.unwrap();
        let live = kind.client.get(&kind.crd_path());
        let is_deleted =
            live.status == 404 || live.body["metadata"]["deletionTimestamp"].is_string();
        let expected = annotations == json!({});
        assert_eq!((found.starts_with("error"), is_deleted), (expected, expected), "{found}");
    }
}

#[test]
fn helm_refuses_to_take_over_a_crd() {
    let Some(kind) = Widgets::new(&strings()) else { return };
    let charts: [Files; 2] = [&[("crds/c.yaml", &kind.crd)], &[("templates/c.yaml", &kind.crd)]];
    let Some((found, upgrade)) = helm_upgrade("helm-ownership", charts) else { return };
    assert_has(&found, "warning `helm upgrade` is refused");
    assert_has(&upgrade.unwrap_err(), "invalid ownership metadata");
}

#[test]
fn helm_cannot_store_a_release_whose_crds_are_too_large() {
    let Some(kind) = Widgets::new(&strings()) else { return };
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = (0..560_000).map(|_| random.alphanumeric()).collect();
    let large = kind.with(SPEC, &json!({"description": text}));
    let charts: [Files; 2] = [&[("templates/c.yaml", &kind.crd)], &[("templates/c.yaml", &large)]];
    let Some((found, upgrade)) = helm_upgrade("oversized-crd", charts) else { return };
    assert_has(&found, "warning a release of the chart widgets is too large");
    assert_has(&upgrade.unwrap_err(), "Too long");
}
