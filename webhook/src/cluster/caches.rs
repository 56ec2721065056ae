//! The caches that one policy needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use credhook_policy::Policy;
use kube::Client;

use super::resources::{Crds, Namespaces, PodDefaults, Secrets, ServiceAccounts};
use super::{Mirror, Mirrored, PROFILE_CRD};
use crate::metrics::Metrics;

#[derive(Default)]
pub(crate) struct Caches {
    pub(super) namespaces: Option<Mirror<Namespaces>>,
    pub(super) service_accounts: Option<Mirror<ServiceAccounts>>,
    /// One watch for each name, so that RBAC can be limited to those names.
    pub(super) secrets: BTreeMap<String, Mirror<Secrets>>,
    pub(super) profile_crd: Option<Mirror<Crds>>,
    pub(super) pod_defaults: Option<Mirror<PodDefaults>>,
}

impl Caches {
    /// Those of another policy. Watches that both need carry on.
    pub(super) fn revised(&self, policy: &Policy, client: &Client, metrics: &Arc<Metrics>) -> Self {
        let (needs, with) = (policy.needs(), (client, metrics));
        let namespaces = || keep_or_start(self.namespaces.as_ref(), None, with);
        let service_accounts = || keep_or_start(self.service_accounts.as_ref(), None, with);
        let secret = |name| keep_or_start(self.secrets.get(name), Some(name), with);
        let profile_crd = || keep_or_start(self.profile_crd.as_ref(), Some(PROFILE_CRD), with);
        let pod_defaults = || keep_or_start(self.pod_defaults.as_ref(), None, with);
        Self {
            namespaces: needs.namespaces.then(namespaces),
            service_accounts: needs.service_accounts.then(service_accounts),
            secrets: needs.secrets.iter().map(|&name| (name.to_owned(), secret(name))).collect(),
            profile_crd: needs.profile_crd.then(profile_crd),
            pod_defaults: needs.pod_defaults.then(pod_defaults),
        }
    }

    /// What has not been listed yet.
    pub(crate) fn unfilled(&self) -> Vec<String> {
        let mut unfilled = Vec::new();
        unfilled.extend(self.namespaces.iter().filter_map(Mirror::unfilled));
        unfilled.extend(self.service_accounts.iter().filter_map(Mirror::unfilled));
        unfilled.extend(self.secrets.values().filter_map(Mirror::unfilled));
        unfilled.extend(self.profile_crd.iter().filter_map(Mirror::unfilled));
        unfilled.extend(self.pod_defaults.iter().filter_map(Mirror::unfilled));
        unfilled
    }

    pub(crate) fn profile_crd_prunes(&self) -> bool {
        let crd = self.profile_crd.as_ref().and_then(|crds| crds.cached("", PROFILE_CRD));
        crd.is_some_and(|crd| crd.prunes_any())
    }
}

fn keep_or_start<R: Mirrored>(
    running: Option<&Mirror<R>>,
    name: Option<&str>,
    (client, metrics): (&Client, &Arc<Metrics>),
) -> Mirror<R> {
    running.cloned().unwrap_or_else(|| Mirror::start(client, None, name, metrics, |_| ()))
}
