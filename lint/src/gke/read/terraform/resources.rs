//! Turns the resources and module calls that matter into facts.

use hcl_edit::structure::Block;

use super::gke_module;
use super::module::is_local_source;
use super::scope::Scope;
use crate::gke::facts::{Aliases, Facts, Grant, Language};
use crate::gke::read::cluster::{Dialect, Gke, Keys, email_of, grants};
use crate::gke::read::evaluation::{Budget, Data, NODE_SIZE, Value, spelt};

const DIALECT: Dialect = Dialect {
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
    let is_paid = is_local_call || scope.run.budget.spend_on_reading(body.size, &place);
    let body = if is_paid { body } else { Budget::beyond(&place) };
    let mut found = Facts::default();
    let is_conditional = scope.is_conditional;
    let home = scope.run.home.clone();
    let mut gke = Gke { dialect: DIALECT, home: &home, is_conditional, facts: &mut found };
    let unnamed = Data::unknown(label).at(&place);
    let name = body.field("name").unwrap_or(&unnamed);
    let value = match kind {
        "module" => call(scope, &format!("{address}.{key}"), &body, &mut gke, is_checked),
        "google_container_cluster" => {
            gke.cluster(&spelt(Some(name)), &body);
            body.with(&["id"], name.clone()).with(&["self_link"], name.clone())
        }
        "google_container_node_pool" => {
            let cluster = body.field("cluster").and_then(Value::spelt);
            gke.pool(&spelt(Some(name)), cluster.as_deref(), &body);
            body.clone()
        }
        "google_service_account" => account(&body),
        _ => {
            let is_project = kind.starts_with("google_project_iam_");
            grants(&body, &|member| is_project.then(|| remedy(&body, member)), &mut found);
            body.clone()
        }
    };
    scope.run.budget.spend_on_pools(&found.pools);
    scope.run.budget.spend_on_grants(&found.grants);
    if !is_checked {
        // A file that is not being checked raises nothing, but may show that nothing is wrong.
        found.grants.retain(Grant::may_read_registry);
        found = Facts { grants: found.grants, ..Facts::default() };
    }
    scope.run.facts.extend(found);
    value
}

fn source_of(call: &Value) -> &str {
    call.get("source").and_then(Value::as_str).unwrap_or_default()
}

fn account(body: &Value) -> Value {
    let email = email_of(&spelt(body.field("account_id")));
    let text = |text: &str| Data::Unknown(text.into()).at(&body.place);
    body.with(&["email"], text(&email)).with(&["member"], text(&format!("serviceAccount:{email}")))
}

fn remedy(grant: &Value, member: &Value) -> String {
    let written = |value: &Value| value.place.text().to_owned();
    let project = grant.field("project").map_or("var.project_id".to_owned(), written);
    let role = Grant::REGISTRY_READER;
    format!(
        "resource \"google_project_iam_member\" \"nodes_read_registry\" {{
  project = {project}
  role    = \"{role}\"
  member  = {}
}}",
        written(member)
    )
}

fn call(
    scope: &mut Scope<'_, '_>,
    instance: &str,
    arguments: &Value,
    gke: &mut Gke<'_>,
    is_checked: bool,
) -> Value {
    let unknown = Data::unknown(instance).at(&arguments.place);
    let source = source_of(arguments);
    if is_local_source(source) {
        return is_checked.then(|| local(scope, source, arguments)).flatten().unwrap_or(unknown);
    }
    if let Some(outputs) = gke_module::read(source, arguments, gke, &mut scope.run.budget) {
        return outputs;
    }
    if source.contains("artifact-registry") || mentions_registry_role(arguments) {
        let (member, role) = ("$(member)".to_owned(), Grant::REGISTRY_READER.to_owned());
        gke.facts.grants.push(Grant { member, role, place: arguments.place.clone(), remedy: None });
    }
    if source.contains("gke") || source.contains("kubernetes-engine") && source.contains("cluster")
    {
        gke.facts
            .unknown(arguments.place.clone(), format!("the module `{source}` is not followed"));
    }
    unknown
}

fn mentions_registry_role(value: &Value) -> bool {
    let is_role = |text: &str| text.contains("roles/artifactregistry.");
    value.spelt().is_some_and(|text| is_role(&text))
        || value.items().iter().any(mentions_registry_role)
        || value.entries().any(|(key, below)| is_role(key) || mentions_registry_role(below))
}

/// Reads a module in the checked paths, and returns its outputs.
fn local(scope: &mut Scope<'_, '_>, source: &str, arguments: &Value) -> Option<Value> {
    let folder = scope.module.folder.join(source);
    scope.run.modules.folder_is_relevant(&folder).then_some(())?;
    let inputs = arguments.as_map()?.clone();
    let module = scope.run.modules.load_called(&folder);
    let cost = module.order.len() * NODE_SIZE;
    (scope.run.budget.spend_on_call(cost, &arguments.place)
        && scope.run.budget.enter(&arguments.place))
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
    scope.run.budget.leave();
    Some(Data::map(outputs).at(&arguments.place))
}
