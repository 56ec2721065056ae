//! What `helm install` of a chart would own.

use std::path::PathBuf;
use std::sync::Arc;

use super::kube_version;
use crate::model::{Document, Place, Range};

/// A chart that is no subchart, with its subcharts.
#[derive(Debug)]
pub(crate) struct TopChart {
    pub folder: PathBuf,
    /// Its `Chart.yaml`.
    pub document: Document,
    /// A template reads `.Files`, and so may print a CRD that lies elsewhere.
    pub includes_files: bool,
    /// The real Helm has printed it.
    pub is_rendered: bool,
    /// One of its manifests could not be read.
    pub has_unread_files: bool,
}

/// Where in a chart a file lies.
#[derive(Clone, Debug)]
pub(crate) struct InChart {
    pub top: Arc<TopChart>,
    /// Or else under `crds/`.
    pub is_template: bool,
    pub is_in_subchart: bool,
    /// Helm passes over its file or its subchart.
    pub is_left_out: bool,
    /// That of the top chart, or else the subchart's own.
    pub kube_version: Option<(Range, Place)>,
}

impl TopChart {
    pub fn kube_version(&self) -> Option<(Range, Place)> {
        kube_version::range(&self.document)
    }

    pub fn name(&self) -> &str {
        self.document.root().str_at(&["name"]).unwrap_or_default()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        self.document
            .root()
            .items_at(&["dependencies"])
            .filter_map(|dependency| dependency.str_at(&["name"]))
    }
}
