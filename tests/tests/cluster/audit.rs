//! The witnesses of the faults inside one CRD, replayed on a real server.

use cluster_tests::{CRDS, Client, ControlPlane, Reply, Scratch, findings_of, unique, wait_until};
use serde_json::Value;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.GROUP}
spec:
  group: GROUP
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
              disk:
                type: object
                required: [size, class]
                properties:
                  size: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}
                  class: {type: string, nullable: true, x-kubernetes-validations: [{rule: self == oldSelf}]}
              range:
                type: object
                x-kubernetes-validations: [{rule: self.least < 9}]
                properties: {least: {type: integer}}
              owner:
                type: object
                x-kubernetes-validations: [{rule: self.id == oldSelf.id}]
                properties: {id: {type: integer}}
              modes: {type: array, enum: [read], items: {type: string}}
              level: {type: string, enum: [info, WARN], pattern: '^[a-z]+$'}
              slug: {type: string, pattern: '/^[a-z]+$/'}
              bytes: {type: integer, format: int64, minimum: 0, maximum: 9223372036854775807}
              ratio: {type: number, maximum: 1.0e+308}
              limit: {x-kubernetes-int-or-string: true, maximum: 18446744073709551615}
              fits: {type: integer, format: int64, maximum: 9007199254740991}
              every: {type: string, format: duration}
              enabled: {type: boolean, default: true}
              replicas: {type: integer, minimum: 1}
          status:
            type: object
            properties:
              node: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
              phase: {type: string, enum: [Ready]}
              ports:
                type: array
                items: {type: integer}
                x-kubernetes-validations: [{rule: 'self[0] > 0'}]
";
const GO: &str = r#"// +groupName=GROUP
package v1
import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
type Widget struct {
    Spec struct {
        Every    metav1.Duration `json:"every"`
        Enabled  bool            `json:"enabled,omitempty"`
        Replicas int32           `json:"replicas"`
    } `json:"spec"`
    Status struct {
        Phase Phase `json:"phase,omitempty"`
    } `json:"status"`
}
type Phase string
const Failed Phase = "Failed"
"#;

/// One object on the server.
struct Widget {
    client: &'static Client,
    collection: String,
    name: String,
}

impl Widget {
    /// Creates or replaces it, and then its status.
    fn write(&self, object: &Value) -> Reply {
        let (url, mut object) = (format!("{}/{}", self.collection, self.name), object.clone());
        object["metadata"]["name"] = self.name.as_str().into();
        let mut replace = |url: &str, live: &Value| {
            object["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            match live["kind"] == "Widget" {
                true => self.client.replace(url, &object),
                false => self.client.create(&self.collection, &object),
            }
        };
        let reply = replace(&url, &self.client.get(&url).body);
        if reply.is_ok() { replace(&format!("{url}/status"), &reply.body) } else { reply }
    }
}

/// Only the packages of 1.36 show the refusals, since there is no such server to run.
#[test]
fn a_server_before_1_36_takes_the_witnesses_that_only_newer_ones_refuse() {
    let Some(client) = ControlPlane::shared().map(ControlPlane::admin) else { return };
    let (group, folder) = (format!("{}.example.com", unique("formats")), Scratch::create());
    let (top, _) = CRD.split_once("              zone:").unwrap();
    let crd = |fields: &str| format!("{}              {fields}", top.replace("GROUP", &group));
    let head = crd("size: {type: integer, format: int32}
              serial: {type: integer, format: int32, maximum: 4294967295}");
    folder.write("base.yaml", crd("size: {type: integer, format: int64}"));
    folder.write("head.yaml", &head);
    client.send("POST", CRDS, "application/yaml", &head).ok();
    let collection = format!("/apis/{group}/v1/widgets");
    wait_until("it is served", || client.get(&collection).is_ok());

    let mut findings = findings_of(&folder, &["head.yaml", "--base", "base.yaml"]);
    findings.retain(|finding| finding["severity"] == "warning");
    assert_eq!(findings.len(), 2, "{findings:?}");
    for finding in findings {
        assert!(finding["message"].as_str().unwrap().contains("from Kubernetes 1.36 on"));
        client.dry_run(&collection, &finding["witness"]).ok();
    }
}

#[test]
fn each_witness_does_what_its_finding_says() {
    let Some(client) = ControlPlane::shared().map(ControlPlane::admin) else { return };
    let (group, folder) = (format!("{}.example.com", unique("audit")), Scratch::create());
    let crd = CRD.replace("GROUP", &group);
    folder.write("crd.yaml", &crd);
    folder.write("types.go", GO.replace("GROUP", &group));
    client.send("POST", CRDS, "application/yaml", &crd).ok();
    let collection = format!("/apis/{group}/v1/widgets");
    wait_until("it is served", || client.get(&collection).is_ok());

    let mut seen = Vec::new();
    for finding in &findings_of(&folder, &[]) {
        let [rule, path, message] =
            ["rule", "path", "message"].map(|key| finding[key].as_str().unwrap());
        let widget = Widget { client, collection: collection.clone(), name: unique("w") };
        let (witness, pointer) = (&finding["witness"], format!("/{}", path.replace('.', "/")));
        let refuses = |object: &Value, reason: &str| {
            let refusal = widget.write(object).refusal();
            assert!(refusal.contains(reason), "{message}: {refusal}");
        };
        match rule {
            "bypassable-immutability" => {
                let [first, between, last] = [0, 1, 2].map(|index| &witness["items"][index]);
                let before = widget.write(first).ok();
                refuses(last, "failed rule");
                widget.write(between).ok();
                assert_ne!(widget.write(last).ok().pointer(&pointer), before.pointer(&pointer));
            }
            "failing-rule" => {
                if message.contains("every update") {
                    client.dry_run(&collection, witness).ok();
                }
                refuses(witness, "evaluating rule");
            }
            "unusable-field" => refuses(witness, path),
            "unsendable-value" if message.contains("refuses") => refuses(witness, path),
            _ => {
                assert_eq!(widget.write(witness).ok().pointer(&pointer), witness.pointer(&pointer))
            }
        }
        seen.push(format!("{rule} {path}"));
    }
    seen.sort();
    assert_eq!(
        seen,
        [
            "bypassable-immutability spec.disk.class",
            "bypassable-immutability spec.disk.size",
            "bypassable-immutability spec.owner.id",
            "bypassable-immutability spec.zone",
            "bypassable-immutability status.node",
            "failing-rule spec.owner",
            "failing-rule spec.range",
            "failing-rule status.ports",
            "undecodable-value spec.every",
            "unsendable-value spec.enabled",
            "unsendable-value spec.replicas",
            "unsendable-value status.phase",
            "unusable-field spec.bytes",
            "unusable-field spec.level",
            "unusable-field spec.limit",
            "unusable-field spec.modes",
            "unusable-field spec.ratio",
            "unusable-field spec.slug",
        ]
    );
}
