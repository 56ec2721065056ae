//! Puts the pull secrets that have a `source` into the namespaces that their rules select.
//!
//! Every replica does the same work and none leads, so no namespace waits for an election. Each
//! write names the resourceVersion that it was based on, so of two that race only one takes effect.

mod content;
mod controller;
mod pace;
mod plan;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

use credhook_policy::Policy;
use kube::Client;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use controller::Controller;
use plan::Target;

use crate::metrics::Metrics;
use crate::ownership::Installation;

/// Runs a controller for each synced Secret of the current policy.
pub(crate) async fn run(
    client: Client,
    installation: Installation,
    mut policies: watch::Receiver<Arc<Policy>>,
    metrics: Arc<Metrics>,
) {
    let mut running = BTreeMap::<String, (Target, AbortHandle)>::new();
    loop {
        let mut wanted = Target::all_in(&policies.borrow_and_update());
        // Where copies have an owner, it leaves with the rule and takes them along.
        if !installation.owned_secrets {
            for (secret, (target, _)) in &running {
                wanted.entry(secret.clone()).or_insert_with(|| target.retired());
            }
        }
        let outdated =
            running.extract_if(.., |secret, (target, _)| wanted.get(secret) != Some(target));
        outdated.for_each(|(_, (_, task))| task.abort());
        for (secret, target) in wanted {
            running.entry(secret).or_insert_with(|| {
                let controller = Controller::new(
                    client.clone(),
                    installation.clone(),
                    metrics.clone(),
                    target.clone(),
                );
                (target, tokio::spawn(controller.run()).abort_handle())
            });
        }
        if policies.changed().await.is_err() {
            return;
        }
    }
}
