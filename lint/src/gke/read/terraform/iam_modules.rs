//! Google's modules that make accounts and grants, and what an unknown module may grant.

use std::collections::BTreeMap;

use super::iam::{ON_PROJECT, ON_REPOSITORY, make_repository, member_of, read, remedy};
use crate::gke::facts::{Answer, CreatedAccount, Facts, Grant, Text};
use crate::gke::read::cluster::{email_in, email_of};
use crate::gke::read::evaluation::{Data, Limits, Value, spelt};

/// Adds the facts of a call of one of Google's modules for accounts, and returns its outputs.
pub(super) fn read_module(
    source: &str,
    call: &Value,
    facts: &mut Facts,
    limits: &mut Limits,
) -> Option<Value> {
    let mut module = Module { call, facts, limits };
    if let Some(variant) = variant_of(source, "service-accounts") {
        return module.accounts(variant);
    }
    if [
        "GoogleCloudPlatform/artifact-registry/",
        "GoogleCloudPlatform/terraform-google-artifact-registry",
    ]
    .iter()
    .any(|name| source.contains(name))
    {
        return module.repository();
    }
    // It gives its roles to an account that it makes for pods.
    if variant_of(source, "kubernetes-engine") == Some("workload-identity")
        && call.is_on(&["use_existing_gcp_sa"]) == Some(false)
    {
        let email = email_of(spelt(call.any_field(&["gcp_sa_name", "name"])), None);
        let outputs = [
            ("gcp_service_account_fqn", member_of(email.clone())),
            ("gcp_service_account_email", email),
        ];
        let outputs = outputs.map(|(key, text)| (key, Data::Unknown(text).at(&call.place)));
        return Some(Data::map(outputs).at(&call.place));
    }
    let on = |kind, key, list| (kind, key, call.field(list));
    let (kind, key, holders) = match variant_of(source, "iam")? {
        "projects_iam" => on(ON_PROJECT, "project", "projects"),
        "artifact_registry_iam" => on(ON_REPOSITORY, "repository", "repositories"),
        "folders_iam" => on("google_folder_iam_member", "folder", "folders"),
        "organizations_iam" => on("google_organization_iam_member", "org_id", "organizations"),
        "member_iam" => {
            let email = call.field("service_account_address")?;
            module.grant_roles(&Data::text(member_of(spelt(Some(email)))).at(&email.place));
            return Some(call.clone());
        }
        "" | "custom_role_iam" => return None,
        // The others are for what holds no image.
        _ => return Some(call.clone()),
    };
    let bindings = call.field("bindings").into_iter().flat_map(|all| {
        let binding = |role: Value, members: &Value| {
            Data::map([("role", role), ("members", members.clone())]).at(&members.place)
        };
        let entries = all.entries();
        let known =
            entries.map(move |(role, to)| binding(Data::text(role.clone()).at(&to.place), to));
        known.chain(all.is_unknown().then(|| binding(all.clone(), all)))
    });
    let conditional = call.field("conditional_bindings").cloned();
    let bindings = Data::list(bindings.chain(conditional)).at(&call.place);
    for holder in holders.map(Value::flattened).unwrap_or_default() {
        let place = ["project", "location"]
            .into_iter()
            .filter_map(|key| Some((key, call.field(key)?.clone())));
        module.add(kind, place.chain([(key, holder.clone()), ("bindings", bindings.clone())]));
    }
    Some(call.clone())
}

/// The submodule, if `source` is Google's module of this name.
pub(super) fn variant_of<'s>(source: &'s str, name: &str) -> Option<&'s str> {
    let (_, rest) = (source.split_once(&format!("terraform-google-modules/{name}/")))
        .or_else(|| source.split_once(&format!("terraform-google-{name}")))?;
    let variant = rest.split_once("/modules/").map_or("", |(_, variant)| variant);
    variant.split(['?', '/']).next()
}

struct Module<'a> {
    call: &'a Value,
    facts: &'a mut Facts,
    limits: &'a mut Limits,
}

impl Module<'_> {
    /// Reads a resource that the module would make.
    fn add<'k>(&mut self, kind: &str, body: impl IntoIterator<Item = (&'k str, Value)>) {
        let (body, first) = (Data::map(body).at(&self.call.place), self.facts.grants.len());
        if self.limits.spend(body.size, &body.place) {
            read(kind, "", &body, written, self.facts);
            self.limits.spend_on_grants(&self.facts.grants[first..]);
        }
    }

    /// Each of `project_roles` is a role on the module's project, or `PROJECT=>ROLE`.
    fn grant_roles(&mut self, member: &Value) {
        let call = self.call;
        for entry in call.field("project_roles").map(Value::flattened).unwrap_or_default() {
            let text = spelt(Some(entry));
            let part = |part| Data::text(text.part(part)).at(&entry.place);
            let (project, role) = match text.split_once("=>") {
                Some((project, role)) => (Some(part(project)), part(role)),
                None if text.is_hole() => (None, entry.clone()),
                None => (call.field("project_id").cloned(), entry.clone()),
            };
            let body = [("role", role), ("member", member.clone())].into_iter();
            self.add(ON_PROJECT, body.chain(project.map(|id| ("project", id))));
        }
    }

    fn repository(&mut self) -> Option<Value> {
        let call = self.call;
        let parts = ["project_id", "location", "repository_id"].map(|key| call.field(key));
        let (name, path) = (parts[2]?, make_repository(parts, self.facts));
        for (key, role) in
            [("readers", Grant::REGISTRY_READER), ("writers", "roles/artifactregistry.writer")]
        {
            let Some(members) = call.field_at(&["members", key]) else { continue };
            let place = ["project", "location", "repository"].into_iter().zip(parts);
            let place = place.filter_map(|(key, part)| Some((key, part?.clone())));
            let role = Data::text(role).at(&members.place);
            self.add(ON_REPOSITORY, place.chain([("role", role), ("members", members.clone())]));
        }
        let id = Data::text(path).at(&call.place);
        Some(Data::map([("artifact_id", id), ("artifact_name", name.clone())]).at(&call.place))
    }

    fn accounts(&mut self, variant: &str) -> Option<Value> {
        let (call, place) = (self.call, &self.call.place);
        let names = call.field(if variant == "simple-sa" { "name" } else { "names" })?;
        let prefix = call.field("prefix").and_then(Value::spelt).filter(|text| !text.is_empty());
        let mut accounts = BTreeMap::new();
        for name in names.flattened() {
            self.limits.spend(call.size, place).then_some(())?;
            let id = spelt(Some(name));
            let id = prefix.iter().cloned().chain([id.rewritten(&id.to_lowercase())]);
            let email = email_of(
                Text::join(id, &"-".into()),
                call.field("project_id").and_then(Value::spelt),
            );
            let [account, member] = [email.clone(), member_of(email.clone())]
                .map(|text| Data::Unknown(text).at(&name.place));
            self.facts.created_accounts.push(CreatedAccount {
                email,
                place: name.place.clone(),
                remedy: remedy(written(&member), call.field("project_id").map(written)),
                is_disabled: match name.as_str() {
                    Some(name) => call.is_on(&["disabled", name]),
                    None => call.is_on(&["disabled"]),
                },
                root: None,
            });
            self.grant_roles(&member);
            accounts.insert(spelt(Some(name)), [account, member]);
        }
        let resource = |[email, member]: &[Value; 2]| {
            Data::map([("email", email.clone()), ("member", member.clone())]).at(place)
        };
        type Form<'f> = &'f dyn Fn(&[Value; 2]) -> Value;
        let forms: [(_, Form<'_>); 3] = [
            (["email", "emails_list", "emails"], &|[email, _]| email.clone()),
            (["iam_email", "iam_emails_list", "iam_emails"], &|[_, member]| member.clone()),
            (["service_account", "service_accounts", "service_accounts_map"], &resource),
        ];
        let mut outputs = Vec::new();
        for ([first, list, map], form) in forms {
            let by_name = accounts.iter().map(|(name, account)| (name.clone(), form(account)));
            outputs.extend(accounts.values().next().map(|account| (first, form(account))));
            outputs.push((list, Data::list(accounts.values().map(form)).at(place)));
            outputs.push((map, Data::map(by_name).at(place)));
        }
        Some(Data::map(outputs).at(place))
    }
}

/// For a value that a module may have put together from its arguments.
fn written(value: &Value) -> String {
    let text = spelt(Some(value));
    format!("{:?}", &*text)
}

/// A module that is not followed may give any role to an account that it is given. If it has to do
/// with the registry, so may it to whatever could name an account.
pub(super) fn doubt(source: &str, call: &Value, facts: &mut Facts) {
    let (mut texts, mut pending) = (Vec::new(), vec![("", call)]);
    while let Some((key, value)) = pending.pop() {
        texts.extend(value.spelt().map(|text| (key, text, &value.place)));
        pending.extend(value.items().iter().map(|item| (key, item)));
        for (key, below) in value.entries() {
            texts.push(("", key.clone(), &below.place));
            pending.push((key, below));
        }
    }
    let is_about_registry = source.contains("artifact-registry")
        || texts.iter().any(|(_, text, _)| {
            text.find("roles/")
                .is_some_and(|at| Grant::can_pull(&text.part(&text[at..])) == Answer::Yes)
        });
    for (key, text, place) in texts {
        let is_place = ["location", "project", "region"].iter().any(|word| key.contains(word));
        if text.ends_with(".gserviceaccount.com") || is_about_registry && !is_place {
            facts.grants.push(Grant::possible(email_in(&text), place));
        }
    }
}
