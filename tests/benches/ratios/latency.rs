//! A pod create that credhook patches, beside one that the API server patches itself.

use cluster_tests::{Client, ControlPlane, Credhook, eventually, pods_in};
use serde_json::{Value, json};

use crate::measure::{brief, median, timed};
use crate::tenants::{PULL_SECRET, REVIEW, add_namespace_with_secrets};

const CREATES: usize = 2001;

pub fn against_built_in_policy() {
    let flags = [
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ];
    let Some(cluster) = ControlPlane::private(&flags) else { return };
    let (admin, namespaces) = (cluster.admin(), ["credhook", "built-in"]);
    namespaces.iter().for_each(|name| add_namespace_with_secrets(admin, name, name));
    let rule = json!({
        "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"],
    });
    install_built_in_policy(admin, &rule);
    let credhook = Credhook::start(PULL_SECRET, Some(admin)).when_ready();
    let webhook = json!({
        "rules": [rule], "reinvocationPolicy": "IfNeeded",
        "namespaceSelector": {"matchLabels": {"served-by": "credhook"}},
    });
    credhook.register(admin, "credhook", "/mutate", webhook);

    let mut pod = serde_json::from_str::<Value>(REVIEW).unwrap()["request"]["object"].take();
    let metadata = pod["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| key != "namespace" && key != "managedFields");
    let is_patched = |namespace: &str| {
        let stored = admin.dry_run(&pods_in(namespace), &pod).ok();
        stored["spec"]["imagePullSecrets"][0]["name"] == "regcred"
    };
    eventually("both are in force", || namespaces.into_iter().all(is_patched).then_some(()));
    let create_in = |namespace| timed(|| assert!(is_patched(namespace)));
    let (ours, theirs) = (0..CREATES).map(|_| namespaces.map(create_in).into()).unzip();
    let (ours, theirs) = (median(ours), median(theirs));
    println!(
        "| a dry-run pod create that gains a pull secret | {} \
         | a MutatingAdmissionPolicy | {} | {:.2}× the time | at most 1× |",
        brief(ours),
        brief(theirs),
        ours.div_duration_f64(theirs),
    );
}

fn install_built_in_policy(admin: &Client, rule: &Value) {
    let is_private = ["containers", "initContainers"].map(|list| {
        format!(
            "object.spec.?{list}.orValue([]).exists(c, c.image.startsWith('gcr.io/my-project/'))"
        )
    });
    let is_absent = "!object.spec.?imagePullSecrets.orValue([]).exists(s, s.name == 'regcred')";
    let patch = "has(object.spec.imagePullSecrets)
        ? [JSONPatch{op: 'add', path: '/spec/imagePullSecrets/-', value: {'name': 'regcred'}}]
        : [JSONPatch{op: 'add', path: '/spec/imagePullSecrets', value: [{'name': 'regcred'}]}]";
    let spec = json!({
        "reinvocationPolicy": "IfNeeded",
        "matchConstraints": {
            "resourceRules": [rule],
            "namespaceSelector": {"matchLabels": {"served-by": "built-in"}},
        },
        "matchConditions": [
            {"name": "private", "expression": is_private.join(" || ")},
            {"name": "absent", "expression": is_absent},
        ],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
    });
    let create = |resource: &str, spec: Value| {
        let collection = format!("/apis/admissionregistration.k8s.io/v1beta1/{resource}");
        admin.create(&collection, &json!({"metadata": {"name": "pull"}, "spec": spec})).ok();
    };
    create("mutatingadmissionpolicies", spec);
    create("mutatingadmissionpolicybindings", json!({"policyName": "pull"}));
}
