//! Random edits of a CRD, which may or may not make it invalid.

use std::sync::LazyLock;

use cluster_tests::documents;
use serde_json::Value;

use super::random::{Random, merge};

/// Keys to merge into any schema node (`keywords`), and into the places that `around` names by JSON
/// pointer.
static EDITS: LazyLock<Value> = LazyLock::new(|| documents(include_str!("faults.yaml")).remove(0));

/// Sets or removes keywords in one schema node.
pub fn edit_schema(random: &mut Random, crd: &mut Value) {
    if let Some(node) = any_node(random, crd) {
        merge(node, random.item(&EDITS["keywords"]));
    }
}

/// Sets or removes keys outside the schemas.
pub fn edit_around(random: &mut Random, crd: &mut Value) {
    let places = EDITS["around"].as_object().unwrap().iter();
    let edits: Vec<_> = places
        .flat_map(|(at, edits)| edits.as_array().unwrap().iter().map(move |edit| (at, edit)))
        .collect();
    let (pointer, edit) = random.pick(&edits);
    if let Some(place) = crd.pointer_mut(pointer) {
        merge(place, edit.clone());
    }
    if pointer == "/spec" && random.percent(90) {
        crd["metadata"]["name"] =
            format!("widgets.{}", crd["spec"]["group"].as_str().unwrap_or_default()).into();
    }
}

/// One of the nodes of a CRD's schemas.
pub fn any_node<'a>(random: &mut Random, crd: &'a mut Value) -> Option<&'a mut Value> {
    let mut pointers = Vec::new();
    for holder in ["validation", "versions/0/schema", "versions/1/schema"] {
        collect_nodes(crd, format!("/spec/{holder}/openAPIV3Schema"), &mut pointers);
    }
    if pointers.is_empty() { None } else { crd.pointer_mut(&random.pick(&pointers)) }
}

fn collect_nodes(crd: &Value, pointer: String, into: &mut Vec<String>) {
    let Some(node) = crd.pointer(&pointer).filter(|node| node.is_object()) else { return };
    let properties = node["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| format!("properties/{name}"));
    let others =
        ["items", "additionalProperties", "not", "allOf/0", "anyOf/0", "oneOf/1"].map(String::from);
    for step in properties.chain(others) {
        collect_nodes(crd, format!("{pointer}/{step}"), into);
    }
    into.push(pointer);
}
