//! The provider's resources for accounts and grants.

use std::sync::Arc;

use crate::gke::facts::{
    Account, Answer, CreatedAccount, Facts, Grant, Remedy, Repositories, Text,
};
use crate::gke::read::cluster::{Target, email_in, email_of, grants, repository};
use crate::gke::read::evaluation::{Data, Value, spelt};

const ACCOUNT: &str = "google_service_account";
const DEFAULT_ACCOUNT: &str = "data.google_compute_default_service_account";
const POLICY: &str = "data.google_iam_policy";
pub(super) const ON_PROJECT: &str = "google_project_iam_member";
pub(super) const ON_REPOSITORY: &str = "google_artifact_registry_repository_iam_member";

pub(super) fn is_wanted(kind: &str) -> bool {
    matches!(kind, ACCOUNT | "data.google_service_account" | DEFAULT_ACCOUNT | POLICY)
        || kind.starts_with("google_")
            && ["_iam_member", "_iam_binding", "_iam_policy"].iter().any(|end| kind.ends_with(end))
        || is_custom_role(kind)
}

fn is_custom_role(kind: &str) -> bool {
    matches!(kind, "google_project_iam_custom_role" | "google_organization_iam_custom_role")
}

fn custom_role(body: &Value, facts: &mut Facts) -> Value {
    let (holders, holder) = match body.get("org_id") {
        Some(id) => ("organizations", Some(id)),
        None => ("projects", body.field("project")),
    };
    let parts = [holders.into(), spelt(holder), "roles".into(), spelt(body.field("role_id"))];
    let name = Text::join(parts, &"/".into());
    let download = Text::from("artifactregistry.repositories.downloadArtifacts");
    let permissions = body.field("permissions").map(Value::flattened).unwrap_or_default();
    let pulls = permissions.into_iter().map(|permission| spelt(Some(permission)).may_be(&download));
    let is_on = body.field("stage").and_then(Value::as_str) != Some("DISABLED");
    facts.custom_roles.push((name.clone(), pulls.fold(Answer::No, Answer::max).min(is_on.into())));
    let name = Data::text(name).at(&body.place);
    body.with(&["id"], name.clone()).with(&["name"], name)
}

/// Notes that it is made here, and returns its whole name.
pub(super) fn make_repository(parts: [Option<&Value>; 3], facts: &mut Facts) -> Text {
    let [project, location, name] = parts.map(|part| part.and_then(Value::spelt));
    facts.created_repositories.push(Repositories::named(project, location, name));
    Text::join(parts.map(spelt), &"/".into())
}

/// Like [`super::resources::add_facts`].
pub(super) fn read(
    kind: &str,
    address: &str,
    body: &Value,
    written: fn(&Value) -> String,
    facts: &mut Facts,
) -> Value {
    if is_custom_role(kind) {
        return custom_role(body, facts);
    }
    let project = body.field("project");
    let Some((holder, _)) = kind.split_once("_iam_") else {
        let email = match kind {
            DEFAULT_ACCOUNT => Account::Default.email(),
            _ => {
                email_of(email_in(&spelt(body.field("account_id"))), project.and_then(Value::spelt))
            }
        };
        if kind == ACCOUNT {
            facts.created_accounts.push(CreatedAccount {
                email: email.clone(),
                place: body.place.clone(),
                remedy: remedy(format!("{address}.member"), project.map(written)),
                is_disabled: body.is_on(&["disabled"]),
                root: None,
            });
        }
        let text = |text| Data::Unknown(text).at(&body.place);
        return body
            .with(&["member"], text(member_of(email.clone())))
            .with(&["email"], text(email));
    };
    if kind == POLICY {
        return body.with(&["policy_data"], body.clone());
    }
    let is_direct = matches!(holder, "google_project" | "google_artifact_registry_repository");
    let is_above = matches!(holder, "google_folder" | "google_organization");
    let on = is_direct.then(|| repository(body)).or(is_above.then(Repositories::default));
    if let Some(policy) = body.get("policy_data").filter(|policy| policy.as_map().is_none()) {
        let anyone = Grant::possible(Text::value_of("member"), &policy.place);
        facts.grants.push(Grant { on: on.clone(), ..anyone });
    }
    let remedy = &|member: &Value| is_direct.then(|| remedy(written(member), project.map(written)));
    grants(body, &Target { on, remedy }, facts);
    body.clone()
}

pub(super) fn member_of(email: Text) -> Text {
    Text::concat(["serviceAccount:".into(), email])
}

pub(super) fn remedy(member: String, own_project: Option<String>) -> Remedy {
    Arc::new(move |on| {
        let role = Grant::REGISTRY_READER;
        if let Some([project, location, name]) = on.one() {
            let label = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            return format!(
                "resource \"{ON_REPOSITORY}\" \"nodes_read_{label}\" {{
  project    = {project:?}
  location   = {location:?}
  repository = {name:?}
  role       = \"{role}\"
  member     = {member}
}}"
            );
        }
        let project = on.project().map(|id| format!("{id:?}")).or_else(|| own_project.clone());
        let project = project.as_deref().unwrap_or("var.project_id");
        format!(
            "resource \"{ON_PROJECT}\" \"nodes_read_registry\" {{
  project = {project}
  role    = \"{role}\"
  member  = {member}
}}"
        )
    })
}
