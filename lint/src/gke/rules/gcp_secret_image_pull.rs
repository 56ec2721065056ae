//! `gcp-secret-image-pull`: a step counts on a mounted key to pull its image.

use crate::gke::Context;
use crate::gke::placement::Pull;
use crate::gke::pulls::{NodePull, advice};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "gcp-secret-image-pull",
    about: About::Gke,
    summary: "A step mounts a Google key and runs a private Google image, with no pull secret.",
    why: "The kubelet pulls with the node's account and OAuth scopes. A key from `use_gcp_secret` serves only the code in
the container, so the step stays in `ImagePullBackOff` once it lands on a node that cannot pull.

It is an error if the inputs show such a pool in the step's environment, and a warning if they leave that open.",
    fix: "Give the nodes the `devstorage.read_only` scope and a role that reads the registry, or give the step
a pull secret. If the image is public, add its project to the public registries in `.crdlint.toml`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("workflow.yaml", "
apiVersion: argoproj.io/v1alpha1
kind: Workflow
spec:
  volumes: [{name: key, secret: {secretName: user-gcp-sa}}]
  templates:
  - name: train
    container:
      image: gcr.io/acme-ml/train:1
      volumeMounts: [{name: key, mountPath: /secret}]
")],
        good: &[Sample::File("workflow.yaml", "
apiVersion: argoproj.io/v1alpha1
kind: Workflow
spec:
  imagePullSecrets: [{name: gcr-pull}]
  volumes: [{name: key, secret: {secretName: user-gcp-sa}}]
  templates:
  - name: train
    container:
      image: gcr.io/acme-ml/train:1
      volumeMounts: [{name: key, mountPath: /secret}]
")],
    },
};

pub(super) fn check<'a>(context: &Context<'a>) -> Vec<Finding> {
    let examine = |pull: &NodePull<'a>| {
        let NodePull { step, image, site, .. } = pull;
        // A key that is named as the pull secret is `key-as-pull-secret`'s to report.
        let key = step.key.as_ref().filter(|_| !pull.names_its_key)?;
        let outcome = context.fleet().outcome(&step.placement, site);
        let severity = match outcome {
            Pull::Works => return None,
            Pull::Fails(_) => Severity::Error,
            _ => Severity::Warning,
        };
        let message = format!(
            "step `{}` mounts a key, but the node pulls {} with its own identity",
            step.name, image.reference
        );
        let finding = advice::at_fault(pull, severity, message).theme(key.place.source.file());
        let secret = advice::pull_secret(step.language, key, Some(&image.reference));
        let secret = format!("or make a pull secret from the key:\n{secret}");
        Some(advice::explain(finding, pull, outcome, context.fleet(), &secret))
    };
    context.node_pulls().iter().filter_map(examine).collect()
}
