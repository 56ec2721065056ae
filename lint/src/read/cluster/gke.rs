//! Turns a GKE cluster or node pool into facts. Every format mirrors the same API, so this serves all.

use std::path::Path;

use super::nodes;
use super::value::{Data, Value};
use crate::facts::{
    Account, Aliases, Cluster, Facts, Identity, Language, Nodes, Pool, PoolKind, Scope, Scopes,
    Spelling,
};
use crate::source::Place;

/// How a format differs from the others.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub language: Language,
    pub aliases: Aliases,
    /// What it calls a pool's settings, and auto-provisioning's.
    pub blocks: [Option<&'static str>; 2],
    pub account: &'static str,
    pub scopes: &'static str,
    /// What auto-provisioning calls the account and the scopes, if something else.
    pub renamed: Option<[&'static str; 2]>,
}

impl Dialect {
    pub const API: Self = Self {
        language: Language::Yaml,
        aliases: Aliases::None,
        blocks: [Some("config"), Some("autoprovisioningNodePoolDefaults")],
        account: "serviceAccount",
        scopes: "oauthScopes",
        renamed: None,
    };

    pub const GCLOUD: Self = Self {
        language: Language::Flags,
        aliases: Aliases::Gcloud,
        blocks: [None, None],
        account: "--service-account",
        scopes: "--scopes",
        renamed: Some(["--autoprovisioning-service-account", "--autoprovisioning-scopes"]),
    };

    /// How to write the identity of a pool, given whether the file has its block of settings.
    pub fn spelling(self, kind: PoolKind, has_block: bool) -> Spelling {
        let own = [self.account, self.scopes];
        let (block, [account, scopes]) = match kind {
            PoolKind::Declared => (self.blocks[0], own),
            _ => (self.blocks[1], self.renamed.unwrap_or(own)),
        };
        let missing_block = block.filter(|_| !has_block);
        Spelling { language: self.language, missing_block, account, scopes: scopes.into() }
    }
}

pub(crate) struct Gke<'a> {
    pub dialect: Dialect,
    pub home: &'a Path,
    pub is_conditional: bool,
    pub facts: &'a mut Facts,
}

impl Gke<'_> {
    pub fn cluster(&mut self, name: &str, cluster: &Value) {
        if cluster.is_unknown() {
            return self
                .facts
                .unknown(cluster.place.clone(), format!("cluster `{name}` is unknown"));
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

    fn default_pool(&mut self, name: &str, cluster: &Value) {
        let blocks = self.dialect.blocks;
        self.dialect.blocks[0] =
            blocks[0].map(|own| if own == "config" { "nodeConfig" } else { own });
        self.pool("default-pool", Some(name), cluster);
        self.dialect.blocks = blocks;
    }

    pub fn pool(&mut self, name: &str, cluster: Option<&str>, pool: &Value) {
        let config = pool.any_field(&["nodeConfig", "config"]);
        let identity = self.identity(config, &pool.place, PoolKind::Declared);
        let nodes = nodes::read(name, config);
        self.add(PoolKind::Declared, name, cluster, &pool.place, identity, nodes);
    }

    pub fn auto_provisioning(&mut self, name: &str, scaling: &Value) {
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

    /// Autopilot chooses its own scopes.
    fn autopilot(&mut self, name: &str, cluster: &Value, scaling: Option<&Value>) {
        let kind = PoolKind::Autopilot;
        let config = scaling.and_then(defaults).or_else(|| cluster.field("nodeConfig"));
        let identity =
            Identity { scopes: Scopes::Omitted, ..self.identity(config, &cluster.place, kind) };
        self.add(kind, name, Some(name), &cluster.place, identity, Nodes::default());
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
        name: &str,
        cluster: Option<&str>,
        place: &Place,
        identity: Identity,
        nodes: Nodes,
    ) {
        // A pool may name its cluster by a full resource path.
        let cluster = cluster.and_then(|name| name.rsplit('/').next()).map(str::to_owned);
        self.facts.pools.push(Pool {
            name: name.to_owned(),
            kind,
            cluster: Cluster { home: self.home.to_owned(), name: cluster },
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

/// A name, or a placeholder if there is none.
pub(crate) fn spelt(value: Option<&Value>) -> String {
    value.and_then(Value::spelt).as_deref().unwrap_or("$(name)").to_owned()
}

/// Reads the account and scopes in `config`, which `owner` has or lacks.
pub(super) fn identity(
    config: Option<&Value>,
    owner: &Place,
    aliases: Aliases,
    spelling: Spelling,
) -> Identity {
    let list = config.and_then(|config| config.any_field(&["oauthScopes", "scopes"]));
    let place = list.or(config).map_or(owner, |value| &value.place).clone();
    let is_opaque = |config: &Value| config.items().first().unwrap_or(config).as_map().is_none();
    if config.is_some_and(|config| is_opaque(config) && list.is_some()) {
        return Identity { account: Account::Unknown, scopes: Scopes::Unknown, place, spelling };
    }
    Identity {
        account: config.map_or(Account::Default, |config| account(config, spelling.language)),
        scopes: list.map_or(Scopes::Omitted, |list| scopes(list, aliases)),
        place,
        spelling,
    }
}

fn scopes(list: &Value, aliases: Aliases) -> Scopes {
    let items = list.flattened();
    let known = items.iter().flat_map(|item| {
        let urls =
            written_scope(item).filter(|text| !text.is_empty()).map(|text| aliases.expand(text));
        urls.into_iter().flatten().map(|url| Scope { url, place: item.place.clone() })
    });
    let unknown = items.iter().find(|item| written_scope(item).is_none());
    let unknown =
        unknown.map(|item| item.spelt().as_deref().unwrap_or("a missing value").to_owned());
    Scopes::Listed { known: known.collect(), unknown }
}

/// No real scope is in capitals or has these signs, so one that does is for some tool to fill in.
fn written_scope(item: &Value) -> Option<&str> {
    let is_shouted =
        |text: &str| text.contains(char::is_uppercase) && !text.contains(char::is_lowercase);
    item.as_str().filter(|text| !is_shouted(text) && !text.contains(['{', '}', '%', '@']))
}

fn account(config: &Value, language: Language) -> Account {
    if let Some(reference) = config.any_field(&["serviceAccountRef", "serviceAccountSelector"]) {
        let key = if reference.field("external").is_some() { "external" } else { "name" };
        let name = spelt(reference.field(key));
        let written = format!("{{{key}: {name}}}");
        return Account::Custom { email: email_of(&name), written, place: reference.place.clone() };
    }
    let Some(value) = config.any_field(&["serviceAccount", "email"]) else {
        return Account::Default;
    };
    let place = value.place.clone();
    match &value.data {
        Data::Text(email) if matches!(&**email, "" | "default") => Account::Default,
        Data::Text(email) | Data::Unknown(email) => {
            if email.ends_with("-compute@developer.gserviceaccount.com") {
                return Account::Default;
            }
            let written = match language {
                _ if value.is_unknown() => place.text().to_owned(),
                Language::Hcl => format!("\"{email}\""),
                Language::Yaml | Language::Flags => email.to_string(),
            };
            Account::Custom { email: email.to_string(), written, place }
        }
        _ => Account::Unknown,
    }
}

/// The email of the account with this id or email.
pub(crate) fn email_of(account: &str) -> String {
    if account.contains('@') {
        account.to_owned()
    } else {
        format!("{account}@$(project).iam.gserviceaccount.com")
    }
}
