//! `crdlint check --cluster`.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cluster_tests::{
    CRDS, Client, ControlPlane, Scratch, crd_of, free_port, items, object_of, program, served,
    start_proxy, unique, wait_until,
};
use serde_json::{Value, json};

pub fn crd(group: &str, versions: &[&str], spec: &Value) -> Value {
    let root = object_of(json!({"spec": object_of(spec.clone())}));
    let all = versions.iter().map(|name| served(name, *name == versions[0], &root));
    crd_of("Widget", group, "Namespaced", &all.collect::<Vec<_>>())
}

pub fn widget(group: &str, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": name},
        "spec": spec,
    })
}

/// The exit status, the JSON report and standard error.
fn check(kubeconfig: &str, file: &Value) -> (i32, Value, String) {
    check_with(kubeconfig, file, None)
}

/// With `--crds`, if a CRD is `given`.
pub fn check_with(kubeconfig: &str, file: &Value, given: Option<&Value>) -> (i32, Value, String) {
    let folder = Scratch::create();
    let files = [folder.path("missing"), folder.write("kubeconfig", kubeconfig)];
    // kubectl passes over the missing file, and uses no such proxy for loopback.
    let output = Command::new(program("crdlint"))
        .env("KUBECONFIG", std::env::join_paths(files).unwrap())
        .env("HTTPS_PROXY", "http://127.0.0.1:1")
        .args(["check", "--cluster", "--format=json"])
        .arg(folder.write("file.json", file.to_string()))
        .args(
            given
                .iter()
                .flat_map(|crd| ["--crds".into(), folder.write("crd.json", crd.to_string())]),
        )
        .output()
        .unwrap();
    let report = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (output.status.code().unwrap(), report, String::from_utf8(output.stderr).unwrap())
}

fn errors(report: &Value, rule: &str) -> Vec<Value> {
    let own = items(&report["findings"]).filter(|finding| finding["rule"] == rule);
    own.filter(|finding| finding["severity"] == "error").cloned().collect()
}

/// A user who may read CRDs and `resources` of `group`, and write nothing.
fn reader(admin: &Client, group: &str, resources: &str) -> Client {
    let name = unique("reader");
    let rules = json!([
        {
            "apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"],
            "verbs": ["get", "list"],
        },
        {"apiGroups": [group], "resources": [resources], "verbs": ["list"]},
    ]);
    admin.grant(&name, &rules);
    let reader = admin.as_user(&name);
    let own_crd = format!("{CRDS}/widgets.{group}");
    wait_until("the role applies", || reader.get(&own_crd).is_ok());
    reader
}

#[test]
fn a_read_only_user_learns_which_live_objects_a_change_would_harm() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, group) = (cluster.admin(), unique("live") + ".example.com");
    let fields = json!({"size": {"type": "integer"}, "colour": {"type": "string"}});
    admin.install_crd(&crd(&group, &["v1"], &fields)).ok();
    let widgets = format!("/apis/{group}/v1/namespaces/default/widgets");
    let create = |name: &str, spec| admin.create(&widgets, &widget(&group, name, spec)).ok();
    // More than a page, with the harmed ones on the last.
    (0..260).for_each(|n| _ = create(&format!("a-{n}"), json!({"size": 1})));
    create("painted", json!({"colour": "red"}));
    create("tall", json!({"size": 99}));

    let changed = crd(&group, &["v1"], &json!({"size": {"type": "integer", "maximum": 10}}));
    let (status, report, _) = check(&reader(admin, &group, "widgets").kubeconfig(), &changed);
    assert_eq!((status, &report["summary"]["objects"]), (1, &json!(262)), "{report:#}");
    for (rule, name) in [("pruned-field", "painted"), ("invalid-object", "tall")] {
        let files: Vec<_> =
            errors(&report, rule).iter().map(|finding| finding["file"].clone()).collect();
        assert_eq!(files, [format!("<cluster>/widgets.{group}/default/{name}")]);
    }
    assert_eq!(errors(&report, "pruning-regression")[0]["witness"]["metadata"]["name"], "painted");

    let (status, _, complaint) = check(&reader(admin, &group, "gadgets").kubeconfig(), &changed);
    assert!(
        status == 2
            && complaint.contains("access denied")
            && complaint.contains(&format!("may list widgets.{group}")),
        "{complaint}"
    );
}

#[test]
fn through_a_slow_proxy_a_list_whose_token_expires_starts_again() {
    const PAGE_BYTES: usize = 250 * 1000;
    let flags = ["--etcd-compaction-interval=500ms", "--watch-cache=false"];
    let Some(cluster) = ControlPlane::private(&flags) else { return };
    let admin = cluster.admin().clone();
    let crd = crd("example.com", &["v1"], &json!({"text": {"type": "string"}}));
    admin.install_crd(&crd).ok();
    let widgets = "/apis/example.com/v1/namespaces/default/widgets";
    for n in 0..251 {
        let spec = json!({"text": "x".repeat(1000)});
        admin.create(widgets, &widget("example.com", &format!("w{n}"), spec)).ok();
    }
    let mut kubeconfig: Value = serde_json::from_str(&admin.kubeconfig()).unwrap();

    let passed = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&passed);
    let proxy = start_proxy(move |size| {
        let before = counter.fetch_add(size, Ordering::Relaxed);
        // Halfway through the first page, wait until a token that is newer than its own expires.
        if (before..before + size).contains(&(PAGE_BYTES / 2)) {
            let page = admin.get(&format!("{widgets}?limit=1")).ok();
            let token = page["metadata"]["continue"].as_str().unwrap();
            let next = format!("{widgets}?limit=1&continue={token}");
            wait_until("the token expires", || admin.get(&next).status == 410);
        }
    });
    kubeconfig["clusters"][0]["cluster"]["proxy-url"] = proxy.into();
    let (status, report, complaint) = check(&kubeconfig.to_string(), &crd);
    assert_eq!((status, &report["summary"]["objects"]), (0, &json!(251)), "{complaint}");
    assert!(passed.load(Ordering::Relaxed) > 2 * PAGE_BYTES, "the first page came twice");
}

#[test]
fn a_version_that_was_once_stored_cannot_be_dropped() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, group, spec) =
        (cluster.admin(), unique("stored") + ".example.com", json!({"size": {"type": "integer"}}));
    let path = format!("{CRDS}/widgets.{group}");
    admin.install_crd(&crd(&group, &["v1"], &spec)).ok();
    let mut moved_on = crd(&group, &["v2", "v1"], &spec);
    moved_on["spec"]["versions"][1]["served"] = false.into();
    admin.patch(&path, &moved_on).ok();
    assert_eq!(check(&admin.kubeconfig(), &moved_on).0, 0);

    let without = crd(&group, &["v2"], &spec);
    let (_, report, _) = check(&admin.kubeconfig(), &without);
    assert_eq!(errors(&report, "version-removed").len(), 1, "{report:#}");
    assert!(admin.patch(&path, &without).refusal().contains("status.storedVersions"));
}

#[test]
fn an_object_is_checked_against_its_live_crd() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let group = unique("borrowed") + ".example.com";
    cluster.admin().install_crd(&crd(&group, &["v1"], &json!({"size": {"type": "integer"}}))).ok();
    let (_, report, _) =
        check(&cluster.admin().kubeconfig(), &widget(&group, "w", json!({"szie": 1})));
    assert_eq!(errors(&report, "pruned-field")[0]["help"], "did you mean `size`?");
}

#[test]
fn a_cluster_that_does_not_answer_stops_the_check() {
    let server = format!("https://127.0.0.1:{}", free_port());
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [
            {"name": "c", "cluster": {"server": server, "insecure-skip-tls-verify": true}},
        ],
        "users": [{"name": "u", "user": {}}],
    });
    let (status, _, complaint) =
        check(&kubeconfig.to_string(), &widget("example.com", "w", json!({})));
    assert!(
        status == 2 && complaint.contains(&server) && complaint.contains("refused"),
        "{complaint}"
    );
}
