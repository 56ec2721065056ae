//! What brings a document into a cluster.

use std::path::PathBuf;
use std::sync::Arc;

use super::helm::{Charts, InChart, TopChart};
use super::resource::Resource;

/// A plain file of one document has none of these.
#[derive(Clone, Debug, Default)]
pub(crate) struct Install {
    /// The kustomize roots that emit it like this.
    pub roots: Vec<PathBuf>,
    pub chart: Option<InChart>,
    /// Its file holds other documents too.
    pub is_in_bundle: bool,
}

/// Gives each CRD and each custom object its chart and its bundle. kustomize has given the roots.
pub(crate) fn assign(resources: &mut [Resource], charts: &Charts, tops: &[Arc<TopChart>]) {
    for resource in resources.iter_mut().filter(|resource| resource.is_crd_or_custom()) {
        let Resource { document, install, is_literal, .. } = resource;
        install.chart = charts.holding(&document.source, *is_literal, tops);
        install.is_in_bundle = document.written().tree().documents().nth(1).is_some();
    }
}
