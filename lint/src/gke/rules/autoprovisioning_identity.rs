//! `autoprovisioning-identity`: nodes made on demand lack the identity of the declared pools.

use crate::gke::Context;
use crate::gke::facts::{Account, Pool};
use crate::gke::pulls::advice;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "autoprovisioning-identity",
    about: About::Gke,
    summary: "Auto-provisioned nodes lack the account or the scopes that the cluster's pools set.",
    why: "A pool that GKE creates on demand inherits nothing from the pools that you declared. So a pod that pulls on
those can end in `ImagePullBackOff` on the day that it needs a GPU or more room.",
    fix: "Give the auto-provisioning defaults both the account and the scopes, as URLs.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("create.sh", "
gcloud container clusters create ml --scopes=gke-default --enable-autoprovisioning --max-cpu=64 --max-memory=256
")],
        good: &[Sample::File("create.sh", "
gcloud container clusters create ml --scopes=gke-default --enable-autoprovisioning --max-cpu=64 --max-memory=256 --autoprovisioning-scopes=https://www.googleapis.com/auth/cloud-platform
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let fleet = context.fleet();
    let examine = |pool: &Pool| {
        let omissions = fleet.omissions(pool);
        let missing = match (omissions.account, omissions.scopes) {
            (None, None) => return None,
            (Some(_), None) => "service account",
            (None, Some(_)) => "scopes",
            (Some(_), Some(_)) => "service account or the scopes",
        };
        let message = format!("{} do not get the {missing} of its other pools", pool.title());
        let advice = "give them the same (pools that it has already made keep what they have):";
        let mut finding = Finding::new(Severity::Warning, pool.identity.place.clone(), message)
            .resource(&pool.name)
            .label("these nodes inherit nothing from other pools")
            .help(advice::with_snippet(advice, &fleet.scopes_fix(pool)));
        if let Some(model) = omissions.account
            && let Account::Custom { place, .. } = &model.identity.account
        {
            finding =
                finding.related(place.clone(), format!("{} runs as this account", model.title()));
        }
        if let Some(model) = omissions.scopes {
            finding = finding.related(
                model.identity.place.clone(),
                format!("{} has these scopes", model.title()),
            );
        }
        Some(finding)
    };
    context.head.pools.iter().filter_map(examine).collect()
}
