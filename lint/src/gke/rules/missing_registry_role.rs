//! `missing-registry-role`: no role of a pool's account reads the registry.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::gke::Context;
use crate::gke::facts::{Account, Grant, Pool, Repositories};
use crate::gke::pulls::advice;
use crate::gke::pulls::roles::{Holdings, Roles, account_id};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "missing-registry-role",
    about: About::Gke,
    summary: "The roles of a pool's account are among the inputs, and none reads the registry.",
    why: "A pull needs a scope on the node and a role on its account. Since Container Registry shut down, `gcr.io` is
served by Artifact Registry too, so `roles/storage.objectViewer` is no longer enough.

A role counts only on the image's own project or repository, or on a folder or an organisation.

It is a warning if a step with a private Google image can land on the pool, since the role may be granted
elsewhere, and otherwise a note. Nothing is reported for the default account, for an account that the inputs
neither create nor give a role on a project, or if a custom or unknown grant might be the one.",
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
    let (roles, pools) = (Roles::of(context.head), &context.head.pools);
    let mut by_account = IndexMap::<_, Vec<_>>::new();
    for (at, pool) in pools.iter().enumerate() {
        if let Account::Custom { email, .. } = &pool.identity.account {
            by_account.entry((email, pool.origin.root.as_deref())).or_default().push(at);
        }
    }
    let anything = Repositories::default();
    let reads_some = roles.readers_of(&anything);
    let mut accounts = Vec::new();
    for ((email, root), users) in by_account {
        accounts.extend(roles.holdings(email, root).map(|it| (email, reads_some(&it), it, users)));
    }
    let mut needs = IndexMap::<_, Vec<_>>::new();
    for pull in context.node_pulls().iter().filter(|pull| pull.rescue.is_none()) {
        for image in pull.images() {
            let pod = (&pull.step.placement, &pull.site, (pull, image));
            needs.entry(Repositories::of_image(&image.reference)).or_default().push(pod);
        }
    }

    let (mut findings, mut told) = (Vec::new(), HashSet::new());
    for (wanted, pods) in needs {
        let reads = roles.readers_of(&wanted);
        let lacking: Vec<_> = accounts.iter().filter(|(_, _, held, _)| !reads(held)).collect();
        if lacking.is_empty() {
            continue;
        }
        let pods_by_pool = context.fleet().pods_by_pool(pods);
        let barred: HashSet<_> = lacking.iter().flat_map(|(.., users)| users).collect();
        let served =
            (0..pools.len()).filter(|at| pods_by_pool[*at].is_some() && !barred.contains(at));
        let serving: HashSet<_> = served.map(|at| &pools[at].origin.root).collect();
        for &&(email, reads_others, ref held, ref users) in &lacking {
            for &at in users {
                let Some(((pull, image), _)) = pods_by_pool[at] else { continue };
                // Where each environment reads its own registry, the image says which is the step's.
                let is_elsewhere = pull.site.candidates.len() > 1
                    && serving.iter().any(|root| **root != pools[at].origin.root);
                let is_due = if reads_others { !is_elsewhere } else { told.insert(at) };
                if is_due {
                    let label = format!("step `{}` can land there, and needs this", pull.step.name);
                    let found =
                        finding(Severity::Warning, &pools[at], email, held, &wanted, reads_others);
                    findings.push(found.related(image.place.clone(), label));
                }
            }
        }
    }
    for (email, _, held, users) in accounts.iter().filter(|(_, reads_some, ..)| !reads_some) {
        let unused = users.iter().filter(|at| !told.contains(*at));
        findings.extend(
            unused.map(|&at| finding(Severity::Note, &pools[at], email, held, &anything, false)),
        );
    }
    findings
}

fn finding(
    severity: Severity,
    pool: &Pool,
    email: &str,
    held: &Holdings<'_>,
    wanted: &Repositories,
    reads_others: bool,
) -> Finding {
    let what = match (wanted.project.as_ref().filter(|_| reads_others), &wanted.name) {
        (Some(project), Some(name)) => format!("the repository `{name}` of project `{project}`"),
        (Some(project), None) => format!("the images of project `{project}`"),
        (None, _) => "the registry".to_owned(),
    };
    let message =
        format!("the nodes' account `{}` has no role that reads {what}", account_id(email));
    let is_granted = held.grants.iter().any(|grant| grant.place == *held.place);
    let remedy = (held.remedy)(wanted.project.as_deref());
    let finding = Finding::new(severity, held.place.clone(), message)
        .resource(&pool.name)
        .label(if is_granted { "its roles are granted here" } else { "it is created here" })
        .help(advice::with_snippet(&format!("grant {}:", Grant::REGISTRY_READER), &remedy));
    match held.grants.iter().find(|grant| grant.role.starts_with("roles/storage.")) {
        Some(old) => {
            finding.note(format!("{} served Container Registry, which has shut down", old.role))
        }
        None if reads_others => {
            finding.note("a role counts only on the image's own project or repository")
        }
        None => finding,
    }
}
