//! Reads CRDs and custom resources.

use std::sync::Arc;

use crdlint_schema::Crd;

use crate::facts::{CrdCopy, Facts, Object};
use crate::source::Document;

/// Groups with a dot that Kubernetes or its tools define, so that no CRD is expected.
const BUILT_IN_GROUPS: &[&str] = &[
    "admission",
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "audit",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "kubeadm",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

pub(super) fn read(document: &Document, is_named: bool, facts: &mut Facts) {
    if document.kind() == "CustomResourceDefinition" && document.group() == "apiextensions.k8s.io" {
        let crd = Arc::new(Crd::read(document.root()));
        facts.crds.push(CrdCopy { crd, document: document.clone(), doubt: None });
    } else if is_custom(document) && (is_named || document.name().is_some()) {
        facts.objects.push(Object { document: document.clone(), is_partial: false });
    }
}

fn is_custom(document: &Document) -> bool {
    let group = document.group();
    let is_built_in = |name: &str| BUILT_IN_GROUPS.contains(&name) || name.ends_with(".config");
    !document.kind().is_empty()
        && group.contains('.')
        && !group.strip_suffix(".k8s.io").is_some_and(is_built_in)
}
