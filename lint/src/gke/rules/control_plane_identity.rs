//! `control-plane-identity`: a control-plane machine cannot call the Compute API.

use crate::gke::Context;
use crate::gke::facts::{Machine, Scope};
use crate::gke::pulls::advice;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "control-plane-identity",
    about: About::Gke,
    summary: "A control-plane machine on Compute Engine cannot call the Compute API.",
    why: "The cloud controller runs there, and needs the `compute` or `cloud-platform` scope to make routes, load balancers
and disks, unless it has a key. In Cluster API, setting `serviceAccounts` replaces the default scope.",
    fix: "Add `https://www.googleapis.com/auth/cloud-platform`, and limit the account by its roles.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("machine.yaml", "
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPMachine
metadata:
  name: ml-0
  labels: {cluster.x-k8s.io/control-plane: 'true'}
spec:
  serviceAccounts: {email: control-plane@acme-ml.iam.gserviceaccount.com}
")],
        good: &[Sample::File("machine.yaml", "
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPMachine
metadata:
  name: ml-0
  labels: {cluster.x-k8s.io/control-plane: 'true'}
spec:
  serviceAccounts:
    email: control-plane@acme-ml.iam.gserviceaccount.com
    scopes: [https://www.googleapis.com/auth/cloud-platform]
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    context
        .head
        .machines
        .iter()
        .filter(|machine| machine.is_control_plane)
        .filter_map(finding)
        .collect()
}

fn finding(machine: &Machine) -> Option<Finding> {
    let identity = &machine.identity;
    let scopes = identity.scopes.complete()?;
    if scopes.iter().any(|scope| scope.can_manage_compute() || scope.fault().is_some()) {
        return None;
    }
    let wanted = [identity.scopes.urls(), vec![Scope::url_of("cloud-platform")]].concat();
    let message = format!("control-plane machine `{}` cannot call the Compute API", machine.name);
    let label = if scopes.is_empty() {
        "this gives it no scopes"
    } else {
        "no compute or cloud-platform scope"
    };
    let finding =
        Finding::new(Severity::Warning, identity.place.clone(), message).resource(&machine.name);
    Some(finding.label(label).help(advice::with_snippet(
        "add a scope that can:",
        &identity.spelling.write(None, &wanted),
    )))
}
