//! Keeps one pull secret in step across the namespaces.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use credhook_policy::Source;
use futures_util::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Api, Client};
use tokio::time::{Instant, timeout_at};

use super::pace::Pace;
use super::plan::{Change, Obstacle, Plan, Target};
use super::view::View;
use crate::cluster::Written;
use crate::metrics::Metrics;
use crate::ownership::{self, Draft, Installation};

/// Namespaces looked at, and so requests made, at a time.
const BATCH: usize = 16;

pub(super) struct Controller {
    client: Client,
    installation: Installation,
    metrics: Arc<Metrics>,
    target: Target,
    view: View,
    pace: Pace,
    /// These go first, so that a new namespace need not wait for a sweep of thousands.
    changed: BTreeSet<String>,
    sweep: Vec<String>,
    /// What has been logged, by the namespace at fault.
    reported: HashMap<String, Obstacle>,
}

impl Controller {
    pub(super) fn new(
        client: Client,
        installation: Installation,
        metrics: Arc<Metrics>,
        target: Target,
    ) -> Self {
        let view = View::start(&client, &target, &metrics);
        Self {
            client,
            installation,
            metrics,
            target,
            view,
            pace: Pace::default(),
            changed: BTreeSet::new(),
            sweep: Vec::new(),
            reported: HashMap::new(),
        }
    }

    pub(super) async fn run(mut self) {
        loop {
            let batch = self.next_batch();
            if batch.is_empty() {
                self.rest().await;
                continue;
            }
            let changes =
                batch.into_iter().filter_map(|namespace| self.decide(namespace)).collect();
            self.make(changes).await;
            // Reviews are answered on this thread too.
            tokio::task::yield_now().await;
        }
    }

    fn next_batch(&mut self) -> BTreeSet<String> {
        let stale = self.view.take_stale();
        if stale.all {
            self.sweep = self.view.namespaces();
        }
        for namespace in stale.named {
            self.reported.remove(&namespace);
            self.changed.insert(namespace);
        }
        let now = Instant::now();
        let next = || {
            self.changed
                .pop_first()
                .or_else(|| self.pace.take_due(now))
                .or_else(|| self.sweep.pop())
        };
        std::iter::from_fn(next).take(BATCH).collect()
    }

    async fn rest(&mut self) {
        self.pace.forget_old(Instant::now());
        match self.pace.next_reminder() {
            Some(reminder) => drop(timeout_at(reminder, self.view.changed()).await),
            None => self.view.changed().await,
        }
    }

    fn decide(&mut self, namespace: String) -> Option<(String, Change)> {
        let Plan { change, obstacle } =
            self.view.plan(&self.target, &self.installation.name, &namespace);
        if let Some(obstacle) = obstacle {
            self.report(&namespace, obstacle);
        }
        let change =
            change.filter(|change| self.pace.permits(&namespace, change, Instant::now()))?;
        Some((namespace, change))
    }

    fn report(&mut self, namespace: &str, obstacle: Obstacle) {
        let secret = &self.target.secret;
        let (namespace, name) = match (&obstacle, &self.target.source) {
            (Obstacle::Taken, _) => (namespace, secret),
            (_, Source::CopyFrom(origin)) => (origin.as_str(), secret),
            (_, Source::GcpKey(key)) => (namespace, key),
        };
        if self.reported.get(namespace) == Some(&obstacle) {
            return;
        }
        if let Obstacle::Source(cause) = &obstacle {
            self.metrics.secret_sync_failures.inc();
            let source = format!("{namespace}/{name}");
            tracing::error!(secret, source, cause, "cannot use the source of a pull secret");
        } else {
            tracing::info!(
                secret,
                namespace,
                "leaving alone a Secret that credhook did not create"
            );
        }
        self.reported.insert(namespace.into(), obstacle);
    }

    async fn make(&mut self, changes: Vec<(String, Change)>) {
        if changes.is_empty() {
            return;
        }
        // Read each time: the garbage collector deletes a copy whose owner has been replaced.
        let role = format!("{}:sync:{}", self.installation.name, self.target.secret);
        let owner = match self.installation.owner(&self.client, &role).await {
            Ok(owner) => owner,
            Err(error) => return self.fail(None, &error),
        };
        let writes =
            changes.iter().map(|(namespace, change)| self.write(namespace, change, &owner));
        for (result, (namespace, change)) in join_all(writes).await.into_iter().zip(&changes) {
            match result {
                Ok(written) => self.succeed(namespace, change, written),
                Err(error) => self.fail(Some(namespace), &error),
            }
        }
    }

    async fn write(
        &self,
        namespace: &str,
        change: &Change,
        owner: &Option<OwnerReference>,
    ) -> Result<Written> {
        let name = &self.target.secret;
        let (content, replaces) = match change {
            Change::Create(content) => (content, None),
            Change::Update { content, version } => (content, Some(version.as_str())),
            Change::Delete { version } => {
                let api = Api::namespaced(self.client.clone(), namespace);
                return ownership::delete(&api, name, version).await;
            }
        };
        let (secret_type, data, owner) =
            (content.format.secret_type, content.to_data(), owner.clone());
        let draft = Draft { namespace, name, secret_type, data, owner, replaces };
        self.installation.write(&self.client, draft).await
    }

    fn succeed(&mut self, namespace: &str, change: &Change, written: Written) {
        let done = match change {
            Change::Create(_) => {
                // Pods wait on a missing pull secret, so putting one back is never slowed.
                self.pace.forget(namespace);
                "created"
            }
            Change::Update { .. } => "updated",
            Change::Delete { .. } => "deleted",
        };
        if written == Written::Done {
            tracing::info!(secret = self.target.secret, namespace, "pull secret {done}");
        }
    }

    fn fail(&self, namespace: Option<&str>, error: &anyhow::Error) {
        self.metrics.secret_sync_failures.inc();
        let (secret, error) = (&self.target.secret, format!("{error:#}"));
        tracing::error!(secret, namespace, error, "cannot sync a pull secret; trying again");
    }
}
