//! The policy in force.

use std::sync::Arc;

use credhook_policy::Policy;
use kube::Client;
use tokio::sync::watch;

use super::caches::Caches;
use crate::metrics::Metrics;

/// A policy, with the caches that it needs. Standalone, it has none.
pub(crate) struct Active {
    pub(crate) policy: Arc<Policy>,
    pub(crate) caches: Caches,
    pub(crate) client: Option<Client>,
}

/// Pairs each policy with its caches. Watches that the last one needed too carry on.
pub(crate) fn follow_policy(
    mut policies: watch::Receiver<Arc<Policy>>,
    client: Option<Client>,
    metrics: Arc<Metrics>,
) -> watch::Receiver<Arc<Active>> {
    let activate = move |policy: Arc<Policy>, old: &Caches| {
        let caches = client.as_ref().map(|client| old.revised(&policy, client, &metrics));
        Arc::new(Active { policy, caches: caches.unwrap_or_default(), client: client.clone() })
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
