//! `missing-registry-role`: no role of a pool's account reads the registry.

use crate::gke::Context;
use crate::gke::facts::{Answer, Grant, Repositories};
use crate::gke::pulls::access::{Denial, NodeAccount};
use crate::gke::pulls::advice;
use crate::gke::pulls::roles::{Bindings, account_id, is_workload};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "missing-registry-role",
    about: About::Gke,
    summary: "The roles of a pool's account are among the inputs, and none reads the registry.",
    why: "A pull needs a scope on the node and a role on its account. The role must be on the image's repository, its
project, a folder or an organisation. Artifact Registry now serves `gcr.io` too, so `roles/storage.objectViewer` is not enough.
A disabled account reads nothing.

Since the role may be granted elsewhere, it is a warning if a step needs it or a change may take it away, and otherwise a note.",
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
    let review = context.access();
    let sides = [context.head].into_iter().chain(context.base);
    let mut pulling = sides.flat_map(|side| &side.grants).filter(|grant| is_pulling(grant));
    let grants_by_repository =
        pulling.any(|grant| grant.on.as_ref().is_some_and(Repositories::is_one));
    let mut to_others = Vec::from_iter(&context.head.grants);
    to_others.retain(|grant| is_pulling(grant) && !review.denials.is_empty());
    let examine = |denial: &Denial<'_>| {
        let account = &review.accounts[denial.account];
        let mut finding = at_fault(denial, account);
        if is_disabled(denial, account) {
            let culprit = account.title();
            return finding
                .culprit(culprit)
                .help("set `disabled` to false, or use another account");
        }
        if let Some((grant, label)) = wrong_member(&to_others, account, &denial.wanted) {
            finding = finding.related(grant.place.clone(), label);
        }
        let on = match grants_by_repository {
            true => denial.wanted.clone(),
            false => denial.wanted.whole_project(),
        };
        // What one grant mends is one cause.
        let culprit = format!("{} {on} {}", account.title(), finding.place);
        finding = finding.culprit(culprit);
        let sentence = format!("grant {}", Grant::REGISTRY_READER);
        finding.help(match account.bindings.remedy().or(account.in_base.remedy()) {
            Some(remedy) => advice::with_snippet(&format!("{sentence}:"), &remedy(&on)),
            None => sentence,
        })
    };
    review.denials.iter().map(examine).collect()
}

fn is_pulling(grant: &Grant) -> bool {
    grant.pulls == Answer::Yes
}

/// Whether that is what stops it, or may since this change.
fn is_disabled(denial: &Denial<'_>, account: &NodeAccount<'_>) -> bool {
    let [now, before] = [&account.bindings, &account.in_base].map(Bindings::is_disabled);
    now == Answer::Yes || now > before && denial.lost.is_some()
}

fn at_fault(denial: &Denial<'_>, account: &NodeAccount<'_>) -> Finding {
    let Denial { pool, wanted, lost, step, .. } = denial;
    let severity =
        if step.is_some() || lost.is_some() { Severity::Warning } else { Severity::Note };
    let is_disabled = is_disabled(denial, account);
    let cause = match denial.is_in_doubt {
        _ if is_disabled => {
            let is = if account.bindings.is_disabled() == Answer::Yes { "is" } else { "may be" };
            format!("{} {is} disabled, and so cannot read {wanted}", account.title())
        }
        true => format!("after this change, {} is not known to read {wanted}", account.title()),
        false => format!("{} has no role that reads {wanted}", account.title()),
    };
    let needer = step.map(|(name, _)| format!(", which step `{name}` needs")).unwrap_or_default();
    let miss = near_miss(account, wanted).filter(|_| !is_disabled);
    let (place, label) = match &miss {
        Some((grant, _)) => (&grant.place, "this grant comes closest".to_owned()),
        None => (account.place(), format!("the account of {}", pool.title())),
    };
    let mut finding = Finding::new(severity, place.clone(), format!("{cause}{needer}"))
        .resource(&pool.name)
        .label(label);
    finding.notes.extend(miss.map(|(_, difference)| difference));
    if let Some(grant) = lost {
        finding = finding.related(
            grant.place.clone(),
            if denial.is_in_doubt {
                "the base's answer rests on this grant"
            } else {
                "the base granted it here"
            },
        );
    }
    match step {
        Some((name, image)) => finding
            .stops(name, &image.place)
            .related(image.place.clone(), format!("this can land on {}", pool.title())),
        None => finding,
    }
}

/// The account's own grant that comes closest, and what is wrong with it.
fn near_miss<'a>(account: &NodeAccount<'a>, wanted: &Repositories) -> Option<(&'a Grant, String)> {
    let grants = account.bindings.grants.iter();
    let misses = grants.filter_map(|&grant| {
        let (role, differences) = (&grant.role, grant.on.as_ref().map(|on| on.differences(wanted)));
        let (distance, difference) = match differences {
            Some(differences) if is_pulling(grant) && !differences.is_empty() => {
                (differences.len(), format!("the grant is for {}", differences.join(", and ")))
            }
            _ if role.starts_with("roles/storage.object") => {
                (3, format!("{role} served Container Registry, which has shut down"))
            }
            Some(_)
                if grant.pulls == Answer::No
                    && (role.starts_with("roles/artifactregistry.")
                        || !role.starts_with("roles/")) =>
            {
                (1, format!("{role} cannot download an image"))
            }
            _ => return None,
        };
        Some((distance, grant, difference))
    });
    misses.min_by_key(|&(distance, ..)| distance).map(|(_, grant, difference)| (grant, difference))
}

/// A grant that would do, if it were not for a pod or a namesake.
fn wrong_member<'a>(
    pulling: &[&'a Grant],
    account: &NodeAccount<'_>,
    wanted: &Repositories,
) -> Option<(&'a Grant, String)> {
    pulling.iter().find_map(|&grant| {
        let Grant { member, on, .. } = grant;
        let label = if is_workload(member) {
            "this is for a pod's identity, and it is the node that pulls".to_owned()
        } else if account_id(member) == account_id(&account.email)
            && member.may_be(&account.email) == Answer::No
        {
            format!("this is for {member}, not {}", account.email)
        } else {
            return None;
        };
        (on.as_ref()?.covers(wanted) != Answer::No).then_some((grant, label))
    })
}
