//! `missing-pull-scope`: a pool's scopes cannot pull.

use crate::gke::Context;
use crate::gke::facts::{Answer, Pool};
use crate::gke::pulls::{NodePull, advice};
use crate::model::{About, Example, Finding, Place, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "missing-pull-scope",
    about: About::Gke,
    summary: "A pool's OAuth scopes cannot pull from a Google registry.",
    why: "The kubelet pulls with a token that has only the node's scopes, whatever roles its account holds, and a
list of scopes replaces the defaults. Without a `devstorage` or `cloud-platform` scope, every private image
in `gcr.io` or Artifact Registry ends in `ImagePullBackOff`.

It is an error if a step among the inputs fails on the pool, and otherwise a warning.",
    fix: "Add `https://www.googleapis.com/auth/devstorage.read_only`. Scopes are fixed when a pool is made, so an
existing pool must be recreated. Or give the pods a pull secret, which credhook can inject.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("create.sh", "
gcloud container node-pools create gpu --cluster=ml --scopes=logging-write,monitoring
")],
        good: &[Sample::File("create.sh", "
gcloud container node-pools create gpu --cluster=ml --scopes=logging-write,monitoring,storage-ro
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let fleet = context.fleet();
    let pools = context.head.pools.iter().zip(context.pods_by_pool());
    let unable = pools.filter(|(pool, _)| fleet.can_pull(pool) == Answer::No);
    unable.map(|(pool, pod)| finding(pool, pod, &fleet.scopes_fix(pool))).collect()
}

fn finding(pool: &Pool, pod: Option<(&NodePull<'_>, Answer)>, scopes: &str) -> Finding {
    let is_proven = matches!(pod, Some((_, Answer::Yes)));
    let severity = if is_proven { Severity::Error } else { Severity::Warning };
    let message = format!("{} cannot pull private images from Google registries", pool.title());
    let finding = Finding::new(severity, pool.identity.place.clone(), message)
        .resource(&pool.name)
        .culprit(pool.identity.culprit())
        .label("no devstorage or cloud-platform scope")
        .help(advice::with_snippet(
            "add a scope that can pull (an existing pool must be recreated):",
            scopes,
        ));
    let finding = match written_elsewhere(pool) {
        Some(place) => finding.related(place.clone(), "the list comes from here"),
        None => finding,
    };
    let Some((NodePull { step, image, .. }, _)) = pod else { return finding };
    let verb = if is_proven { "can" } else { "may" };
    let finding = match step.key {
        Some(_) => {
            finding.note("a mounted key serves only the code in the container, not the pull")
        }
        None => finding,
    };
    finding
        .related(
            image.place.clone(),
            format!("step `{}` {verb} land there, and needs this", step.name),
        )
        .note("a pull secret on the step is the other way out; credhook can inject one")
}

/// The first scope, if a variable or a caller gives it from another file.
fn written_elsewhere(pool: &Pool) -> Option<&Place> {
    let places = pool.identity.scopes.known().iter().map(|scope| &scope.place);
    places.take(1).find(|place| !place.shares_file(&pool.identity.place))
}
