//! Reads cluster definitions in YAML and JSON, and holds what the readers of other languages share.

mod budget;
mod cluster_api;
mod config_connector;
mod crossplane;
mod describe;
mod gke;
mod iam;
mod nodes;
mod settle;
mod text;
mod value;

pub(super) use budget::Budget;
pub(super) use describe::TELLTALES;
pub(super) use gke::{Dialect, Gke, email_of, spelt};
pub(super) use iam::{binding_remedy, grants};
pub(crate) use settle::settle;
pub(super) use value::{Data, Entries, NODE_SIZE, Value};

use std::path::Path;

use crate::facts::Facts;
use crate::source::Document;

type Reader = fn(&Value, &Path, &mut Facts);

pub(super) fn read(document: &Document, facts: &mut Facts) {
    let reader: Reader = match document.group_version() {
        (group, _) if config_connector::GROUPS.contains(&group) => config_connector::read,
        (group, _) if group.ends_with("cluster.x-k8s.io") => cluster_api::read,
        _ if crossplane::is_relevant(document.root()) => crossplane::read,
        ("", "") if describe::is_relevant(document.root()) => describe::read,
        _ => return,
    };
    let home = document.source.path.parent().unwrap_or(Path::new(""));
    reader(&Value::from_yaml(document.root(), &|span| document.source.place(span)), home, facts);
}

fn kind(object: &Value) -> &str {
    object.get("kind").and_then(Value::as_str).unwrap_or_default()
}

fn object_name(object: &Value) -> String {
    spelt(object.field_at(&["metadata", "name"]))
}

/// The `spec` of an object, placed at its name, which says more in a report.
fn spec_at_name(object: &Value, path: &[&str]) -> Value {
    let place = &object.field_at(&["metadata", "name"]).unwrap_or(object).place;
    object.field_at(path).map_or_else(|| Data::Null.at(place), |spec| spec.clone().moved(place))
}

#[cfg(test)]
mod tests;
