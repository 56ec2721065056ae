//! `deprecated-role`: a grant uses a role that Google deprecated.

use crate::gke::Context;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "deprecated-role",
    about: About::Gke,
    summary: "A grant uses `roles/iam.serviceAccountActor`, which Google deprecated.",
    why: "Google replaced it with two narrower roles.",
    fix: "Grant `roles/iam.serviceAccountUser` to start machines that run as an account, and
`roles/iam.serviceAccountTokenCreator` to get tokens for one.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("create.sh", "
gcloud projects add-iam-policy-binding acme-ml --member=user:$USER_EMAIL --role=roles/iam.serviceAccountActor
")],
        good: &[Sample::File("create.sh", "
gcloud projects add-iam-policy-binding acme-ml --member=user:$USER_EMAIL --role=roles/iam.serviceAccountUser
")],
    },
};

const DEPRECATED: &str = "roles/iam.serviceAccountActor";

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let grants = context.head.grants.iter().filter(|grant| grant.role == DEPRECATED);
    let findings = grants.map(|grant| {
        Finding::new(Severity::Warning, grant.place.clone(), format!("{DEPRECATED} is deprecated"))
            .resource(&grant.member)
            .help("grant roles/iam.serviceAccountUser to run as the account, or\nroles/iam.serviceAccountTokenCreator to get its tokens")
    });
    findings.collect()
}
