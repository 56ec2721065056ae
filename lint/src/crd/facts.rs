//! CRDs and custom resources, as written and as the cluster would get them.

use std::sync::Arc;

use crdlint_schema::{Api, Crd, Unknowns};

use crate::source::{Document, Place};

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub crds: Vec<CrdCopy>,
    /// Discovered CRDs that lack a group, names or versions, which are most likely patches.
    pub fragments: Vec<CrdCopy>,
    pub objects: Vec<Object>,
}

impl Facts {
    pub fn extend(&mut self, Self { crds, fragments, objects }: Self) {
        self.crds.extend(crds);
        self.fragments.extend(fragments);
        self.objects.extend(objects);
    }
}

/// One copy of a CRD. A repository often has several: generated, in a chart, in a bundle.
#[derive(Clone, Debug)]
pub(crate) struct CrdCopy {
    /// As the cluster would get it, after any kustomize patches.
    pub crd: Arc<Crd>,
    /// As it is written.
    pub document: Document,
    /// The kustomize patches that were applied.
    pub patches: Vec<Place>,
    /// Why the cluster may get something else, such as a patch that could not be applied.
    pub doubt: Option<String>,
}

impl CrdCopy {
    pub fn is_v1beta1(&self) -> bool {
        self.crd.api == Api::V1beta1
    }
}

/// A custom resource.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub document: Document,
    /// A patch or a template adds to it, so what it lacks proves nothing.
    pub is_partial: bool,
    /// Its placeholders.
    pub unknowns: Unknowns,
}

impl Object {
    pub fn name(&self) -> &str {
        self.document.name().unwrap_or("(unnamed)")
    }
}
