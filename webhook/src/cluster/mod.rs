//! What credhook knows of the cluster: just what the current policy needs, kept fresh by watches.

mod follow;
mod lookup;
mod mirror;
mod profile_crd;
mod resources;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use credhook_policy::Policy;
use kube::Client;
use tokio::sync::watch;

pub(crate) use follow::follow;
pub(crate) use mirror::{Mirror, Mirrored};
pub(crate) use profile_crd::{PROFILE_CRD, ProfileCrd};
pub(crate) use resources::service_account;
use resources::{Crds, Namespaces, Secrets, ServiceAccounts};

use crate::metrics::Metrics;

/// Connects with `KUBECONFIG`, or else as the pod's ServiceAccount.
pub(crate) async fn connect() -> Result<Client> {
    let help = "no cluster to use: set KUBECONFIG, run in a pod, or give --standalone";
    Client::try_default().await.context(help)
}

/// A policy, with the caches that it needs. Standalone, it has none.
pub(crate) struct Active {
    pub(crate) policy: Arc<Policy>,
    caches: Caches,
}

#[derive(Default)]
struct Caches {
    namespaces: Option<Mirror<Namespaces>>,
    service_accounts: Option<Mirror<ServiceAccounts>>,
    /// One watch for each name, so that RBAC can be limited to those names.
    secrets: BTreeMap<String, Mirror<Secrets>>,
    profile_crd: Option<Mirror<Crds>>,
}

/// Pairs each policy with its caches. Watches that the last one needed too carry on.
pub(crate) fn follow_policy(
    mut policies: watch::Receiver<Arc<Policy>>,
    client: Option<Client>,
    metrics: Arc<Metrics>,
) -> watch::Receiver<Arc<Active>> {
    let activate = move |policy: Arc<Policy>, old: &Caches| {
        let caches = client.as_ref().map(|client| old.revised(&policy, client, &metrics));
        Arc::new(Active { policy, caches: caches.unwrap_or_default() })
    };
    let first = activate(policies.borrow_and_update().clone(), &Caches::default());
    let (publish, active) = watch::channel(first);
    tokio::spawn(async move {
        while policies.changed().await.is_ok() {
            let next = activate(policies.borrow_and_update().clone(), &publish.borrow().caches);
            publish.send_replace(next);
        }
    });
    active
}

impl Caches {
    fn revised(&self, policy: &Policy, client: &Client, metrics: &Arc<Metrics>) -> Self {
        let (needs, start) = (policy.needs(), Starter { client, metrics });
        let secret =
            |name: &str| (name.to_owned(), start.unless(self.secrets.get(name), Some(name)));
        Self {
            namespaces: needs.namespaces.then(|| start.unless(self.namespaces.as_ref(), None)),
            service_accounts: needs
                .service_accounts
                .then(|| start.unless(self.service_accounts.as_ref(), None)),
            secrets: needs.secrets.into_iter().map(secret).collect(),
            profile_crd: needs
                .profile_crd
                .then(|| start.unless(self.profile_crd.as_ref(), Some(PROFILE_CRD))),
        }
    }
}

struct Starter<'a> {
    client: &'a Client,
    metrics: &'a Arc<Metrics>,
}

impl Starter<'_> {
    fn unless<R: Mirrored>(&self, running: Option<&Mirror<R>>, name: Option<&str>) -> Mirror<R> {
        running.cloned().unwrap_or_else(|| Mirror::start(self.client, name, self.metrics))
    }
}

impl Active {
    /// What has not been listed yet.
    pub(crate) fn unfilled_caches(&self) -> Vec<String> {
        let Caches { namespaces, service_accounts, secrets, profile_crd } = &self.caches;
        let mut unfilled = Vec::new();
        unfilled.extend(namespaces.iter().filter_map(Mirror::unfilled));
        unfilled.extend(service_accounts.iter().filter_map(Mirror::unfilled));
        unfilled.extend(secrets.values().filter_map(Mirror::unfilled));
        unfilled.extend(profile_crd.iter().filter_map(Mirror::unfilled));
        unfilled
    }

    pub(crate) fn profile_crd_prunes(&self) -> bool {
        let crd = self.caches.profile_crd.as_ref().and_then(|crds| crds.cached("", PROFILE_CRD));
        crd.is_some_and(|crd| crd.prunes_any())
    }
}
