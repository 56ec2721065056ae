//! Reads the GKE and IAM resources of both Crossplane providers, alone or in a Composition.

use std::path::Path;
use std::sync::Arc;

use crdlint_manifest::Node;

use super::dialect::{Dialect, Keys};
use super::gke::Gke;
use super::iam::{Target, grants, repository};
use super::object::{kind, object_name, spec_at_name};
use crate::gke::facts::{Aliases, Facts, Grant, Remedy};
use crate::gke::read::evaluation::{Data, Value, spelt};

/// The provider that is generated from Terraform's.
const UPBOUND: Dialect = Dialect {
    aliases: Aliases::Terraform,
    pool: Keys::in_block("nodeConfig", "serviceAccount", "oauthScopes"),
    auto_provisioning: Keys::in_block("autoProvisioningDefaults", "serviceAccount", "oauthScopes"),
    ..Dialect::API
};

pub(super) fn is_relevant(root: Node<'_>) -> bool {
    let composed = root.items_at(&["spec", "pipeline"]).filter_map(|step| step.get("input"));
    let mut bases = root.get("spec").into_iter().chain(composed).flat_map(|holder| {
        holder.items_at(&["resources"]).filter_map(|resource| resource.get("base"))
    });
    let is_managed = |object: Node<'_>| {
        let version = object.str_at(&["apiVersion"]).unwrap_or_default();
        [".gcp.upbound.io/", ".gcp.m.upbound.io/", ".gcp.crossplane.io/"]
            .iter()
            .any(|provider| version.contains(provider))
    };
    is_managed(root) || root.str_at(&["kind"]) == Some("Composition") && bases.any(is_managed)
}

pub(super) fn read(object: &Value, home: &Path, facts: &mut Facts) {
    if kind(object) != "Composition" {
        return managed(object, home, facts);
    }
    let Some(spec) = object.get("spec") else { return };
    let inputs = list(spec, "pipeline").iter().filter_map(|step| step.get("input"));
    for holder in std::iter::once(spec).chain(inputs) {
        for resource in list(holder, "resources") {
            if let Some(object) = patched(resource, list(holder, "patchSets")) {
                managed(&object, &object.place.source.path, facts);
            }
        }
    }
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value.get(key).map_or(&[], Value::items)
}

/// A composed resource, with every field that a patch writes unknown.
fn patched(resource: &Value, patch_sets: &[Value]) -> Option<Value> {
    const DEEPEST: usize = 8;
    let mut object = resource.get("base")?.clone();
    if let (None, Some(name)) = (object.field_at(&["metadata", "name"]), resource.get("name")) {
        object = object.with(&["metadata", "name"], name.clone());
    }
    let patches = list(resource, "patches").iter().flat_map(|patch| {
        let is_named = |set: &&Value| spelt(set.get("name")) == spelt(patch.get("patchSetName"));
        let set = patch_sets.iter().find(is_named);
        set.map_or(std::slice::from_ref(patch), |set| list(set, "patches"))
    });
    for patch in patches.filter(|patch| !spelt(patch.get("type")).contains("To")) {
        let Some(target) = patch.any_field(&["toFieldPath", "fromFieldPath"]) else { continue };
        let path: Vec<_> = (target.as_str().unwrap_or_default().split(['.', '[', ']']))
            .filter(|key| !key.is_empty() && key.parse::<usize>().is_err())
            .take(DEEPEST)
            .collect();
        if path.starts_with(&["spec", "forProvider"]) {
            let source = spelt(patch.get("fromFieldPath").or(Some(target)));
            object = object.with(&path, Data::unknown(&source).at(&target.place));
        }
    }
    Some(object)
}

fn managed(object: &Value, home: &Path, facts: &mut Facts) {
    let version = spelt(object.get("apiVersion"));
    let policies = object.field_at(&["spec", "managementPolicies"]).map(Value::flattened);
    if policies.is_some_and(|all| all.iter().all(|policy| policy.as_str() == Some("Observe"))) {
        return;
    }
    let spec = settings(object);
    let is_upbound = version.contains("upbound.io");
    let dialect = if is_upbound { UPBOUND } else { Dialect::API };
    let mut gke = Gke::new(dialect, home, facts);
    match (version.starts_with("container."), kind(object)) {
        (true, "Cluster" | "GKECluster") if is_upbound => gke.cluster(&object_name(object), &spec),
        // The older provider always deletes the pool that a cluster starts with.
        (true, "Cluster" | "GKECluster") => {
            let removed = spec.with(&["removeDefaultNodePool"], Data::Bool(true).at(&spec.place));
            gke.cluster(&object_name(object), &removed);
        }
        (true, "NodePool") => {
            let external = ["metadata", "annotations", "crossplane.io/external-name"];
            let name = object.field_at(&external).or(object.field_at(&["metadata", "name"]));
            let cluster = spec.field_at(&["clusterRef", "name"]).or(spec.field("cluster"));
            gke.pool(&spelt(name), cluster.and_then(Value::as_str), &spec);
        }
        (_, kind) => {
            let holders = ["Project", "RegistryRepository", "Folder", "Organization"];
            let on =
                holders.iter().any(|holder| kind.starts_with(holder)).then(|| repository(&spec));
            let remedy = &|member: &Value| {
                remedy(&version, &spec, member).filter(|_| kind == "ProjectIAMMember")
            };
            grants(&spec, &Target { on, remedy }, facts);
        }
    }
}

/// `forProvider`, with what only `initProvider` sets.
fn settings(object: &Value) -> Value {
    let spec = spec_at_name(object, &["spec", "forProvider"]);
    let initial = object.field_at(&["spec", "initProvider"]).into_iter().flat_map(Value::entries);
    let mut added = initial.filter(|(key, _)| spec.field(key).is_none()).peekable();
    if added.peek().is_none() {
        return spec.clone();
    }
    let own = spec.items().first().unwrap_or(&spec).entries();
    Data::map(own.chain(added).map(|(key, value)| (key.clone(), value.clone()))).at(&spec.place)
}

fn remedy(version: &str, spec: &Value, member: &Value) -> Option<Remedy> {
    let (version, own_project) = (version.to_owned(), spelt(spec.field("project")));
    let member = member.spelt()?.to_string();
    Some(Arc::new(move |on| {
        format!(
            "apiVersion: {version}
kind: ProjectIAMMember
metadata: {{name: nodes-read-registry}}
spec:
  forProvider:
    project: {}
    member: {member}
    role: {}",
            on.project().unwrap_or(&own_project),
            Grant::REGISTRY_READER,
        )
    }))
}
