//! A watch that never gives up, and that notices when it has gone silent.
//!
//! kube's own watcher reconnects without a word, so nothing could tell that a cache is stale.

use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use kube::api::{WatchEvent, WatchParams};
use kube::runtime::watcher::Event;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::requests::Refusal;
use super::{ask, list, status_code};
use crate::metrics::Metrics;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Short, because caches are stale from the API server's return until the next try.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// The server is asked to end each watch after this long, which shows that it is still there.
const WATCH_SECONDS: u32 = 25;
const LONGEST_SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);
/// For a watch to open. A connection from the pool may have died as the last one did.
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Watch<K> {
    /// Names the objects in the log.
    pub(super) what: String,
    /// A kind that may not be installed, or not be granted, lists as empty.
    pub(super) is_optional: bool,
    api: Api<K>,
    fields: Option<String>,
    /// Where to resume; `None` if a list must come first.
    version: Option<String>,
    pause: Duration,
    health: Health,
}

/// One watch's share of the gauge of stale caches.
struct Health {
    metrics: Arc<Metrics>,
    is_stale: bool,
}

impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Watch<K> {
    /// Of every object, or of those with one name.
    pub(crate) fn new(api: Api<K>, name: Option<&str>, metrics: &Arc<Metrics>) -> Self {
        let plural = api.resource_url().rsplit('/').next().unwrap_or_default();
        Self {
            what: name.map_or_else(|| plural.into(), |name| format!("{plural}/{name}")),
            is_optional: false,
            api,
            fields: name.map(|name| format!("metadata.name={name}")),
            version: None,
            pause: FIRST_PAUSE,
            health: Health { metrics: metrics.clone(), is_stale: false },
        }
    }

    /// Passes on every event, for ever. After a long outage they begin again with [`Event::Init`]
    /// and a whole list.
    pub(crate) async fn follow(mut self, mut handle: impl FnMut(Event<K>)) {
        loop {
            if let Err(error) = self.watch_once(&mut handle).await {
                self.fail(&error);
                sleep(self.pause).await;
                self.pause = LONGEST_PAUSE.min(self.pause * 2);
            }
        }
    }

    async fn watch_once(&mut self, handle: &mut impl FnMut(Event<K>)) -> Result<()> {
        let version = match &self.version {
            Some(version) => version.clone(),
            None => self.list_all(handle).await?,
        };
        let mut params = WatchParams::default().timeout(WATCH_SECONDS);
        params.field_selector.clone_from(&self.fields);
        // A server that ends each watch at once must not be asked in a tight loop.
        let least_duration = sleep(FIRST_PAUSE);
        let opened = timeout(OPEN_TIMEOUT, ask(self.api.watch(&params, &version))).await;
        let mut events = pin!(opened.context("the API server did not answer")??);
        self.health.set_stale(false);
        let silent = "the watch has gone silent";
        while let Some(event) =
            timeout(LONGEST_SILENCE, events.try_next()).await.context(silent)??
        {
            let (object, event): (K, fn(K) -> Event<K>) = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, Event::Apply),
                WatchEvent::Deleted(object) => (object, Event::Delete),
                WatchEvent::Bookmark(bookmark) => {
                    self.version = Some(bookmark.metadata.resource_version);
                    continue;
                }
                WatchEvent::Error(status) => return Err(Refusal(status).into()),
            };
            self.version.clone_from(&object.meta().resource_version);
            handle(event(object));
        }
        self.pause = FIRST_PAUSE;
        least_duration.await;
        Ok(())
    }

    async fn list_all(&mut self, handle: &mut impl FnMut(Event<K>)) -> Result<String> {
        handle(Event::Init);
        let each = |object| handle(Event::InitApply(object));
        let listed = list(&self.api, self.fields.as_deref(), each).await;
        let is_empty = |error| self.is_optional && matches!(status_code(error), Some(403 | 404));
        if listed.as_ref().err().is_none_or(is_empty) {
            handle(Event::InitDone);
        }
        Ok(self.version.insert(listed?).clone())
    }

    fn fail(&mut self, error: &anyhow::Error) {
        let code = status_code(error);
        // The kind is gone, or the server no longer has the changes since our version.
        if matches!(code, Some(404 | 410)) {
            self.version = None;
        }
        let is_uninstalled = self.is_optional && code == Some(404);
        self.health.set_stale(!is_uninstalled);
        if !is_uninstalled && code != Some(410) {
            self.health.metrics.watch_failures.inc();
            let (what, error) = (&self.what, format!("{error:#}"));
            tracing::warn!(what, error, "cannot watch the cluster; trying again");
        }
    }
}

impl Health {
    fn set_stale(&mut self, is_stale: bool) {
        self.metrics.stale_caches.inc_by(i64::from(is_stale) - i64::from(self.is_stale));
        self.is_stale = is_stale;
    }
}

impl Drop for Health {
    fn drop(&mut self) {
        self.set_stale(false);
    }
}
