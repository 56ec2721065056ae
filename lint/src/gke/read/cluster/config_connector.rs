//! Reads Config Connector's clusters, node pools and IAM policies.

use std::path::Path;

use super::dialect::{Dialect, Keys};
use super::gke::Gke;
use super::iam::grants;
use super::object::{kind, object_name, spec_at_name};
use crate::gke::facts::{Aliases, Facts, Grant};
use crate::gke::read::evaluation::{Value, spelt};

pub(super) const GROUPS: &[&str] =
    &["container.cnrm.cloud.google.com", "iam.cnrm.cloud.google.com"];

const DIALECT: Dialect = Dialect {
    aliases: Aliases::Terraform,
    pool: Keys::in_block("nodeConfig", "serviceAccountRef", "oauthScopes"),
    auto_provisioning: Keys::in_block(
        "autoProvisioningDefaults",
        "serviceAccountRef",
        "oauthScopes",
    ),
    ..Dialect::API
};

pub(super) fn read(object: &Value, home: &Path, facts: &mut Facts) {
    let spec = spec_at_name(object, &["spec"]);
    let mut gke = Gke { dialect: DIALECT, home, is_conditional: false, facts };
    match kind(object) {
        "ContainerCluster" => {
            let annotation = "cnrm.cloud.google.com/remove-default-node-pool";
            let spec = match object.field_at(&["metadata", "annotations", annotation]) {
                Some(removal) => spec.with(&["removeDefaultNodePool"], removal.clone()),
                None => spec,
            };
            gke.cluster(&object_name(object), &spec);
        }
        "ContainerNodePool" => {
            let name = spec.get("resourceID").or(object.field_at(&["metadata", "name"]));
            let cluster =
                spec.field("clusterRef").and_then(|to| to.any_field(&["name", "external"]));
            gke.pool(&spelt(name), cluster.and_then(Value::spelt).as_deref(), &spec);
        }
        "IAMPolicy" | "IAMPartialPolicy" | "IAMPolicyMember" => {
            grants(&spec, &|member| remedy(&spec, member), facts);
        }
        _ => {}
    }
}

fn remedy(spec: &Value, member: &Value) -> Option<String> {
    let project = spec.field("resourceRef").filter(|to| kind(to) == "Project")?;
    let key = if project.field("external").is_some() { "external" } else { "name" };
    let member = match member.get("serviceAccountRef") {
        Some(to) => {
            format!("memberFrom: {{serviceAccountRef: {{name: {}}}}}", spelt(to.field("name")))
        }
        None => format!("member: {}", spelt(Some(member))),
    };
    Some(format!(
        "apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata: {{name: nodes-read-registry}}
spec:
  {member}
  role: {}
  resourceRef: {{kind: Project, {key}: \"{}\"}}",
        Grant::REGISTRY_READER,
        spelt(project.field(key)),
    ))
}
