//! Reads Config Connector's clusters, node pools and IAM policies.

use std::path::Path;
use std::sync::Arc;

use super::dialect::{Dialect, Keys};
use super::gke::Gke;
use super::iam::{Target, grants};
use super::identity::email_of;
use super::object::{kind, object_name, spec_at_name};
use crate::gke::facts::{Aliases, CreatedAccount, Facts, Grant, Remedy, Repositories};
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
    let mut gke = Gke::new(DIALECT, home, facts);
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
        "IAMPolicy" | "IAMPartialPolicy" | "IAMPolicyMember" => policy(&spec, facts),
        // One with a `resourceID` goes by two names, and a grant may use either.
        "IAMServiceAccount" if spec.field("resourceID").is_none() => {
            let name = object_name(object);
            let project = ["metadata", "annotations", "cnrm.cloud.google.com/project-id"];
            facts.created_accounts.push(CreatedAccount {
                email: email_of(name.clone(), object.field_at(&project).and_then(Value::as_text)),
                place: spec.place.clone(),
                remedy: remedy(member_from(&name), None),
                is_disabled: spec.is_on(&["disabled"]),
                root: None,
            });
        }
        _ => {}
    }
}

fn policy(spec: &Value, facts: &mut Facts) {
    let resource = spec.field("resourceRef");
    // A reference by `name` is to an object, whose id may be another.
    let id = resource.and_then(|resource| resource.field("external")?.spelt());
    let kind = resource.map_or("", kind);
    let on = match kind {
        "Project" => Some(Repositories::of_project(id.clone())),
        "ArtifactRegistryRepository" => {
            Some(Repositories::named(None, None, Some(id.clone().unwrap_or_default())))
        }
        "Folder" | "Organization" | "" => Some(Repositories::default()),
        _ => None,
    };
    let remedy = &|member: &Value| {
        let member = match member.get("serviceAccountRef") {
            Some(to) => member_from(&spelt(to.field("name"))),
            None => format!("member: {}", spelt(Some(member))),
        };
        let project = id.as_deref().filter(|_| kind == "Project").map(str::to_owned);
        matches!(kind, "Project" | "ArtifactRegistryRepository").then(|| remedy(member, project))
    };
    grants(spec, &Target { on, remedy }, facts);
}

fn member_from(account: &str) -> String {
    format!("memberFrom: {{serviceAccountRef: {{name: {account}}}}}")
}

fn remedy(member: String, own_project: Option<String>) -> Remedy {
    Arc::new(move |on| {
        let (kind, id) = match on.one() {
            Some([project, location, name]) => (
                "ArtifactRegistryRepository",
                format!("projects/{project}/locations/{location}/repositories/{name}"),
            ),
            None => {
                ("Project", on.project().or(own_project.as_deref()).unwrap_or("PROJECT").into())
            }
        };
        format!(
            "apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata: {{name: nodes-read-registry}}
spec:
  {member}
  role: {}
  resourceRef: {{kind: {kind}, external: \"{id}\"}}",
            Grant::REGISTRY_READER,
        )
    })
}
