//! `port-by-index`: a script picks a Service's port by position.

use std::collections::HashMap;

use crate::gke::Context;
use crate::gke::facts::{PortPick, Service};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "port-by-index",
    about: About::Gke,
    summary: "A script picks a Service's port by its position.",
    why: "The order of a Service's ports changes when one is added. The script then goes on, with another port.

It is an error if the inputs show that the Service has several ports.",
    fix: "Pick the port by its name.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("setup.sh", "
kubectl get service gateway -o jsonpath='{.spec.ports[0].nodePort}'
")],
        good: &[Sample::File("setup.sh", r#"
kubectl get service gateway -o jsonpath='{.spec.ports[?(@.name=="http2")].nodePort}'
"#)],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for service in &context.head.services {
        by_name.entry(&*service.name).or_default().push(service);
    }
    let mut targets = HashMap::new();
    let mut findings = Vec::new();
    for pick in &context.head.port_picks {
        let namesakes = by_name.get(&*pick.service).map_or(&[][..], Vec::as_slice);
        match targets
            .entry((&pick.service, &pick.namespace))
            .or_insert_with(|| target(pick, namesakes))
        {
            Target::SeveralPorts(service) => findings.push(proven(pick, service)),
            Target::Uncertain => findings.push(suspected(pick)),
            Target::OnePort => {}
        }
    }
    findings
}

/// What the Services that a script may mean agree on.
enum Target<'a> {
    SeveralPorts(&'a Service),
    OnePort,
    /// They disagree, or none is among the inputs.
    Uncertain,
}

fn target<'a>(pick: &PortPick, namesakes: &[&'a Service]) -> Target<'a> {
    let candidates = namesakes.iter().copied().filter(|service| may_be_picked(service, pick));
    let (several, single): (Vec<_>, Vec<_>) =
        candidates.partition(|service| service.ports.len() > 1);
    match (several.first(), single.first()) {
        (Some(service), None) => Target::SeveralPorts(service),
        (None, Some(_)) => Target::OnePort,
        _ => Target::Uncertain,
    }
}

fn may_be_picked(service: &Service, pick: &PortPick) -> bool {
    match (&service.namespace, &pick.namespace) {
        (Some(its), Some(wanted)) => its == wanted,
        _ => true,
    }
}

fn proven(pick: &PortPick, service: &Service) -> Finding {
    let picked = service.ports.get(pick.index);
    let meant = pick.named_elsewhere.as_ref().and_then(|port| port.name.as_deref());
    let finding = finding(Severity::Error, pick, meant)
        .label(format!("it has {} ports", service.ports.len()));
    let names: Vec<_> = service.ports.iter().filter_map(|port| port.name.as_deref()).collect();
    let finding = finding.note(format!("their names: {}", names.join(", ")));
    match picked {
        Some(port) => {
            finding.related(port.place.clone(), "this is the one that the script gets today")
        }
        None => finding,
    }
}

fn suspected(pick: &PortPick) -> Finding {
    match &pick.named_elsewhere {
        Some(port) => finding(Severity::Warning, pick, port.name.as_deref())
            .related(port.place.clone(), "here the script picks by name, so there are several"),
        None => finding(Severity::Note, pick, None),
    }
}

fn finding(severity: Severity, pick: &PortPick, meant: Option<&str>) -> Finding {
    let message = format!("a port of Service `{}` is picked by its position", pick.service);
    let query = pick.by_name.replace("NAME", meant.unwrap_or("NAME"));
    Finding::new(severity, pick.place.clone(), message)
        .resource(&pick.service)
        .help(format!("pick it by name: {query}"))
}
