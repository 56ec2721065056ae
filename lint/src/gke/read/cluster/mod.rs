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
pub(super) use iam::{Target, binding_remedy, email_in, grants, repository};
pub(super) use identity::email_of;
pub(crate) use link::link;

use std::path::Path;

use super::evaluation::{Data, Value};
use crate::gke::facts::{Facts, Origin};
use crate::input::install::Install;
use crate::input::resource::Resource;
use crate::model::Document;

type Reader = fn(&Value, &Path, &mut Facts);

fn reader_for(document: &Document) -> Option<Reader> {
    Some(match document.group_version() {
        (group, _) if config_connector::GROUPS.contains(&group) => config_connector::read,
        (group, _) if group.ends_with("cluster.x-k8s.io") => cluster_api::read,
        ("cloud.google.com", _) if document.kind() == "ComputeClass" => compute_class,
        _ if crossplane::is_relevant(document.root()) => crossplane::read,
        ("", "") if describe::is_relevant(document.root()) => describe::read,
        _ => return None,
    })
}

fn compute_class(object: &Value, home: &Path, facts: &mut Facts) {
    let mut gke = Gke::new(Dialect::API, home, facts);
    gke.compute_class(&object::object_name(object), &object::spec_at_name(object, &["spec"]));
}

pub(super) fn is_relevant(document: &Document) -> bool {
    reader_for(document).is_some()
}

/// Reads a document as it is written.
pub(super) fn read(document: &Document, facts: &mut Facts) {
    let Some(reader) = reader_for(document) else { return };
    let home = document.source.path.parent().unwrap_or(Path::new(""));
    reader(&Value::from_yaml(document.root(), &|span| document.source.place(span)), home, facts);
}

/// Reads an object as each kustomize root emits it.
pub(super) fn read_built(resource: &Resource, facts: &mut Facts) {
    let Resource { document, install: Install { roots, .. }, doubts, .. } = resource;
    let Some(reader) = reader_for(document) else { return };
    let mut object = Value::from_built(document);
    // A reference to it is not renamed along with it.
    if let Some(name) = document.name() {
        let place = document.place(&["metadata", "name"].into());
        object = object.with(&["metadata", "name"], Data::text(name).at(&place));
    }
    for (folder, origin) in roots.iter().zip(Origin::all_of(resource)) {
        let mut found = Facts::default();
        reader(&object, folder, &mut found);
        found.pools.iter_mut().for_each(|pool| pool.is_conditional |= !doubts.is_empty());
        found.set_origin(&origin);
        facts.extend(found);
    }
}

#[cfg(test)]
mod tests;
