//! Networks, the clusters on them, and the ways out of them.

use super::iam_modules::variant_of;
use crate::gke::facts::{Facts, NetworkPart, Networking, Text};
use crate::gke::read::evaluation::{Data, Value};

pub(super) const KINDS: [&str; 5] = [
    "google_compute_network",
    "google_compute_route",
    "google_compute_router",
    "google_compute_router_nat",
    "google_compute_subnetwork",
];

fn add(part: NetworkPart, name: &Text, parent: Option<&Value>, at: &Value, facts: &mut Facts) {
    let parent = parent.and_then(Value::spelt).unwrap_or_else(Text::unknown);
    let parent = parent.part(parent.rsplit('/').next().unwrap_or_default());
    let (name, place) = (name.clone(), at.place.clone());
    facts.networking.push(Networking { part, name, parent, region: region(at), place, root: None });
}

/// A zone has one more part than its region.
fn region(settings: &Value) -> Option<String> {
    let location = settings.any_field(&["location", "region"])?.as_str()?;
    let parts: Vec<_> = location.rsplit('/').next()?.split('-').collect();
    Some(parts.get(..2)?.join("-"))
}

pub(super) fn read(kind: &str, name: &Text, body: &Value, facts: &mut Facts) {
    let is_on = |switch: &Value| switch.as_bool() == Some(true);
    let privacy = |block| body.field_at(&[block, "enable_private_nodes"]);
    let (part, parent, at) = match (kind, privacy("network_config")) {
        ("google_compute_network", _) => (NetworkPart::Network, "network", body),
        ("google_compute_router", _) => (NetworkPart::Router, "network", body),
        ("google_compute_router_nat", _) => (NetworkPart::Nat, "router", body),
        // A machine or a tunnel may do a NAT's work.
        ("google_compute_route", _)
            if body.field("next_hop_gateway").and_then(Value::as_str).is_none_or(str::is_empty) =>
        {
            (NetworkPart::Exit { is_sure: false }, "network", body)
        }
        ("google_container_cluster", _) => {
            let switch = privacy("private_cluster_config");
            let is_private = switch.is_some_and(is_on);
            (NetworkPart::Cluster { is_private }, "network", switch.unwrap_or(body))
        }
        ("google_container_node_pool", Some(switch)) if switch.as_bool().is_some() => {
            (NetworkPart::Pool { is_private: is_on(switch) }, "cluster", switch)
        }
        _ => return,
    };
    add(part, name, body.field(parent), &body.clone().moved(&at.place), facts);
}

/// Adds the facts of a call of one of Google's modules for networks, and returns its outputs.
pub(super) fn read_module(source: &str, call: &Value, facts: &mut Facts) -> Option<Value> {
    let (nameless, sure) = (&Text::default(), NetworkPart::Exit { is_sure: true });
    if matches!(variant_of(source, "network"), Some("" | "vpc")) {
        let name = call.field("network_name")?;
        add(NetworkPart::Network, &name.spelt()?, None, name, facts);
        let outputs = ["network_id", "network_name", "network_self_link"];
        return Some(Data::map(outputs.map(|key| (key, name.clone()))).at(&call.place));
    } else if variant_of(source, "cloud-nat").is_some() {
        match call.field("network") {
            Some(network) => add(sure, nameless, Some(network), call, facts),
            None => add(NetworkPart::Nat, nameless, call.field("router"), call, facts),
        }
    } else if variant_of(source, "cloud-router").is_some() {
        if call.field("nats").is_some_and(|nats| !nats.flattened().is_empty()) {
            add(sure, nameless, call.field("network"), call, facts);
        }
    } else if source
        .split(|c: char| !c.is_alphabetic())
        .any(|word| ["nat", "cloudnat"].contains(&word))
    {
        doubt(call, facts);
    }
    None
}

/// For a module that is not followed, and may make a NAT.
pub(super) fn doubt(call: &Value, facts: &mut Facts) {
    let network = call.any_field(&["network", "router_network"]);
    add(NetworkPart::Exit { is_sure: false }, &Text::default(), network, call, facts);
}
