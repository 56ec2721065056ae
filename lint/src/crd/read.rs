//! Reads CRDs and custom resources.

use std::sync::Arc;

use crdlint_manifest::Node;
use crdlint_schema::{Crd, Unknowns};

use crate::crd::facts::{CrdCopy, Facts, Object};
use crate::input::template::Gaps;
use crate::placeholder::is_placeholder;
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

/// Reads a document that nothing changes, completes or fills in.
pub(super) fn read_whole(document: &Document, facts: &mut Facts) {
    let earlier = facts.objects.len();
    read(document, true, &Gaps::default(), facts);
    facts.objects[earlier..].iter_mut().for_each(|object| object.unknowns = Unknowns::default());
}

pub(crate) fn read(document: &Document, is_named: bool, gaps: &Gaps, facts: &mut Facts) {
    let root = document.root();
    if document.kind() == "CustomResourceDefinition" && document.group() == "apiextensions.k8s.io" {
        let doubt = gaps
            .prints_into(root, shapes_objects)
            .then(|| "part of it is a template; to be sure, check the rendered chart".to_owned());
        let copy = CrdCopy {
            crd: Arc::new(Crd::read(root)),
            document: document.clone(),
            patches: Vec::new(),
            doubt,
        };
        if is_named || !is_fragment(root) {
            facts.crds.push(copy)
        } else {
            facts.fragments.push(copy)
        }
    } else if is_custom(document)
        && (is_named || document.name().is_some() && root.get("$patch").is_none())
    {
        let is_partial = gaps.reshape(root) || !is_named && is_called_a_patch(document);
        let unknowns = Unknowns::of_object(root, is_placeholder);
        facts.objects.push(Object { document: document.clone(), is_partial, unknowns });
    }
}

/// Whether a value below these keys of a CRD bears on what becomes of its objects.
fn shapes_objects(keys: &[&str]) -> bool {
    keys.first() == Some(&"spec")
        && keys.get(1) != Some(&"conversion")
        && keys.last() != Some(&"description")
}

fn is_fragment(crd: Node<'_>) -> bool {
    let has = |key| crd.at(&["spec", key]).is_some();
    !(has("group") && has("names") && (has("versions") || has("version")))
}

/// Patches that no kustomization names, because their line is commented out or a script applies
/// them.
fn is_called_a_patch(document: &Document) -> bool {
    let is_patch =
        |word: &str| word.eq_ignore_ascii_case("patch") || word.eq_ignore_ascii_case("patches");
    document
        .source
        .path
        .iter()
        .rev()
        .take(2)
        .any(|name| name.to_string_lossy().split(['-', '_', '.']).any(is_patch))
}

fn is_custom(document: &Document) -> bool {
    let group = document.group();
    let is_built_in = |name: &str| BUILT_IN_GROUPS.contains(&name) || name.ends_with(".config");
    !document.kind().is_empty()
        && group.contains('.')
        && !group.strip_suffix(".k8s.io").is_some_and(is_built_in)
}
