//! Puts the pull secrets that have a `source` into the namespaces that their rules select.
//!
//! Every replica does the same work and none leads, so no namespace waits for an election. Each
//! write names the resourceVersion that it was based on, so of two that race only one takes effect.

mod content;
mod controller;
mod pace;
mod plan;
mod roster;
mod target;
mod token;
mod view;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use credhook_policy::Policy;
use kube::Client;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use controller::{Controller, Progress};
use roster::Claims;
use target::Target;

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
}

type Targets = BTreeMap<String, Target>;

/// Syncs the Secrets of each policy, and passes it on once they are in place. The first is passed on
/// at once, and readiness waits for it.
pub(crate) fn start(
    context: Context,
    policies: watch::Receiver<Arc<Policy>>,
) -> watch::Receiver<Arc<Policy>> {
    let (in_force, passed_on) = watch::channel(policies.borrow().clone());
    let (context, (claims, claimed)) = (Arc::new(context), watch::channel(Claims::new()));
    context.metrics.policy_is_pending.set(1);
    tokio::spawn(roster::enrol(context.clone(), claimed));
    tokio::spawn(Controllers { context, claims, running: BTreeMap::new() }.run(policies, in_force));
    passed_on
}

struct Controllers {
    context: Arc<Context>,
    claims: watch::Sender<Claims>,
    running: BTreeMap<String, Running>,
}

struct Running {
    target: Target,
    progress: watch::Receiver<Progress>,
    task: AbortHandle,
}

impl Controllers {
    async fn run(
        mut self,
        mut policies: watch::Receiver<Arc<Policy>>,
        in_force: watch::Sender<Arc<Policy>>,
    ) {
        let mut old = Targets::new();
        loop {
            let policy = policies.borrow_and_update().clone();
            let new = Target::all_in(&policy);
            self.context.metrics.policy_is_pending.set(1);
            let is_replacing = self.follow(&old, &new);
            tokio::select! {
                biased;
                () = self.wait_for_copies(&old, &new, is_replacing) => {}
                Ok(()) = policies.changed() => continue,
            }
            in_force.send_replace(policy);
            self.context.metrics.policy_is_pending.set(0);
            self.follow(&new, &new);
            old = new;
            if policies.changed().await.is_err() {
                return;
            }
        }
    }

    /// Runs a controller for each new target, and for each old one that pods are still given.
    /// True if there is such an old one.
    fn follow(&mut self, old: &Targets, new: &Targets) -> bool {
        let claims = old.values().chain(new.values());
        self.claims
            .send_replace(claims.filter_map(|it| Some((it.secret.clone(), it.reach()?))).collect());
        let mut leaving = old.clone();
        leaving.retain(|secret, it| {
            it.reach().is_some() && new.get(secret).and_then(Target::reach).is_none()
        });
        let is_replacing = !leaving.is_empty();
        let mut wanted = new.clone();
        wanted.append(&mut leaving);
        // The chart retires a rule in the policy itself, since that decides credhook's rights.
        if !self.context.installation.owned_secrets {
            for (secret, running) in &self.running {
                wanted.entry(secret.clone()).or_insert_with(|| running.target.retired());
            }
        }
        let outdated =
            self.running.extract_if(.., |secret, it| wanted.get(secret) != Some(&it.target));
        outdated.for_each(|(_, running)| running.task.abort());
        for (secret, target) in wanted {
            self.running.entry(secret).or_insert_with(|| {
                let (report, progress) = watch::channel(Progress::Working);
                let task =
                    tokio::spawn(Controller::new(&self.context, target.clone(), report).run());
                Running { target, progress, task: task.abort_handle() }
            });
        }
        is_replacing
    }

    /// A Secret that cannot be had holds the change up only if it may be taking another's place.
    /// Otherwise no pod is worse off for naming it.
    async fn wait_for_copies(&mut self, old: &Targets, new: &Targets, is_replacing: bool) {
        for (secret, Running { progress, .. }) in &mut self.running {
            let reach = |targets: &Targets| targets.get(secret).and_then(Target::reach);
            if reach(new).is_none() || reach(new) == reach(old) {
                continue;
            }
            let settled = progress.wait_for(|it| *it != Progress::Working).await.map(|it| *it);
            if is_replacing && matches!(settled, Ok(Progress::Blocked)) {
                tracing::warn!(
                    secret,
                    "keeping the old policy until the new pull secret is synced"
                );
                let _ = progress.wait_for(|it| *it == Progress::Done).await;
            }
        }
    }
}
