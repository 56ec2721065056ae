//! `missing-registry-role`: no role of a pool's account reads the registry.

use std::collections::HashMap;

use crate::finding::{Finding, Severity};
use crate::gke::Context;
use crate::gke::facts::{Account, Grant, Pool};
use crate::gke::pulls::{NodePull, advice};
use crate::placeholder::is_placeholder;
use crate::rule::{Example, Rule, Sample};

pub(super) const RULE: Rule = Rule {
    name: "missing-registry-role",
    summary: "The roles of a pool's account are among the inputs, and none reads the registry.",
    why: "A pull needs a scope on the node and a role on its account. Since Container Registry shut down, `gcr.io` is
served by Artifact Registry too, so `roles/storage.objectViewer` is no longer enough.

It is a warning if a step with a private Google image can land on the pool, since the role may be granted
elsewhere, and otherwise a note. Nothing is reported for the default account, for an account with no project-wide
role among the inputs, or if a custom or unknown grant might be the one.",
    fix: "Grant `roles/artifactregistry.reader` on the repository, or on the project that holds it.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("main.tf", r#"
module "gke" {
  source = "terraform-google-modules/kubernetes-engine/google"
  name   = "ml"
}
"#)],
        good: &[Sample::File("main.tf", r#"
module "gke" {
  source = "terraform-google-modules/kubernetes-engine/google"
  name   = "ml"

  grant_registry_access = true
}
"#)],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut by_account = HashMap::<_, Vec<&Grant>>::new();
    for grant in &context.head.grants {
        // A member that is wholly unknown may be any account.
        if is_anyone(&grant.member) && grant.role.starts_with("roles/artifactregistry.") {
            return Vec::new();
        }
        by_account.entry(account_id(&grant.member)).or_default().push(grant);
    }
    by_account.retain(|_, grants| !grants.iter().any(|grant| grant.may_read_registry()));
    let examine = |(pool, visitor): (&Pool, Option<(&NodePull<'_>, _)>)| {
        let Account::Custom { email, .. } = &pool.identity.account else { return None };
        let finding = finding(pool, email, by_account.get(account_id(email))?)?;
        let Some((pull, _)) = visitor else { return Some(finding) };
        let label = format!("step `{}` can land there, and needs this", pull.step.name);
        Some(
            Finding { severity: Severity::Warning, ..finding }
                .related(pull.image.place.clone(), label),
        )
    };
    context.head.pools.iter().zip(context.visitors()).filter_map(examine).collect()
}

fn is_anyone(member: &str) -> bool {
    !member.contains('@') && is_placeholder(member)
}

/// Projects are seldom known, so accounts are told apart by what comes before the `@`.
fn account_id(email: &str) -> &str {
    email.split('@').next().unwrap_or_default()
}

fn finding(pool: &Pool, email: &str, grants: &[&Grant]) -> Option<Finding> {
    let (grant, remedy) = grants.iter().find_map(|grant| Some((grant, grant.remedy.as_ref()?)))?;
    let message =
        format!("the nodes' account `{}` has no role that reads the registry", account_id(email));
    let finding = Finding::new(Severity::Note, grant.place.clone(), message)
        .resource(&pool.name)
        .label("its roles are granted here")
        .help(advice::with_snippet(&format!("grant {}:", Grant::REGISTRY_READER), remedy));
    Some(match grants.iter().find(|grant| grant.role.starts_with("roles/storage.")) {
        Some(old) => {
            finding.note(format!("{} served Container Registry, which has shut down", old.role))
        }
        None => finding,
    })
}
