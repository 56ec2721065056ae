//! What crdlint knows of Kubernetes' own Go types, held to a real server.

use std::collections::BTreeMap;

use cluster_tests::{ControlPlane, Scratch, crd_of, findings_of, repository, served, unique};
use serde_json::{Value, json};

/// The types that operators embed. The table has all that these reach.
const ROOTS: [&str; 10] = [
    "apps.v1.DaemonSetSpec",
    "apps.v1.DeploymentSpec",
    "apps.v1.StatefulSetSpec",
    "batch.v1.CronJobSpec",
    "core.v1.ObjectReference",
    "core.v1.SecretReference",
    "core.v1.ServiceSpec",
    "networking.v1.IngressSpec",
    "policy.v1.PodDisruptionBudgetSpec",
    "rbac.v1.PolicyRule",
];

fn short(name: &str) -> String {
    name.rsplit('.').next().unwrap().to_owned()
}

/// A field's type as Go writes it. A struct is added to those that are `reached`.
fn type_of(field: &Value, definitions: &Value, reached: &mut Vec<String>) -> String {
    let mut inner = |key| Some(type_of(field.get(key)?, definitions, reached));
    if let Some(item) = inner("items") {
        return format!("[]{item}");
    } else if let Some(value) = inner("additionalProperties") {
        return format!("map[string]{value}");
    }
    match field["$ref"].as_str().map(|name| name.trim_start_matches("#/definitions/")) {
        Some(name) if definitions[name]["properties"].is_object() => {
            short(reached.push_mut(name.to_owned()))
        }
        Some(_) => "any".to_owned(),
        None if field["type"] == "integer" => field["format"].as_str().unwrap().to_owned(),
        None => field["type"].as_str().unwrap().replace("boolean", "bool"),
    }
}

#[test]
fn the_table_of_fields_is_the_servers() {
    let Some(client) = ControlPlane::shared().map(ControlPlane::admin) else { return };
    if client.get("/version").ok()["minor"] != "34" {
        return eprintln!("the table is that of 1.34");
    }
    let definitions = &client.get("/openapi/v2").ok()["definitions"];
    let (mut lines, mut next) =
        (BTreeMap::new(), ROOTS.map(|root| format!("io.k8s.api.{root}")).to_vec());
    while let Some(name) = next.pop() {
        lines.entry(short(&name)).or_insert_with(|| {
            let fields = definitions[&name]["properties"].as_object().unwrap().iter();
            let fields = fields
                .map(|(key, field)| format!(" {key}:{}", type_of(field, definitions, &mut next)));
            format!("{}{}\n", short(&name), String::from_iter(fields))
        });
    }
    let file = repository().join("lint/src/crd/go/kubernetes-types.txt");
    let table = String::from_iter(lines.into_values());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, &table).unwrap();
    }
    assert_eq!(std::fs::read_to_string(file).unwrap(), table);
}

const GO: &str = "// +groupName=acme.io
package v1
import corev1 \"k8s.io/api/core/v1\"
type Widget struct { Spec corev1.PodSpec `json:\"spec\"` }
";

/// A CRD whose `spec` has `schema` at `pointer`, which leads through objects and first items.
fn crd(pointer: &str, schema: Value) -> String {
    let schema = pointer.rsplit('/').fold(schema, |inner, step| match step {
        "0" => json!({"type": "array", "items": inner}),
        _ => json!({"type": "object", "properties": {step: inner}}),
    });
    crd_of("Widget", "acme.io", "Cluster", &[served("v1", true, &schema)]).to_string()
}

/// Whether crdlint excuses this change of a pod's schema, when it comes with a newer `k8s.io/api`.
fn is_upstream(pointer: &str, [old, new]: [Value; 2]) -> bool {
    let folder = Scratch::create();
    for (side, version, schema) in [("old", 29, old), ("new", 30, new)] {
        folder.write(
            &format!("{side}/go.mod"),
            format!("module acme.io\nrequire k8s.io/api v0.{version}.0\n"),
        );
        folder.write(&format!("{side}/v1/types.go"), GO);
        folder.write(&format!("{side}/crd.json"), crd(pointer, schema));
    }
    let finding = &findings_of(&folder, &["new", "--base", "old"])[0];
    assert_eq!(finding["rule"], "validation-regression", "{pointer}");
    finding["reason"] == "upstream"
}

#[test]
fn a_stricter_pod_schema_is_excused_only_where_the_server_refuses_the_pod() {
    let Some(client) = ControlPlane::shared().map(ControlPlane::admin) else { return };
    let namespace = unique("pods");
    client.add_namespace(&namespace, &json!({}));
    let container = |name: &str| json!({"name": name, "image": "image"});
    let mut main = container("main");
    main["env"] = json!([{"name": "A"}]);
    main["ports"] = json!([{"containerPort": 80}]);
    main["volumeMounts"] = json!([{"name": "files", "mountPath": "/files"}]);
    main["volumeDevices"] = json!([{"name": "disk", "devicePath": "/disk"}]);
    main["resources"] = json!({"claims": [{"name": "gpu"}]});
    let pod = json!({"metadata": {"name": "pod"}, "spec": {
        "containers": [main],
        "initContainers": [container("first")],
        "volumes": [{"name": "files", "emptyDir": {}}, {"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}],
        "resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}],
        "schedulingGates": [{"name": "gate"}],
        "topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}],
        "imagePullSecrets": [{"name": "pull"}],
        "hostAliases": [{"ip": "10.0.0.1", "hostnames": ["host"]}],
    }});
    let is_refused = |pointer: &str, edit: fn(&mut Value)| {
        let mut pod = pod.clone();
        edit(pod.pointer_mut(&format!("/{pointer}")).unwrap());
        let reply = client.dry_run(&format!("/api/v1/namespaces/{namespace}/pods"), &pod);
        let field = pointer.rsplit('/').find(|step| *step != "0").unwrap();
        assert!(
            reply.is_ok() || reply.body["message"].as_str().unwrap().contains(field),
            "{}",
            reply.body
        );
        !reply.is_ok()
    };
    let item = |required: &[&str], key: &str| json!({"type": "object", "required": required, "properties": {key: {"type": "string"}}});
    let lists = "containers initContainers volumes resourceClaims schedulingGates topologySpreadConstraints \
        imagePullSecrets hostAliases containers/0/env containers/0/ports containers/0/volumeMounts \
        containers/0/volumeDevices containers/0/resources/claims";
    for pointer in lists.split_whitespace().map(|list| format!("spec/{list}")) {
        let atomic = json!({"type": "array", "items": item(&["key"], "key")});
        let mut keyed = atomic.clone();
        (keyed["x-kubernetes-list-type"], keyed["x-kubernetes-list-map-keys"]) =
            ("map".into(), json!(["key"]));
        let repeat = |list: &mut Value| {
            let first = list[0].clone();
            list.as_array_mut().unwrap().push(first);
        };
        assert_eq!(
            is_upstream(&pointer, [atomic, keyed]),
            is_refused(&pointer, repeat),
            "{pointer}"
        );
    }
    assert!(is_refused("spec/hostAliases/0", |alias| *alias = json!({})));
    assert!(is_upstream("spec/hostAliases/0", [item(&[], "ip"), item(&["ip"], "ip")]));
}
