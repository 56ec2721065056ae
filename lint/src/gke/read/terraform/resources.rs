//! Turns the resources and module calls that matter into facts.

use std::sync::Arc;

use hcl_edit::structure::Block;

use super::module::{Relevance, is_local_source};
use super::scope::Scope;
use super::{gke_module, unfollowed};
use crate::gke::facts::{
    Aliases, CreatedAccount, Facts, Grant, Language, Remedy, Repositories, Text,
};
use crate::gke::read::cluster::{
    Dialect, Gke, Keys, Target, email_in, email_of, grants, repository,
};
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
    let kind = address.split('.').next().unwrap_or_default();
    matches!(
        kind,
        "module"
            | "google_container_cluster"
            | "google_container_node_pool"
            | "google_service_account"
            | "google_artifact_registry_repository"
            | "google_iam_policy"
    ) || kind.starts_with("google_")
        && (kind.ends_with("_iam_member") || kind.ends_with("_iam_binding"))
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
    let (kind, label) = address.split_once('.').unwrap_or_default();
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
        call(scope, label, key, &body, &mut gke, is_checked)
    } else {
        let instance = match key.parse::<usize>() {
            _ if key.is_empty() => address.to_owned(),
            Ok(index) => format!("{address}[{index}]"),
            Err(_) => format!("{address}[{key:?}]"),
        };
        add_facts(kind, &instance, &body, |value| value.place.text().to_owned(), &mut gke)
    };
    scope.run.limits.spend_on_pools(&found.pools);
    scope.run.limits.spend_on_grants(&found.grants);
    if !is_checked {
        // A file that is not being checked raises nothing, but may show that nothing is wrong.
        found.grants.retain(|grant| grant.may_read().is_some());
        found.grants.iter_mut().for_each(|grant| grant.remedy = None);
        found = Facts { grants: found.grants, ..Facts::default() };
    }
    found.set_origin(&scope.run.origin);
    scope.run.facts.extend(found);
    value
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
    let unnamed = Data::unknown(address.split_once('.').unwrap_or_default().1).at(&body.place);
    let name = body.field("name").unwrap_or(&unnamed);
    let project = body.field("project");
    match kind {
        "google_container_cluster" => {
            gke.cluster(&spelt(Some(name)), body);
            return body.with(&["id"], name.clone()).with(&["self_link"], name.clone());
        }
        "google_container_node_pool" => {
            let cluster = body.field("cluster").and_then(Value::spelt);
            gke.pool(&spelt(Some(name)), cluster.as_deref(), body);
        }
        "google_service_account" => {
            let email = email_of(spelt(body.field("account_id")), project.and_then(Value::as_text));
            let text = |text| Data::Unknown(text).at(&body.place);
            let member = text(member_of(email.clone()));
            let body = body.with(&["email"], text(email.clone())).with(&["member"], member);
            let remedy = remedy(format!("{address}.member"), project.map(written));
            let place = body.place.clone();
            gke.facts.created_accounts.push(CreatedAccount { email, place, remedy, root: None });
            return body;
        }
        "google_artifact_registry_repository" => {
            let part = |key| spelt(body.field(key));
            let path = Text::join(["project", "location", "repository_id"].map(part), &"/".into());
            let id = body.field("repository_id").unwrap_or(&unnamed).clone();
            return body.with(&["name"], id).with(&["id"], Data::text(path).at(&body.place));
        }
        _ => {
            let holder = kind.split("_iam_").next().unwrap_or_default();
            let is_direct =
                matches!(holder, "google_project" | "google_artifact_registry_repository");
            let is_above = matches!(holder, "google_folder" | "google_organization" | "google");
            let on = is_direct.then(|| repository(body)).or(is_above.then(Repositories::default));
            let remedy =
                &|member: &Value| is_direct.then(|| remedy(written(member), project.map(written)));
            grants(body, &Target { on, remedy }, gke.facts);
        }
    }
    body.clone()
}

pub(super) fn member_of(email: Text) -> Text {
    Text::concat(["serviceAccount:".into(), email])
}

fn remedy(member: String, own_project: Option<String>) -> Remedy {
    Arc::new(move |project| {
        let project = project.map(|id| format!("{id:?}")).or_else(|| own_project.clone());
        let (project, role) =
            (project.as_deref().unwrap_or("var.project_id"), Grant::REGISTRY_READER);
        format!(
            "resource \"google_project_iam_member\" \"nodes_read_registry\" {{
  project = {project}
  role    = \"{role}\"
  member  = {member}
}}"
        )
    })
}

fn call(
    scope: &mut Scope<'_, '_>,
    label: &str,
    key: &str,
    arguments: &Value,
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
        return local(scope, source, arguments).unwrap_or(unknown);
    } else if let Some(outputs) = gke_module::read(source, arguments, gke, &mut scope.run.limits) {
        return outputs;
    }
    if source.contains("artifact-registry") || is_local && relevance == Relevance::Grants {
        gke.facts.grants.push(Grant::possible(None, place));
    }
    if scope.run.limits.spend_on_reading(arguments.size, place) {
        doubt_roles(arguments, gke.facts);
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

/// A module that is not followed may grant a role that it is given, or any role to an account that
/// it is given.
fn doubt_roles(value: &Value, facts: &mut Facts) {
    let keys = value.entries().map(|(key, _)| key.clone());
    for text in value.spelt().into_iter().chain(keys) {
        if text.contains("roles/artifactregistry.") {
            facts.grants.push(Grant::possible(None, &value.place));
        } else if text.ends_with(".gserviceaccount.com") {
            facts.grants.push(Grant::possible(Some(email_in(&text)), &value.place));
        }
    }
    let below = value.items().iter().chain(value.entries().map(|(_, below)| below));
    below.for_each(|below| doubt_roles(below, facts));
}

/// Reads a module in the checked paths, and returns its outputs.
fn local(scope: &mut Scope<'_, '_>, source: &str, arguments: &Value) -> Option<Value> {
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
    inner.read();
    let outputs: Vec<_> = (module.order.iter())
        .filter_map(|address| Some((address.strip_prefix("output.")?, inner.named(address)?)))
        .collect();
    scope.run.limits.leave();
    Some(Data::map(outputs).at(&arguments.place))
}
