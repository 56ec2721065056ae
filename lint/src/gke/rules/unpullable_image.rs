//! `unpullable-image`: a step can land on a pool that cannot pull its image.

use crate::gke::Context;
use crate::gke::facts::Answer;
use crate::gke::placement::Pull;
use crate::gke::pulls::{NodePull, advice};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const JOB: Sample = Sample::File(
    "job.yaml",
    "
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  template:
    spec:
      containers: [{name: main, image: 'us-docker.pkg.dev/acme-ml/images/train:1'}]
",
);

pub(super) const RULE: Rule = Rule {
    name: "unpullable-image",
    about: About::Gke,
    summary: "A step has no pull secret for its private Google image, and can land on a pool that cannot pull.",
    why: "The pod stays in `ImagePullBackOff`. `missing-pull-scope` reports the pool once; this reports each step,
so `--only-new` stops a new workload on a pool whose fault is old.

It is an error if the step fails in its own environment or in every one, and a warning if it only may fail.",
    fix: "Give the pool the `devstorage.read_only` scope, give the step a pull secret for the registry, or keep it on
other pools with a node selector.",
    overlaps: Some("gcp-secret-image-pull"),
    example: Example {
        base: &[],
        bad: &[JOB, Sample::File("create.sh", "
gcloud container node-pools create work --cluster=ml --scopes=logging-write
")],
        good: &[JOB, Sample::File("create.sh", "
gcloud container node-pools create work --cluster=ml --scopes=logging-write,storage-ro
")],
    },
};

pub(super) fn check<'a>(context: &Context<'a>) -> Vec<Finding> {
    let fleet = context.fleet();
    let examine = |pull: &NodePull<'a>| {
        let NodePull { step, image, site, .. } = pull;
        let outcome = fleet.outcome(&step.placement, site);
        let (severity, pool) = match outcome {
            _ if pull.rescue.is_some() && step.key.is_some() => return None,
            Pull::Fails(landing) => (Severity::Error, landing.pool),
            Pull::FailsInSome(landing) => (Severity::Warning, landing.pool),
            Pull::Doubtful(landing) if fleet.can_pull(landing.pool) == Answer::No => {
                (Severity::Warning, landing.pool)
            }
            _ => return None,
        };
        let verb = if severity == Severity::Error { "cannot" } else { "may fail to" };
        let message = format!("step `{}` {verb} pull {}", step.name, image.name());
        let finding =
            advice::at_fault(pull, severity, message).theme(pool.identity.place.to_string());
        let secret = advice::naming_a_secret(step.language, image);
        Some(advice::explain(finding, pull, outcome, fleet, &format!("or {secret}")))
    };
    context.node_pulls().iter().filter_map(examine).collect()
}
