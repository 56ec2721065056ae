//! What a call of `terraform-google-modules/kubernetes-engine` creates, told from its arguments.

use std::sync::Arc;

use super::iam_modules::variant_of;
use super::network;
use super::version::{self, Version};
use crate::gke::facts::{Grant, Nodes, PoolKind, Remedy, Repositories, Scope, Text};
use crate::gke::read::cluster::{Gke, email_of};
use crate::gke::read::evaluation::{Data, Limits, Value, spelt};

/// The first version that creates an account unless it is told not to.
const CREATES_ACCOUNT: Version = (2, 0);
/// The first whose `grant_registry_access` covers Artifact Registry.
const GRANTS_READER: Version = (12, 2);
/// The first that give auto-provisioned nodes the account and the scopes.
const BETA_SETS_DEFAULTS: Version = (13, 0);
const SETS_DEFAULTS: Version = (18, 0);
const AUTOPILOT_SETS_ACCOUNT: Version = (25, 0);
/// The first whose private variants have private nodes by default.
const HIDES_NODES: Version = (33, 0);

/// Adds the call's facts and returns its outputs; `None` if `source` is some other module.
pub(super) fn read(
    source: &str,
    call: &Value,
    gke: &mut Gke<'_>,
    limits: &mut Limits,
) -> Option<Value> {
    let variant = variant_of(source, "kubernetes-engine")?;
    let name = spelt(call.field("name"));
    // This one takes the provider's own arguments.
    if variant.starts_with("gke-node-pool") {
        gke.pool(
            &name,
            call.field("cluster").and_then(Value::spelt).as_deref(),
            &with_default_scope(call),
        );
        network::read("google_container_node_pool", &name, call, gke.facts);
        return Some(call.clone());
    }
    let text = Data::text(name.clone()).at(&call.place);
    let outputs = Data::map(["name", "cluster_id", "cluster_name"].map(|key| (key, text.clone())));
    if variant.starts_with("gke-") || !variant.is_empty() && !variant.contains("cluster") {
        return None;
    }
    let (version, is_safer) = (version::newest(source, call), variant.starts_with("safer-"));
    let account = account(call, &name, is_safer, version, gke);
    let first_with_defaults = match variant {
        _ if variant.contains("autopilot") => AUTOPILOT_SETS_ACCOUNT,
        _ if is_safer || variant.starts_with("beta-") => BETA_SETS_DEFAULTS,
        _ => SETS_DEFAULTS,
    };
    let sets_defaults = version >= first_with_defaults;
    let is_private = is_safer || variant.contains("private") && version >= HIDES_NODES;
    let by_default = Data::Bool(is_private).at(&call.place);
    let privacy = call.field("enable_private_nodes").unwrap_or(&by_default).clone();
    let cluster = call.with(&["private_cluster_config", "enable_private_nodes"], privacy);
    network::read("google_container_cluster", &name, &cluster, gke.facts);
    let first_pool = gke.facts.pools.len();
    if variant.contains("autopilot") {
        let settings = sets_defaults.then(|| ("service_account", account.clone()));
        gke.autopilot_with(&name, &Data::map(settings).at(&call.place));
    } else {
        standard(call, &name, &account, sets_defaults, gke, limits);
    }
    for pool in &mut gke.facts.pools[first_pool..] {
        let is_declared = pool.kind == PoolKind::Declared;
        let key = pool.name.known().filter(|_| is_declared).unwrap_or("all");
        let upgrade = match is_declared || sets_defaults {
            true => String::new(),
            false => format!("with version {} of the module or later, ", first_with_defaults.0),
        };
        let spelling = &mut pool.identity.spelling;
        spelling.scopes = format!("# {upgrade}in node_pools_oauth_scopes\n{key}").into();
        (spelling.account, spelling.missing_block) = (None, None);
    }
    Some(outputs.at(&call.place).with(&["service_account"], account))
}

fn cloud_platform(call: &Value) -> Value {
    Data::list([Data::text(Scope::url_of("cloud-platform")).at(&call.place)]).at(&call.place)
}

fn with_default_scope(call: &Value) -> Value {
    match call.field("node_config") {
        Some(_) => call.clone(),
        None => call.with(&["node_config", "oauth_scopes"], cloud_platform(call)),
    }
}

/// The nodes' account. One that the module creates can read the registry only if it is asked to.
fn account(
    call: &Value,
    cluster: &Text,
    is_safer: bool,
    version: Version,
    gke: &mut Gke<'_>,
) -> Value {
    let given = call.any_field(&["service_account", "compute_engine_service_account"]);
    if let Some(given) = given.filter(|given| !matches!(given.as_str(), Some("" | "create"))) {
        return given.clone();
    }
    let is_declined = call.field("create_service_account").and_then(Value::as_bool) == Some(false);
    if is_declined || version < CREATES_ACCOUNT && given.and_then(Value::as_str) != Some("create") {
        return Data::Null.at(&call.place);
    }
    let id = call.field("service_account_name").filter(|id| id.as_str() != Some(""));
    let id =
        id.map_or_else(|| Text::concat(["tf-gke-".into(), cluster.clone()]), |id| spelt(Some(id)));
    let email = email_of(id, call.field("project_id").and_then(Value::as_text));
    let access = call.field("grant_registry_access");
    let role = match access.map_or(Some(is_safer), Value::as_bool) {
        Some(false) => "roles/container.defaultNodeServiceAccount".into(),
        _ if version < GRANTS_READER => "roles/storage.objectViewer".into(),
        Some(true) => Grant::REGISTRY_READER.into(),
        None => Text::value_of("grant_registry_access"),
    };
    let listed = ["registry_project_ids", "registry_project_id"].map(|key| call.field(key));
    let listed = listed.into_iter().flatten().flat_map(Value::flattened);
    let mut projects: Vec<_> = listed.filter(|id| id.as_str() != Some("")).map(Some).collect();
    if projects.is_empty() {
        projects.push(call.field("project_id"));
    }
    // The list replaces the module's own project, so advice must repeat what is read already.
    let written =
        |id: &Value| id.as_str().map_or(id.place.text().to_owned(), |id| format!("{id:?}"));
    let read = projects.iter().flatten().filter(|_| role == Grant::REGISTRY_READER);
    let remedy = remedy(version, read.map(|id| written(id) + ", ").collect());
    let place = &access.unwrap_or(call).place;
    gke.facts.grants.extend(projects.into_iter().map(|project| Grant {
        member: email.clone(),
        role: role.clone(),
        pulls: Grant::can_pull(&role),
        digest: None,
        on: Some(Repositories::of_project(project.and_then(Value::spelt))),
        place: place.clone(),
        is_conditional: false,
        remedy: Some(remedy.clone()),
        root: None,
    }));
    Data::Unknown(email).at(place)
}

fn remedy(version: Version, read_already: String) -> Remedy {
    Arc::new(move |on| {
        let upgrade =
            (version < GRANTS_READER).then(|| "# with a later version of the module".into());
        let project =
            on.project().map(|id| format!("registry_project_ids  = [{read_already}{id:?}]"));
        let lines = [upgrade, Some("grant_registry_access = true".to_owned()), project];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
    })
}

fn standard(
    call: &Value,
    cluster: &Text,
    account: &Value,
    sets_defaults: bool,
    gke: &mut Gke<'_>,
    limits: &mut Limits,
) {
    let default_scopes = cloud_platform(call);
    let shared_scopes =
        entry(call, "node_pools_oauth_scopes", &"all".into()).unwrap_or(&default_scopes);
    if let Some(scaling) = call.field("cluster_autoscaling") {
        let defaults =
            [("service_account", account.clone()), ("oauth_scopes", shared_scopes.clone())];
        let defaults = Data::map(defaults.into_iter().filter(|_| sets_defaults));
        gke.auto_provisioning(
            cluster,
            &scaling.with(&["auto_provisioning_defaults"], defaults.at(&scaling.place)),
        );
    }
    let default_pool =
        Data::map([("name", Data::text("default-node-pool").at(&call.place))]).at(&call.place);
    let pools = call.field("node_pools").unwrap_or(&default_pool).flattened();
    for pool in pools {
        let name = if pool.is_unknown() {
            Text::value_of("node_pools")
        } else {
            spelt(pool.field("name"))
        };
        let config = node_config(call, pool, &name, account, shared_scopes);
        let place = &pool.field("name").unwrap_or(pool).place;
        // Each pool gets a copy of what they all share.
        if !limits.spend(config.size + cluster.len(), place) {
            break;
        }
        if let Some(privacy) = pool.get("enable_private_nodes") {
            let own = Data::map([("cluster", Data::text(cluster.clone()).at(place))]).at(place);
            let own = own.with(&["network_config", "enable_private_nodes"], privacy.clone());
            network::read("google_container_node_pool", &name, &own, gke.facts);
        }
        gke.pool(&name, Some(cluster), &Data::map([("node_config", config)]).at(place));
    }
}

/// A pool's entry in an argument that is keyed by pool. It is unknown if the pool's name may be any
/// key.
fn entry<'a>(call: &'a Value, argument: &str, pool: &Text) -> Option<&'a Value> {
    let map = call.field(argument)?;
    let map = map.items().first().unwrap_or(map);
    let is_any_key = pool.has_hole() && map.entries().any(|(key, _)| &**key != "all");
    map.get(pool).or((map.as_map().is_none() || is_any_key).then_some(map))
}

fn node_config(
    call: &Value,
    pool: &Value,
    name: &Text,
    account: &Value,
    shared_scopes: &Value,
) -> Value {
    let merged = |argument: &str, shared: Option<&Value>| {
        let own = entry(call, argument, name);
        let is_whole = |own: &Value| call.field(argument).is_some_and(|whole| whole.is_same(own));
        let own = own.map(|own| {
            if is_whole(own) { Data::unknown(argument).at(&own.place) } else { own.clone() }
        });
        let place = &call.field(argument).unwrap_or(pool).place;
        Data::list(shared.cloned().into_iter().chain(own)).at(place)
    };
    let per_pool = |argument| merged(argument, entry(call, argument, &"all".into()));
    let labels =
        Data::map([("node_pool", Data::text(name.clone()).at(&pool.place))]).at(&pool.place);
    let mut settings = vec![
        ("oauth_scopes", merged("node_pools_oauth_scopes", Some(shared_scopes))),
        ("labels", Data::list([labels, per_pool("node_pools_labels")]).at(&pool.place)),
        ("taint", per_pool("node_pools_taints")),
        ("service_account", pool.get("service_account").unwrap_or(account).clone()),
    ];
    let copied = ["machine_type", "image_type", "preemptible", "spot"];
    settings.extend(copied.into_iter().filter_map(|key| Some((key, pool.field(key)?.clone()))));
    let sandbox = pool.get("sandbox_enabled").or(call.field("sandbox_enabled"));
    if let Some(switch) = sandbox.filter(|switch| switch.as_bool() != Some(false)) {
        let kind = switch.as_bool().map_or(switch.data.clone(), |_| Data::text(Nodes::GVISOR));
        let kind = Data::map([("type", kind.at(&switch.place))]);
        settings.push(("sandbox_config", kind.at(&switch.place)));
    }
    if let Some(count) = pool.field("accelerator_count") {
        let kind = pool.field("accelerator_type").map(|kind| ("type", kind.clone()));
        let accelerator = Data::map(kind.into_iter().chain([("count", count.clone())]));
        settings.push(("guest_accelerator", accelerator.at(&count.place)));
    }
    Data::map(settings).at(&pool.place)
}
