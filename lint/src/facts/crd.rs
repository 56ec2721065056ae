//! CRDs, as written and as the cluster would get them.

use std::sync::Arc;

use crdlint_schema::{Api, Crd};

use crate::source::{Document, Place};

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
