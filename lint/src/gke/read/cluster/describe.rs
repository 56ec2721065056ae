//! Reads what `gcloud … describe`, `list` and `get-iam-policy` print.

use std::path::Path;

use crdlint_manifest::Node;

use super::dialect::Dialect;
use super::gke::Gke;
use super::iam::{Target, binding_remedy, grants};
use super::identity::identity;
use super::nodes;
use super::object::kind;
use crate::gke::facts::{
    Aliases, Cluster, Facts, Identity, Machine, Origin, Pool, PoolKind, Repositories, Scopes,
    Switch, Text,
};
use crate::gke::read::evaluation::{Data, Value, spelt};

/// A file with none of these words, and no `apiVersion`, is not worth parsing.
pub(crate) const TELLTALES: &[&str] = &[
    "//container.googleapis.com/",
    "currentMasterVersion",
    "instanceGroupUrls",
    "compute#instance",
    "roles/iam.serviceAccountActor",
    "serviceAccount:service-",
];

/// What is described is changed with gcloud, not by editing its description.
const GCLOUD: Dialect = Dialect { aliases: Aliases::None, ..Dialect::GCLOUD };

pub(super) fn is_relevant(root: Node<'_>) -> bool {
    let link = root.str_at(&["selfLink"]).unwrap_or_default();
    link.contains("//container.googleapis.com/") && !link.contains("/operations/")
        || root.get("currentMasterVersion").is_some()
        || root.get("instanceGroupUrls").and(root.get("config")).is_some()
        || matches!(root.str_at(&["kind"]), Some("compute#instance" | "compute#instanceTemplate"))
        || root.get("bindings").is_some_and(Node::is_list)
}

pub(super) fn read(root: &Value, home: &Path, facts: &mut Facts) {
    let name = spelt(root.get("name"));
    let root = &root.clone().moved(&root.get("name").unwrap_or(root).place);
    let link = spelt(root.get("selfLink"));
    let mut gke = Gke::new(GCLOUD, home, facts);
    if kind(root).starts_with("compute#") {
        instance(
            &name,
            &root.get("properties").unwrap_or(root).clone().moved(&root.place),
            home,
            facts,
        );
    } else if let Some(bindings) = root.get("bindings") {
        // Only a project's policy has Google's own service agents in it.
        let is_agent = |member: &&Value| spelt(Some(member)).starts_with("serviceAccount:service-");
        let mut members = bindings.items().iter().filter_map(|binding| binding.get("members"));
        let is_project = members.any(|members| members.flattened().iter().any(is_agent));
        let remedy = &|member: &Value| binding_remedy(member).filter(|_| is_project);
        grants(bindings, &Target { on: Some(Repositories::default()), remedy }, facts);
    } else if root.get("config").is_some() {
        let cluster = link.split_once("/nodePools/").map(|(cluster, _)| cluster);
        gke.pool(&name, cluster, root);
    } else {
        let has_no_default = root.field("nodePools").or(root.field("nodeConfig")).is_none();
        let removal = Data::Bool(has_no_default).at(&root.place);
        gke.cluster(&name, &root.with(&["removeDefaultNodePool"], removal));
    }
}

/// A machine counts only if it says that it is a Kubernetes node.
fn instance(name: &Text, machine: &Value, home: &Path, facts: &mut Facts) {
    let role = label(machine, "capg-role").and_then(Value::as_str).or_else(|| {
        let is_set = |role: &&str| label(machine, &format!("k8s-io-role-{role}")).is_some();
        ["control-plane", "master", "node"].into_iter().find(is_set)
    });
    let is_gke = label(machine, "goog-gke-node").is_some() || name.starts_with("gke-");
    if is_gke || role == Some("node") {
        facts.pools.push(pool(name, machine, home));
    }
    if let Some(role) = role {
        let interfaces = machine.get("networkInterfaces").map_or(&[][..], Value::items);
        let has_alias_ranges = interfaces.iter().any(|one| one.field("aliasIpRanges").is_some());
        let no_forwarding = (machine.field("canIpForward"))
            .filter(|setting| setting.as_bool() == Some(false) && !has_alias_ranges)
            .map(|setting| Switch { place: setting.place.clone(), remedy: "canIpForward: true" });
        facts.machines.push(Machine {
            name: name.clone(),
            place: machine.place.clone(),
            is_control_plane: role != "node",
            identity: machine_identity(machine, PoolKind::Declared),
            no_forwarding,
        });
    }
}

fn label<'a>(machine: &'a Value, key: &str) -> Option<&'a Value> {
    machine.get("labels")?.get(key)
}

fn machine_identity(machine: &Value, kind: PoolKind) -> Identity {
    let spelling = GCLOUD.spelling(kind, true);
    let mut identity =
        identity(machine.field("serviceAccounts"), &machine.place, Aliases::None, spelling);
    if identity.scopes == Scopes::Omitted {
        identity.scopes = Scopes::Listed { known: Vec::new(), unknown: None };
    }
    identity
}

/// One node stands for its pool. An auto-provisioned one shows what all such nodes are given.
fn pool(name: &Text, machine: &Value, home: &Path) -> Pool {
    let label = |key| label(machine, key)?.as_str();
    let pool_name = label("goog-k8s-node-pool-name");
    let is_automatic = pool_name.map_or(name.contains("-nap-"), |pool| pool.starts_with("nap-"));
    let kind = if is_automatic { PoolKind::AutoProvisioned } else { PoolKind::Declared };
    // Its `labels` are Compute Engine's, not the node's.
    let hardware = machine.with(&["labels"], Data::Null.at(&machine.place));
    let nodes = nodes::read(pool_name, Some(&hardware));
    let cluster = label("goog-k8s-cluster-name");
    Pool {
        name: if is_automatic { cluster } else { pool_name }
            .map_or_else(|| name.clone(), Text::from),
        kind,
        cluster: Cluster { home: home.join(&**name), name: cluster.map(str::to_owned) },
        origin: Origin::at(&machine.place),
        place: machine.place.clone(),
        identity: machine_identity(machine, kind),
        nodes,
        is_conditional: false,
    }
}
