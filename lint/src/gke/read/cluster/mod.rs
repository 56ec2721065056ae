//! Reads cluster definitions: those in YAML and JSON itself, and the rest from what their readers
//! evaluate.

mod cluster_api;
mod config_connector;
mod crossplane;
mod describe;
mod dialect;
mod gke;
mod iam;
mod identity;
mod link;
mod nodes;
mod object;

pub(super) use describe::TELLTALES;
pub(super) use dialect::{Dialect, Keys};
pub(super) use gke::Gke;
pub(super) use iam::{binding_remedy, grants};
pub(super) use identity::email_of;
pub(crate) use link::link;

use std::path::Path;

use super::evaluation::Value;
use crate::document::Document;
use crate::gke::facts::Facts;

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

#[cfg(test)]
mod tests;
