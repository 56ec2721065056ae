//! Keeps one pull secret in step across the namespaces.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::pace::Pace;
use super::plan::{Change, Obstacle, Plan};
use super::target::{Role, Target};
use super::view::View;
use super::writer::Writer;
use super::{Context, Progresses};
use crate::events;

/// Namespaces that are being changed at a time. A slow one holds only its own place.
const MOST_IN_FLIGHT: usize = 32;
const LONGEST_REST: Duration = Duration::from_secs(5);

/// How far the work on one Secret has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    /// Some selected namespace has not been tried yet.
    Starting,
    Running,
    /// It is retired, and some namespace goes on with it for want of its successor.
    StandingIn,
    /// It is retired, and has no copy left.
    Closed,
}

pub(super) struct Controller {
    writer: Arc<Writer>,
    view: View,
    pace: Pace,
    progress: Progresses,
    /// These go first, so that a new namespace need not wait for a sweep of thousands.
    changed: BTreeSet<String>,
    sweep: Vec<String>,
    flights: JoinSet<(String, Change, Result<bool>)>,
    /// The namespaces in `flights`, and whether each has come up again meanwhile.
    in_flight: HashMap<String, bool>,
    /// The namespaces that wait for a copy, and whether something stands in its way.
    lacking: HashMap<String, bool>,
    /// The namespaces whose pods are given this Secret for want of its successor.
    standing_in: HashSet<String>,
    /// What has been logged, by the namespace at fault.
    reported: HashMap<String, Obstacle>,
}

impl Controller {
    pub(super) fn new(context: &Arc<Context>, target: &Target, progress: Progresses) -> Self {
        let first = if target.has(Role::Syncs) { Progress::Starting } else { Progress::Running };
        progress.send_modify(|all| all.extend([(target.secret.clone(), first)]));
        Self {
            view: View::start(context, target),
            writer: Arc::new(Writer::new(context.clone(), target.clone())),
            pace: Pace::default(),
            progress,
            changed: BTreeSet::new(),
            sweep: Vec::new(),
            flights: JoinSet::new(),
            in_flight: HashMap::new(),
            lacking: HashMap::new(),
            standing_in: HashSet::new(),
            reported: HashMap::new(),
        }
    }

    /// Ends only when a retired Secret is gone for good.
    pub(super) async fn run(mut self) {
        loop {
            let has_room = self.flights.len() < MOST_IN_FLIGHT;
            if has_room && let Some(namespace) = self.next_namespace() {
                self.decide(namespace);
                // Reviews are answered on this thread too.
                tokio::task::yield_now().await;
                continue;
            }
            if has_room && self.view.is_filled() {
                if self.close_if_retired().await {
                    return self.publish(Progress::Closed);
                }
                if self.lacking.values().all(|is_blocked| *is_blocked) {
                    let is_idle = self.standing_in.is_empty();
                    self.publish(if is_idle { Progress::Running } else { Progress::StandingIn });
                }
            }
            self.rest(has_room).await;
        }
    }

    fn next_namespace(&mut self) -> Option<String> {
        let stale = self.view.take_stale();
        if stale.all {
            self.sweep = self.view.namespaces();
            self.sweep.extend(self.lacking.keys().chain(&self.standing_in).cloned());
        }
        for namespace in stale.named {
            self.reported.remove(&namespace);
            self.changed.insert(namespace);
        }
        let due = || self.pace.take_due(Instant::now());
        self.changed.pop_first().or_else(due).or_else(|| self.sweep.pop())
    }

    async fn rest(&mut self, has_room: bool) {
        let now = Instant::now();
        self.pace.forget_old(now);
        let reminder = self.pace.next_reminder().filter(|_| has_room);
        tokio::select! {
            Some(Ok((namespace, change, result))) = self.flights.join_next() => {
                self.land(namespace, &change, result);
            }
            () = self.view.changed() => {}
            () = sleep_until(reminder.unwrap_or(now + LONGEST_REST)) => {}
        }
    }

    fn publish(&self, progress: Progress) {
        let secret = self.writer.target.secret.clone();
        self.progress.send_if_modified(|all| all.insert(secret, progress) != Some(progress));
    }

    async fn close_if_retired(&self) -> bool {
        let Writer { context, target, .. } = &*self.writer;
        if !target.is_retired() || self.view.has_copies_of(&context.installation.name) {
            return false;
        }
        let is_closed = self.writer.close().await.inspect_err(|error| self.fail(None, error));
        if matches!(is_closed, Ok(true)) {
            tracing::info!(secret = target.secret, "retired pull secret has no copies left");
        }
        is_closed.unwrap_or_default()
    }

    fn decide(&mut self, namespace: String) {
        if let Some(is_wanted_again) = self.in_flight.get_mut(&namespace) {
            *is_wanted_again = true;
            return;
        }
        let writer = self.writer.clone();
        let Plan { change, obstacle, lacks_copy, stands_in } =
            self.view.plan(&writer.target, &writer.context.installation.name, &namespace);
        let was_blocked = self.lacking.remove(&namespace) == Some(true);
        if lacks_copy {
            let is_blocked = obstacle.map_or(was_blocked, |found| found != Obstacle::AwaitingToken);
            self.lacking.insert(namespace.clone(), is_blocked);
        }
        if !stands_in {
            self.standing_in.remove(&namespace);
        } else if self.standing_in.insert(namespace.clone()) {
            // Its pods have been given the name until now, so a release starts its wait anew.
            self.pace.forget(&namespace);
        }
        if let Some(obstacle) = obstacle {
            self.report(&namespace, obstacle);
        }
        let is_due = |change: &Change| self.pace.permits(&namespace, change, Instant::now());
        if let Some(change) = change.filter(is_due) {
            self.in_flight.insert(namespace.clone(), false);
            self.flights.spawn(async move {
                let result = writer.make(&namespace, &change).await;
                (namespace, change, result)
            });
        }
    }

    fn land(&mut self, namespace: String, change: &Change, result: Result<bool>) {
        let done = match change {
            Change::Write { replaces: None, .. } => "created",
            Change::Write { .. } => "updated",
            Change::Delete { .. } | Change::Release { .. } | Change::Verify { .. } => "deleted",
        };
        let secret = &self.writer.target.secret;
        match &result {
            Ok(true) => tracing::info!(secret, namespace, "pull secret {done}"),
            Ok(false) => {}
            Err(error) => {
                self.lacking.entry(namespace.clone()).and_modify(|is_blocked| *is_blocked = true);
                self.fail(Some(&namespace), error);
            }
        }
        // Pods wait on a missing pull secret, so putting one back is never slowed.
        if result.is_ok() && matches!(change, Change::Write { replaces: None, .. }) {
            self.pace.forget(&namespace);
        }
        if self.in_flight.remove(&namespace) == Some(true) {
            self.changed.insert(namespace);
        }
    }

    fn report(&mut self, namespace: &str, obstacle: Obstacle) {
        let Writer { context, target, .. } = &*self.writer;
        let secret = &target.secret;
        let at_fault = target.origin().filter(|_| obstacle != Obstacle::Taken).unwrap_or(namespace);
        let source = format!("{at_fault}/{}", target.key().unwrap_or(secret));
        let cause = match obstacle {
            // The renewal speaks for itself.
            Obstacle::AwaitingToken | Obstacle::NoToken => return,
            Obstacle::Taken => "someone else's Secret has its name".into(),
            Obstacle::NoSource => format!("the Secret {source} does not exist"),
            Obstacle::Unusable(cause) => format!("the Secret {source} cannot be used: {cause}"),
        };
        self.raise(namespace, &cause);
        if self.reported.insert(at_fault.into(), obstacle) == Some(obstacle) {
            return;
        }
        let cause = match obstacle {
            Obstacle::Unusable(cause) => cause,
            Obstacle::NoSource if target.key().is_none() => "it does not exist",
            // Neither is a failure: a namespace may well have no key, or a pull secret of its own.
            Obstacle::NoSource => {
                return tracing::warn!(secret, source, "a selected namespace has no key");
            }
            _ => {
                return tracing::info!(
                    secret,
                    namespace,
                    "leaving alone a Secret that credhook did not create"
                );
            }
        };
        context.metrics.secret_sync_failures.inc();
        tracing::error!(secret, source, cause, "cannot use the source of a pull secret");
    }

    fn fail(&self, namespace: Option<&str>, error: &anyhow::Error) {
        self.writer.context.metrics.secret_sync_failures.inc();
        let (secret, error) = (&self.writer.target.secret, format!("{error:#}"));
        tracing::error!(secret, namespace, error, "cannot sync a pull secret; trying again");
        if let Some(namespace) = namespace {
            self.raise(namespace, &error);
        }
    }

    fn raise(&self, namespace: &str, cause: &str) {
        let Writer { context, target: Target { secret, .. }, .. } = &*self.writer;
        let message = format!("the pull secret {secret} is not synced: {cause:.600}");
        let about = events::object("v1", "Secret", namespace, secret);
        context.events.warn(about, "SecretNotSynced", message);
    }
}
