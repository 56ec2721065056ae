//! Turns the resources and module calls that matter into facts.

use hcl_edit::structure::Block;

use super::module::{Relevance, is_local_source};
use super::scope::Scope;
use super::{gke_module, iam, iam_modules, network, unfollowed};
use crate::gke::facts::{Aliases, Facts, Grant, Language, Text};
use crate::gke::read::cluster::{Dialect, Gke, Keys};
use crate::gke::read::evaluation::{Data, Limits, NODE_SIZE, Value, spelt};

pub(super) const DIALECT: Dialect = Dialect {
    language: Language::Hcl,
    aliases: Aliases::Terraform,
    pool: Keys::in_block("node_config", "service_account", "oauth_scopes"),
    auto_provisioning: Keys::in_block(
        "auto_provisioning_defaults",
        "service_account",
        "oauth_scopes",
    ),
};

const META_ARGUMENTS: &[&str] = &["count", "depends_on", "for_each", "lifecycle", "providers"];

pub(super) fn is_wanted(address: &str) -> bool {
    let (kind, _) = split(address);
    matches!(
        kind,
        "module"
            | "google_container_cluster"
            | "google_container_node_pool"
            | "google_artifact_registry_repository"
    ) || iam::is_wanted(kind)
        || network::KINDS.contains(&kind)
}

/// The kind, which for a data source starts with `data.`, and the label.
fn split(address: &str) -> (&str, &str) {
    let start = if address.starts_with("data.") { "data.".len() } else { 0 };
    address[start..]
        .find('.')
        .map_or((address, ""), |at| (&address[..start + at], &address[start + at + 1..]))
}

/// Reads one instance, and returns what a reference to it gives.
pub(super) fn read(
    scope: &mut Scope<'_, '_>,
    address: &str,
    key: &str,
    block: &Block,
    is_checked: bool,
) -> Value {
    let place = block.labels.last().map_or(scope.place(&block.ident), |label| scope.place(label));
    let body = scope.body(&block.body, &place, &|key| !META_ARGUMENTS.contains(&key));
    let (kind, label) = split(address);
    let provider = scope.provider(block);
    // A local module pays for what it does with its arguments.
    let is_local_call = kind == "module" && is_local_source(source_of(&body));
    let is_paid = is_local_call || scope.run.limits.spend_on_reading(body.size, &place);
    let body = if is_paid { body } else { Limits::beyond(&place) };
    let mut found = Facts::default();
    let is_conditional = scope.is_conditional;
    let home = scope.run.home.clone();
    let mut gke = Gke { dialect: DIALECT, home: &home, is_conditional, facts: &mut found };
    if scope.module.folder == scope.run.home {
        scope.run.origin.file.clone_from(&place.source.path);
    }
    let value = if kind == "module" {
        call(scope, label, key, &body, provider, &mut gke, is_checked)
    } else {
        let instance = match key.parse::<usize>() {
            _ if key.is_empty() => address.to_owned(),
            Ok(index) => format!("{address}[{index}]"),
            Err(_) => format!("{address}[{key:?}]"),
        };
        let setting = |key| provider.as_ref()?.field(key).cloned();
        let body = or_default(body, "project", setting("project"));
        let body = match kind {
            "google_compute_router_nat" => or_default(body, "region", setting("region")),
            _ if kind.contains("_artifact_registry_") => {
                or_default(body, "location", setting("region"))
            }
            _ => body,
        };
        add_facts(kind, &instance, &body, |value| value.place.text().to_owned(), &mut gke)
    };
    scope.run.limits.spend_on_pools(&found.pools);
    scope.run.limits.spend_on_grants(&found.grants);
    found.grants.iter_mut().for_each(|grant| grant.is_conditional |= is_conditional);
    if !is_checked {
        // A file that is not being checked raises nothing, but may show that nothing is wrong.
        found.grants.retain(|grant| grant.may_read().is_some());
        found.grants.iter_mut().for_each(|grant| grant.remedy = None);
        found.networking.retain(|part| part.is_exit_or_router());
        let Facts { grants, custom_roles, networking, .. } = found;
        found = Facts { grants, custom_roles, networking, ..Facts::default() };
    }
    found.set_origin(&scope.run.origin);
    scope.run.facts.extend(found);
    value
}

/// `default` is the provider's, which a resource gets unless it names another.
pub(super) fn or_default(body: Value, key: &str, default: Option<Value>) -> Value {
    match default {
        Some(default) if body.field(key).is_none() => body.with(&[key], default),
        _ => body,
    }
}

fn source_of(call: &Value) -> &str {
    call.get("source").and_then(Value::as_str).unwrap_or_default()
}

/// Adds the facts of one resource, and returns it with the attributes that the provider computes.
/// `written` says how advice should spell a value.
pub(super) fn add_facts(
    kind: &str,
    address: &str,
    body: &Value,
    written: fn(&Value) -> String,
    gke: &mut Gke<'_>,
) -> Value {
    let unnamed = Data::unknown(split(address).1).at(&body.place);
    let name = body.field("name").unwrap_or(&unnamed);
    network::read(kind, &spelt(Some(name)), body, gke.facts);
    match kind {
        "google_container_cluster" => gke.cluster(&spelt(Some(name)), body),
        "google_container_node_pool" => {
            let cluster = body.field("cluster").and_then(Value::spelt);
            gke.pool(&spelt(Some(name)), cluster.as_deref(), body);
            return body.clone();
        }
        "google_artifact_registry_repository" => {
            let parts = ["project", "location", "repository_id"].map(|key| body.field(key));
            let path = iam::make_repository(parts, gke.facts);
            let id = body.field("repository_id").unwrap_or(&unnamed).clone();
            return body.with(&["name"], id).with(&["id"], Data::text(path).at(&body.place));
        }
        _ if iam::is_wanted(kind) => return iam::read(kind, address, body, written, gke.facts),
        _ => {}
    }
    body.with(&["id"], name.clone()).with(&["self_link"], name.clone())
}

fn call(
    scope: &mut Scope<'_, '_>,
    label: &str,
    key: &str,
    arguments: &Value,
    provider: Option<Value>,
    gke: &mut Gke<'_>,
    is_checked: bool,
) -> Value {
    let (source, place) = (source_of(arguments), &arguments.place);
    let unknown = Data::unknown(&format!("module.{label}.{key}")).at(place);
    let has = |argument: &str| arguments.get(argument).is_some();
    let relevance = scope.run.modules.of_call(&scope.module.folder, label, source, has);
    let (is_local, shown) = (is_local_source(source), unfollowed::printable(source));
    if is_local && relevance == Relevance::Nothing {
        return unknown;
    } else if is_local
        && is_checked
        && scope.run.modules.can_load(&scope.module.folder.join(source))
    {
        return local(scope, source, arguments, provider).unwrap_or(unknown);
    }
    let limits = &mut scope.run.limits;
    let outputs = gke_module::read(source, arguments, gke, limits)
        .or_else(|| iam_modules::read_module(source, arguments, gke.facts, limits))
        .or_else(|| network::read_module(source, arguments, gke.facts));
    if let Some(outputs) = outputs {
        return outputs;
    }
    if is_local && relevance == Relevance::Grants {
        gke.facts.grants.push(Grant::possible(Text::value_of("member"), place));
    }
    if is_local && relevance == Relevance::Networks {
        network::doubt(arguments, gke.facts);
    }
    if limits.spend_on_reading(arguments.size, place) {
        iam_modules::doubt(source, arguments, gke.facts);
    }
    if relevance == Relevance::Pools {
        let message = match is_local {
            true => format!(
                "the module `{shown}` is not among the paths being checked, so it is not followed; \
                to check its pools, add its folder to them"
            ),
            false => {
                unfollowed::message(&format!("the module `{shown}` is not followed"), "terraform")
            }
        };
        gke.facts.gap(place.clone(), message);
    }
    unknown
}

/// Reads a module in the checked paths, and returns its outputs.
fn local(
    scope: &mut Scope<'_, '_>,
    source: &str,
    arguments: &Value,
    provider: Option<Value>,
) -> Option<Value> {
    let folder = scope.module.folder.join(source);
    let inputs = arguments.as_map()?.clone();
    let module = scope.run.modules.load_called(&folder);
    let cost = module.order.len() * NODE_SIZE;
    (scope.run.limits.spend_on_call(cost, &arguments.place)
        && scope.run.limits.enter(&arguments.place))
    .then_some(())?;
    if module.folder != scope.module.folder {
        scope.run.facts.called.push(module.folder.clone());
    }
    let mut inner = Scope::new(scope.run, &module, inputs);
    inner.is_conditional = scope.is_conditional;
    inner.inherited_provider = provider;
    inner.read();
    let outputs: Vec<_> = (module.order.iter())
        .filter_map(|address| Some((address.strip_prefix("output.")?, inner.named(address)?)))
        .collect();
    scope.run.limits.leave();
    Some(Data::map(outputs).at(&arguments.place))
}
