//! What brings a document into a cluster.

use std::path::PathBuf;
use std::sync::Arc;

use super::helm::{Charts, InChart, TopChart};
use super::resource::{Resource, pod_template};
use crate::model::{Place, Unchecked};

/// A plain file of one document has none of these.
#[derive(Clone, Debug, Default)]
pub(crate) struct Install {
    /// The kustomize roots that emit it like this.
    pub roots: Vec<PathBuf>,
    /// The entry of a kustomization that names its file.
    pub listed_at: Option<Place>,
    pub chart: Option<InChart>,
    /// Its file holds other documents too.
    pub is_in_bundle: bool,
    /// The conditions that its template takes the other way to give it.
    pub branch: Option<String>,
    /// Its chart does not install it, with the default values.
    pub is_off: bool,
    /// The conditions that decide whether it is installed, and that only Helm can follow.
    pub switches: Vec<Unchecked>,
    /// It belongs to a Helm release, which deletes it once the chart no longer prints it.
    pub is_owned: bool,
}

impl Install {
    /// Whether it is in no chart and no kustomize root.
    pub fn is_plain(&self) -> bool {
        self.roots.is_empty() && self.chart.is_none()
    }

    /// Whether its file is in `chart`, or in a subchart of that.
    pub fn is_in(&self, chart: &TopChart) -> bool {
        self.chart.as_ref().is_some_and(|own| own.top.folder == chart.folder)
    }

    /// Whether `chart` installs it with its default values.
    pub fn is_on_in(&self, chart: &TopChart) -> bool {
        !self.is_off && self.is_in(chart)
    }

    /// Whether the same things install both, in the same way.
    pub fn is_like(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|install| {
            let chart = install.chart.as_ref().map(|chart| &chart.top.folder);
            (&install.roots, chart, &install.branch, install.is_off, install.is_owned)
        });
        own == other
    }
}

/// Gives each CRD, custom object, role and workload its chart and its bundle. kustomize has given
/// the roots.
pub(crate) fn assign(resources: &mut [Resource], charts: &Charts, tops: &[Arc<TopChart>]) {
    let is_wanted = |resource: &&mut Resource| {
        resource.is_crd_or_custom()
            || resource.document.is_rbac()
            || pod_template(resource.document.kind()).is_some()
    };
    for resource in resources.iter_mut().filter(is_wanted) {
        let Resource { document, install, is_literal, .. } = resource;
        install.chart = charts.holding(&document.source, *is_literal, tops);
        let is_hook = document.root().at(&["metadata", "annotations", "helm.sh/hook"]).is_some();
        if let Some(chart) = &install.chart {
            install.is_off |= chart.is_left_out;
            install.is_owned = chart.is_template && !install.is_off && !is_hook;
        }
        install.is_in_bundle = document.written().tree().documents().nth(1).is_some();
    }
}
