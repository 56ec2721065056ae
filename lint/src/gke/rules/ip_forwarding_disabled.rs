//! `ip-forwarding-disabled`: a machine cannot forward its pods' packets.

use crate::gke::Context;
use crate::gke::facts::Machine;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "ip-forwarding-disabled",
    about: About::Gke,
    summary: "A cluster's machine on Compute Engine cannot forward packets.",
    why: "With kubenet or any other routed pod network, a node handles packets for addresses that are not its own, and
Compute Engine drops them unless IP forwarding is on.",
    fix: "Turn IP forwarding on, or accept the finding if the pod network does not use routes.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("machine.yaml", "
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPMachine
metadata: {name: ml-0}
spec: {ipForwarding: Disabled}
")],
        good: &[Sample::File("machine.yaml", "
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPMachine
metadata: {name: ml-0}
spec: {ipForwarding: Enabled}
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    context.head.machines.iter().filter_map(finding).collect()
}

fn finding(machine: &Machine) -> Option<Finding> {
    let switch = machine.no_forwarding.as_ref()?;
    let message = format!("machine `{}` cannot forward packets for its pods", machine.name);
    let finding =
        Finding::new(Severity::Warning, switch.place.clone(), message).resource(&machine.name);
    Some(
        finding
            .label("kubenet and other routed pod networks need it")
            .help(format!("set `{}`", switch.remedy)),
    )
}
