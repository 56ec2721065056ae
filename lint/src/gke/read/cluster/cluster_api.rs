//! Reads Cluster API's GCP machines and managed pools, and which machines are control planes.

use std::path::Path;

use super::dialect::{Dialect, Keys};
use super::gke::Gke;
use super::identity::identity;
use super::object::{kind, object_name, spec_at_name};
use crate::gke::facts::{
    Aliases, Cluster, Facts, Machine, Nodes, Origin, Pool, PoolKind, Scope, Scopes, Switch,
};
use crate::gke::read::evaluation::{Value, spelt};

const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";

const DIALECT: Dialect =
    Dialect { pool: Keys::in_block("serviceAccounts", "email", "scopes"), ..Dialect::API };

pub(super) fn read(object: &Value, home: &Path, facts: &mut Facts) {
    let is_labelled = (object.field_at(&["metadata", "labels"]))
        .is_some_and(|labels| labels.get(CONTROL_PLANE_LABEL).is_some());
    match kind(object) {
        "GCPMachine" => machine(object, &["spec"], is_labelled, home, facts),
        "GCPMachineTemplate" => {
            machine(object, &["spec", "template", "spec"], is_labelled, home, facts);
        }
        "GCPManagedMachinePool" => managed_pool(object, home, facts),
        "Machine" if is_labelled => control_planes(object, facts),
        "ClusterClass" => {
            object
                .field_at(&["spec", "controlPlane"])
                .inspect(|plane| control_planes(plane, facts));
        }
        kind if kind.ends_with("ControlPlane") => control_planes(object, facts),
        _ => {}
    }
}

/// Notes each GCP machine that `value` refers to. Every API version keeps the reference elsewhere.
fn control_planes(value: &Value, facts: &mut Facts) {
    if matches!(kind(value), "GCPMachine" | "GCPMachineTemplate") {
        facts.control_planes.push(spelt(value.get("name")));
    }
    value.entries().for_each(|(_, below)| control_planes(below, facts));
}

fn machine(object: &Value, path: &[&str], is_control_plane: bool, home: &Path, facts: &mut Facts) {
    let spec = spec_at_name(object, path);
    let config = spec.field("serviceAccounts");
    let spelling = DIALECT.spelling(PoolKind::Declared, config.is_some());
    let mut identity = identity(config, &spec.place, Aliases::None, spelling);
    if identity.scopes == Scopes::Omitted {
        // Naming an account replaces the default scope, even with nothing.
        let default = Scope { url: Scope::url_of("cloud-platform"), place: spec.place.clone() };
        let known = config.is_none().then_some(default).into_iter().collect();
        identity.scopes = Scopes::Listed { known, unknown: None };
    }
    let no_forwarding = (spec.field("ipForwarding"))
        .filter(|setting| setting.as_str() == Some("Disabled"))
        .map(|setting| Switch { place: setting.place.clone(), remedy: "ipForwarding: Enabled" });
    let (name, place) = (object_name(object), spec.place.clone());
    facts.pools.push(Pool {
        name: name.clone(),
        kind: PoolKind::Declared,
        cluster: Cluster { home: home.to_owned(), name: Some(name.to_string()) },
        origin: Origin::at(&place),
        place: place.clone(),
        identity: identity.clone(),
        nodes: Nodes {
            has_gpu: Some(spec.field("guestAccelerators").is_some()),
            ..Nodes::default()
        },
        is_conditional: false,
    });
    facts.machines.push(Machine { name, place, is_control_plane, identity, no_forwarding });
}

fn managed_pool(object: &Value, home: &Path, facts: &mut Facts) {
    let spec = spec_at_name(object, &["spec"]);
    let account = spec.field_at(&["nodeSecurity", "serviceAccount"]);
    let config = ["email", "scopes"].iter().fold(spec.clone(), |config, key| {
        let setting = account.and_then(|account| account.field(key));
        setting.map_or_else(|| config.clone(), |setting| config.with(&[key], setting.clone()))
    });
    let name = spelt(spec.field("nodePoolName").or(object.field_at(&["metadata", "name"])));
    let pool = spec.with(&["config"], config);
    Gke::new(DIALECT, home, facts).pool(&name, None, &pool);
}
