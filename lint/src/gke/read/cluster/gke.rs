//! Turns a GKE cluster or node pool into facts. Every format mirrors the same API, so this serves
//! all.

use std::path::Path;

use super::dialect::Dialect;
use super::identity::identity;
use super::nodes;
use crate::gke::facts::{
    Account, Aliases, Cluster, Facts, Identity, Nodes, Origin, Pool, PoolKind, Scope, Scopes,
    Taint, Text,
};
use crate::gke::read::evaluation::{Data, Value, spelt};
use crate::model::Place;

/// Adds the pools of one file or module to `facts`.
pub(crate) struct Gke<'a> {
    pub dialect: Dialect,
    pub home: &'a Path,
    pub is_conditional: bool,
    pub facts: &'a mut Facts,
}

impl<'a> Gke<'a> {
    pub fn new(dialect: Dialect, home: &'a Path, facts: &'a mut Facts) -> Self {
        Self { dialect, home, is_conditional: false, facts }
    }

    pub fn cluster(&mut self, name: &Text, cluster: &Value) {
        if cluster.is_unknown() {
            return self.facts.gap(cluster.place.clone(), format!("cluster `{name}` is unknown"));
        }
        let scaling = cluster.any_field(&["clusterAutoscaling", "autoscaling"]);
        let autopilot = [&["enableAutopilot"][..], &["autopilot", "enabled"]];
        if autopilot.iter().any(|path| cluster.is_on(path) == Some(true)) {
            return self.autopilot(name, cluster, scaling);
        }
        if let Some(scaling) = scaling {
            self.auto_provisioning(name, scaling);
        }
        let removal = cluster.is_on(&["removeDefaultNodePool"]);
        let pools = cluster.any_field(&["nodePools", "nodePool"]).map(Value::flattened);
        match pools.filter(|pools| !pools.is_empty()) {
            Some(pools) => {
                for pool in pools {
                    let own_name = spelt(pool.field("name"));
                    if own_name != "default-pool" || removal == Some(false) {
                        self.pool(&own_name, Some(name), pool);
                    }
                }
            }
            None if removal == Some(false) => self.default_pool(name, cluster),
            None if removal.is_none() => self.facts.unknown(
                cluster.place.clone(),
                format!("whether `{name}` keeps its default pool is not known"),
            ),
            None => {}
        }
    }

    fn default_pool(&mut self, name: &Text, cluster: &Value) {
        let block = self.dialect.pool.block;
        // The API calls a pool's settings `config`, and the same in a cluster `nodeConfig`.
        self.dialect.pool.block = block.map(|own| if own == "config" { "nodeConfig" } else { own });
        self.pool(&"default-pool".into(), Some(name), cluster);
        self.dialect.pool.block = block;
    }

    pub fn pool(&mut self, name: &Text, cluster: Option<&str>, pool: &Value) {
        let config = pool.any_field(&["nodeConfig", "config"]);
        let identity = self.identity(config, &pool.place, PoolKind::Declared);
        let nodes = nodes::read(name.known(), config);
        self.add(PoolKind::Declared, name, cluster, &pool.place, identity, nodes);
    }

    pub fn auto_provisioning(&mut self, name: &Text, scaling: &Value) {
        let Some(switch) = scaling.any_field(&["enableNodeAutoprovisioning", "enabled"]) else {
            return;
        };
        let place = &switch.place;
        match switch.as_bool() {
            Some(true) => {
                let kind = PoolKind::AutoProvisioned;
                let identity = self.identity(defaults(scaling), place, kind);
                self.add(kind, name, Some(name), place, identity, Nodes::default());
            }
            Some(false) => {}
            None => self
                .facts
                .unknown(place.clone(), format!("whether `{name}` auto-provisions is not known")),
        }
    }

    /// Autopilot chooses its own scopes, and ignores `nodeConfig`.
    fn autopilot(&mut self, name: &Text, cluster: &Value, scaling: Option<&Value>) {
        let kind = PoolKind::Autopilot;
        let config = scaling.and_then(defaults);
        let identity =
            Identity { scopes: Scopes::Omitted, ..self.identity(config, &cluster.place, kind) };
        self.add(kind, name, Some(name), &cluster.place, identity, Nodes::default());
    }

    /// An Autopilot cluster whose nodes have the account in `settings`.
    pub fn autopilot_with(&mut self, name: &Text, settings: &Value) {
        let scaling = Data::map([("autoProvisioningDefaults", settings.clone())]);
        self.autopilot(name, settings, Some(&scaling.at(&settings.place)));
    }

    /// A ComputeClass matters only if it makes nodes with an account of their own.
    pub fn compute_class(&mut self, name: &Text, spec: &Value) {
        let kind = PoolKind::ComputeClass;
        let identity = self.identity(spec.field("nodePoolConfig"), &spec.place, kind);
        let creation = spec.field_at(&["nodePoolAutoCreation", "enabled"]);
        if identity.account != Account::Default && creation.and_then(Value::as_bool) != Some(false)
        {
            // The class of this name is for the pods that ask for none.
            let taint = (*name != "default").then(|| Taint::no_schedule(Nodes::CLASS_LABEL, name));
            let nodes = Nodes { taints: Vec::from_iter(taint), ..Nodes::default() };
            self.add(kind, name, None, &spec.place, identity, nodes);
        }
    }

    fn identity(&self, config: Option<&Value>, owner: &Place, kind: PoolKind) -> Identity {
        // No tool expands an alias in the scopes of auto-provisioning.
        let aliases = if kind == PoolKind::Declared { self.dialect.aliases } else { Aliases::None };
        let spelling = self.dialect.spelling(kind, config.is_some());
        let mut identity = identity(config, owner, aliases, spelling);
        if identity.scopes.complete().is_some_and(<[Scope]>::is_empty) {
            identity.scopes = Scopes::Omitted;
        }
        identity
    }

    fn add(
        &mut self,
        kind: PoolKind,
        name: &Text,
        cluster: Option<&str>,
        place: &Place,
        identity: Identity,
        nodes: Nodes,
    ) {
        // A pool may name its cluster by a full resource path.
        let cluster = cluster.and_then(|name| name.rsplit('/').next()).map(str::to_owned);
        self.facts.pools.push(Pool {
            name: name.clone(),
            kind,
            cluster: Cluster { home: self.home.to_owned(), name: cluster },
            origin: Origin::at(place),
            place: place.clone(),
            identity,
            nodes,
            is_conditional: self.is_conditional,
        });
    }
}

fn defaults(scaling: &Value) -> Option<&Value> {
    scaling.any_field(&["autoprovisioningNodePoolDefaults", "autoProvisioningDefaults"])
}
