//! Puts the pull secrets that have a `source` into the namespaces that their rules select.
//!
//! Every replica does the same work and none leads, so no namespace waits for an election. Each
//! write names the resourceVersion that it was based on, so of two that race only one takes effect.

mod content;
mod controller;
mod lease;
mod pace;
mod plan;
mod target;
mod token;
mod usage;
mod view;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use credhook_policy::{Policy, PullSecretRule};
use kube::Client;
use tokio::sync::watch;
use tokio::task::AbortHandle;

pub(crate) use content::key_in;
use controller::{Controller, Progress};
use lease::Notice;
use target::Target;

use crate::cluster::status_code;
use crate::events::Events;
use crate::metrics::Metrics;
use crate::ownership::Installation;

/// What every part of the sync works with.
pub(crate) struct Context {
    pub(crate) client: Client,
    pub(crate) installation: Installation,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) events: Arc<Events>,
    pub(crate) token_renewal: Duration,
    /// Namespaces that get no copy, besides those that the policy excludes.
    pub(crate) excluded: Vec<String>,
    /// Set once each namespace has been tried.
    pub(crate) is_ready: Arc<AtomicBool>,
}

/// By the name of the Secret.
type Progresses = watch::Sender<BTreeMap<String, Progress>>;

/// Syncs the Secrets of each policy, and passes it on at once. A rule that has left it is passed on
/// as retired, until its copies are gone.
pub(crate) fn start(
    context: Context,
    policies: watch::Receiver<Arc<Policy>>,
) -> watch::Receiver<Arc<Policy>> {
    let (in_force, passed_on) = watch::channel(policies.borrow().clone());
    let (context, (notice, noticed)) = (Arc::new(context), watch::channel(Notice::default()));
    tokio::spawn(lease::keep_up(context.clone(), noticed));
    let (progress, running) = Default::default();
    tokio::spawn(Controllers { context, notice, progress, running }.run(policies, in_force));
    passed_on
}

struct Controllers {
    context: Arc<Context>,
    notice: watch::Sender<Notice>,
    progress: Progresses,
    running: BTreeMap<String, (Target, AbortHandle)>,
}

impl Controllers {
    async fn run(
        mut self,
        mut policies: watch::Receiver<Arc<Policy>>,
        in_force: watch::Sender<Arc<Policy>>,
    ) {
        let mut earlier = lease::recall(&self.context).await;
        loop {
            let written = policies.borrow_and_update().clone();
            let mut retired = Vec::new();
            for rule in &earlier {
                if !written.syncs(rule.secret()) && self.may_retire(rule.secret()).await {
                    retired.push(rule.clone());
                }
            }
            let policy = Arc::new(written.retiring(&retired));
            self.follow(&policy);
            let (closed, forgotten) = (self.closed(), earlier);
            let synced = policy.synced_pull_secrets();
            earlier = synced.filter(|rule| !closed.contains(rule.secret())).cloned().collect();
            self.announce(&forgotten, &earlier);
            in_force.send_replace(policy);
            tokio::select! {
                changed = policies.changed() => if changed.is_err() { return },
                () = self.report_until_one_closes(&closed) => {}
            }
        }
    }

    /// Under the chart, the role that owns a Secret's copies also holds the rights to them.
    async fn may_retire(&self, secret: &str) -> bool {
        if self.closed().contains(secret) {
            return false;
        }
        let Context { client, installation, .. } = &*self.context;
        let role = installation.sync_role(secret);
        let code = installation.owner(client, &role).await.err().as_ref().and_then(status_code);
        let is_lost = matches!(code, Some(403 | 404));
        if is_lost {
            tracing::info!(secret, role, "forgetting a pull secret whose role is gone");
        }
        !is_lost
    }

    /// Runs a controller for each Secret that the policy syncs.
    fn follow(&mut self, policy: &Policy) {
        let wanted = Target::all_in(policy, &self.context.excluded);
        self.running.retain(|secret, (target, task)| {
            let is_wanted = wanted.get(secret) == Some(target);
            if !is_wanted {
                task.abort();
                self.progress.send_modify(|all| all.retain(|name, _| name != secret));
            }
            is_wanted
        });
        for (secret, target) in wanted {
            self.running.entry(secret).or_insert_with(|| {
                let controller = Controller::new(&self.context, &target, self.progress.clone());
                (target, tokio::spawn(controller.run()).abort_handle())
            });
        }
    }

    fn announce(&self, before: &[PullSecretRule], now: &[PullSecretRule]) {
        let reach = |(target, _): &(Target, _)| Some((target.secret.clone(), target.reach()?));
        let claims = self.running.values().filter_map(reach).collect();
        self.notice.send_modify(|notice| notice.revise(claims, before, now));
    }

    /// The retired Secrets that have no copy left.
    fn closed(&self) -> BTreeSet<String> {
        let all = self.progress.borrow();
        let closed = all.iter().filter(|(_, progress)| **progress == Progress::Closed);
        closed.map(|(secret, _)| secret.clone()).collect()
    }

    async fn report_until_one_closes(&self, closed: &BTreeSet<String>) {
        let mut progress = self.progress.subscribe();
        while self.closed() == *closed {
            let any_is = |wanted| self.progress.borrow().values().any(|each| *each == wanted);
            let is_pending = any_is(Progress::Starting) || any_is(Progress::StandingIn);
            self.context.metrics.policy_is_pending.set(is_pending.into());
            self.context.is_ready.fetch_or(!any_is(Progress::Starting), Relaxed);
            let _ = progress.changed().await;
        }
    }
}
