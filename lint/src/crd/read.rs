//! Reads CRDs and custom resources.

use std::collections::HashMap;
use std::hash::BuildHasher as _;
use std::sync::{Arc, Mutex, PoisonError};

use crdlint_manifest::{Node, Tree};
use crdlint_schema::{Crd, MisreadKind, Unknowns};
use foldhash::quality::FixedState;
use rayon::prelude::*;

use super::analysis::spelling::built_in_near;
use super::facts::{CrdCopy, Duplicate, Facts, Object};
use crate::input::fixtures::{self, TestUse};
use crate::input::resource::{Resource, is_custom_group};
use crate::input::xrd::is_xrd;
use crate::model::placeholder::is_placeholder;
use crate::model::{Document, Memo};

/// Remembers the CRDs that it has read, since the head and a git base share unchanged files.
#[derive(Default)]
pub(crate) struct Reader {
    /// Each with its canonical form, by the address of its text. The tree keeps that address taken.
    crds: Memo<usize, (Tree, [Arc<Crd>; 2])>,
    /// The first CRD with each name and hash of the text of its `spec`.
    by_spec: Mutex<HashMap<(String, u64), Arc<Crd>>>,
    pub go: super::go::Reader,
}

impl Reader {
    pub fn read(&self, resources: Vec<Resource>) -> Facts {
        let mut facts = Facts { duplicates: duplicates(&resources), ..Facts::default() };
        let mut others = resources;
        let crds: Vec<_> = others.extract_if(.., |resource| resource.document.is_crd()).collect();
        facts.rbac = others.extract_if(.., |resource| resource.document.is_rbac()).collect();
        facts.hooks = others.extract_if(.., |resource| resource.is_hook_pod()).collect();
        let nameless = others.extract_if(.., |resource| !is_meant_whole(resource)).collect();
        [facts.objects, facts.nameless] =
            [others, nameless].map(|all| all.into_par_iter().filter_map(object).collect());
        let copies = crds.into_par_iter().with_max_len(1).map(|resource| {
            (resource.is_named || !is_fragment(resource.document.root()), self.copy(resource))
        });
        for (is_whole, copy) in copies.collect::<Vec<_>>() {
            if is_whole { facts.crds.push(copy) } else { facts.fragments.push(copy) }
        }
        facts
    }

    fn copy(&self, resource: Resource) -> CrdCopy {
        let Resource {
            document, role, install, has_other_forms, patches, doubts, is_literal, ..
        } = without_sops(resource);
        let root = document.root();
        let read = || (root.tree().clone(), self.with_canonical(root, is_xrd(document.written())));
        let (_, [crd, canonical]) = self.crds.get(document.address(), read);
        CrdCopy {
            crd,
            canonical,
            document,
            role,
            install,
            has_other_forms,
            patches,
            doubts,
            is_literal,
        }
    }

    /// The copies in an archive of releases mostly differ in an annotation alone.
    fn with_canonical(&self, root: Node<'_>, is_xrd: bool) -> [Arc<Crd>; 2] {
        let mut crd = Crd::read(root);
        if is_xrd {
            // Crossplane drops an unknown keyword before strict validation could refuse it.
            let mut sent = crd.clone();
            sent.misreads.retain(|misread| matches!(misread.kind, MisreadKind::WrongType { .. }));
            return [crd, sent].map(Arc::new);
        }
        let spec = root.get("spec").and_then(|spec| root.tree().text().get(spec.span()));
        let key = (crd.name.clone(), FixedState::default().hash_one(spec));
        let mut by_spec = self.by_spec.lock().unwrap_or_else(PoisonError::into_inner);
        // One text may still mean two things, through an alias.
        let is_alike = |other: &&Arc<Crd>| {
            (other.api, &other.names, &other.misreads, &other.versions)
                == (crd.api, &crd.names, &crd.misreads, &crd.versions)
        };
        let canonical = by_spec.get(&key).filter(is_alike).cloned();
        canonical.iter().for_each(|canonical| crd.versions.clone_from(&canonical.versions));
        let crd = Arc::new(crd);
        by_spec.entry(key).or_insert_with(|| Arc::clone(&crd));
        [Arc::clone(&crd), canonical.unwrap_or(crd)]
    }
}

/// A discovered document with no name may be a patch, or the settings of some tool.
fn is_meant_whole(Resource { document, is_named, .. }: &Resource) -> bool {
    let has = |key| document.root().str_at(&["metadata", key]).is_some();
    let has_slip = |map: Option<Node<'_>>, meant| {
        let mut keys = map.into_iter().flat_map(Node::entries).map(|(key, _)| key);
        keys.any(|key| key != meant && crdlint_manifest::suggest(key, [meant]).is_some())
    };
    *is_named
        || has("name")
        || has("generateName")
        || has_slip(Some(document.root()), "metadata")
        || has_slip(document.root().get("metadata"), "name")
}

fn object(resource: Resource) -> Option<Object> {
    let (document, is_named) = (&resource.document, resource.is_named);
    // The only other kinds of that group are its lists and its reviews.
    let is_misspelt_crd = document.group() == "apiextensions.k8s.io"
        && document.root().at(&["spec", "names"]).is_some();
    let (group, kind) = (document.group(), document.kind());
    let is_custom = !kind.is_empty()
        && (is_custom_group(group) || is_misspelt_crd || built_in_near(group, kind).is_some());
    if !is_custom || !is_named && document.root().get("$patch").is_some() {
        return None;
    }
    let Resource { document, role, install, doubts, is_literal, is_partial, .. } =
        without_sops(resource);
    let root = document.root();
    let mut unknowns = match role.test_use {
        _ if is_literal => Unknowns::default(),
        Some(_) => {
            Unknowns::of_object(root, |text| is_placeholder(text) || fixtures::is_expression(text))
        }
        None => Unknowns::of_object(root, is_placeholder),
    };
    for doubt in doubts.iter().filter(|doubt| !doubt.is_aimless()) {
        unknowns.add(root, &doubt.at, doubt.only_adds());
    }
    let is_partial =
        is_partial || matches!(role.test_use, Some(TestUse::Assertion | TestUse::Patch));
    Some(Object { document, role, install, doubts, is_partial, unknowns, stored_as: None })
}

/// SOPS takes its own key away as it decrypts the file.
fn without_sops(mut resource: Resource) -> Resource {
    let root = resource.document.root();
    if ["mac", "version"].iter().any(|key| root.at(&["sops", key]).is_some()) {
        let others = root.entries().filter(|&(key, _)| key != "sops");
        let tree = Tree::from_json(&others.map(|(key, value)| (key, value.to_json())).collect());
        if let Some(root) = tree.iter().flat_map(Tree::documents).next() {
            resource.document = resource.document.built_as(root, &[]);
        }
    }
    resource
}

/// Two branches of a template may each have a key, if it is not known which one is taken.
fn duplicates(resources: &[Resource]) -> Vec<Duplicate> {
    let (mut by_file, mut duplicates) = (HashMap::new(), Vec::new());
    let is_made = |document: &Document| document.is_crd() && is_xrd(document.written());
    for Resource { document, doubts, .. } in
        resources.iter().filter(|resource| !is_made(&resource.document))
    {
        let (tree, span) = (document.written().tree(), document.written().span());
        let entries = by_file.entry(tree.text().as_ptr()).or_insert_with(|| {
            let mut entries: Vec<_> = tree.overridden_entries().collect();
            entries.sort_by_key(|(key, _)| key.span().start);
            entries
        });
        let [first, end] = [span.start, span.end]
            .map(|at| entries.partition_point(|(key, _)| key.span().start < at));
        for &(key, value) in &entries[first..end] {
            if !doubts.iter().any(|doubt| !doubt.only_adds() && doubt.at.last_key() == key.as_str())
            {
                let (key, value) = (document.part(key), document.part(value));
                duplicates.push(Duplicate { document: document.clone(), key, value });
            }
        }
    }
    duplicates
}

fn is_fragment(crd: Node<'_>) -> bool {
    let has = |key| crd.at(&["spec", key]).is_some();
    !(has("group") && has("names") && (has("versions") || has("version")))
}
