//! `withdrawn-image`: a step's image is under a prefix that no longer serves any.

use crate::gke::Context;
use crate::gke::facts::Step;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const PREFIX: &str = "gcr.io/kubebuilder/";

pub(super) const RULE: Rule = Rule {
    name: "withdrawn-image",
    about: About::Gke,
    summary: "A step's image is under `gcr.io/kubebuilder`, whose images have been withdrawn.",
    why: "Kubebuilder's scaffolds named `kube-rbac-proxy` there. A node that has it cached goes on running it, and a new node
cannot pull it.",
    fix: "Take `kube-rbac-proxy` from its authors, at `quay.io/brancz/kube-rbac-proxy`, or drop the sidecar and protect the
metrics with controller-runtime's `WithAuthenticationAndAuthorization`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("pod.yaml", "
apiVersion: v1
kind: Pod
metadata: {name: manager}
spec:
  containers: [{name: proxy, image: 'gcr.io/kubebuilder/kube-rbac-proxy:v0.13.1'}]
")],
        good: &[Sample::File("pod.yaml", "
apiVersion: v1
kind: Pod
metadata: {name: manager}
spec:
  containers: [{name: proxy, image: 'quay.io/brancz/kube-rbac-proxy:v0.13.1'}]
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let examine = |step: &Step| {
        let image = step.images.iter().find(|image| image.reference.trim().starts_with(PREFIX))?;
        let message =
            format!("step `{}` runs {}, which has been withdrawn", step.name, image.name());
        let help = match image.name().ends_with("/kube-rbac-proxy") {
            true => "use quay.io/brancz/kube-rbac-proxy, or a copy in your own registry",
            false => "use a copy in your own registry",
        };
        let finding = Finding::new(Severity::Warning, image.place.clone(), message)
            .resource(&step.name)
            .culprit(image.name())
            .stops(&step.name, &image.place);
        Some(finding.help(help))
    };
    context.head.steps.iter().filter_map(examine).collect()
}
