//! A cache of one kind of object, which keeps a summary of each and not the object.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Bound;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use credhook_policy::Fact;
use k8s_openapi::NamespaceResourceScope;
use kube::api::ObjectMeta;
use kube::runtime::watcher::Event;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout_at};

use super::Watch;
use super::answers::Answers;
use crate::metrics::Metrics;

/// More than a healthy watch takes to deliver a change.
const WATCH_DELAY: Duration = Duration::from_millis(50);

/// A kind of object that can be cached.
pub(crate) trait Mirrored: 'static {
    /// Whether the cluster may lack the kind, or credhook the right to list it.
    const IS_OPTIONAL: bool = false;
    type Object: Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static;
    type Summary: Clone + Send + Sync + 'static;

    /// The API in one namespace, or across the cluster.
    fn api(client: Client, namespace: Option<&str>) -> Api<Self::Object>;
    fn summarise(object: Self::Object) -> Self::Summary;
    /// The summary of a changed object, which may carry something over from its last.
    fn revise(object: Self::Object, _last: Option<&Self::Summary>) -> Self::Summary {
        Self::summarise(object)
    }
}

/// [`Mirrored::api`] for a kind that lives in namespaces.
pub(crate) fn namespaced_api<K>(client: Client, namespace: Option<&str>) -> Api<K>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
{
    match namespace {
        Some(namespace) => Api::namespaced(client, namespace),
        None => Api::all(client),
    }
}

/// Summaries by `NAMESPACE/NAME`.
type Entries<R> = BTreeMap<Box<str>, <R as Mirrored>::Summary>;

/// The watch stops when the last clone is dropped.
pub(crate) struct Mirror<R: Mirrored>(Arc<Shared<R>>);

struct Shared<R: Mirrored> {
    what: String,
    client: Client,
    metrics: Arc<Metrics>,
    /// `None` until the first list is complete.
    entries: Arc<RwLock<Option<Entries<R>>>>,
    answers: Answers<R::Summary>,
    watch: AbortHandle,
}

impl<R: Mirrored> Mirror<R> {
    /// Watches every object of the kind or those with one name, in one namespace or all. It tells
    /// `changed` of each object, or `None` for a new list.
    pub(crate) fn start(
        client: &Client,
        namespace: Option<&str>,
        name: Option<&str>,
        metrics: &Arc<Metrics>,
        changed: impl Fn(Option<&ObjectMeta>) + Send + 'static,
    ) -> Self {
        let mut watch = Watch::new(R::api(client.clone(), namespace), name, metrics);
        watch.is_optional = R::IS_OPTIONAL;
        let (what, entries) = (watch.what.clone(), Arc::new(RwLock::new(None)));
        let watch = tokio::spawn({
            let (entries, mut listing) = (entries.clone(), Entries::<R>::new());
            let handle = move |event: Event<R::Object>| {
                let mut entries = entries.write().unwrap_or_else(PoisonError::into_inner);
                match &event {
                    Event::Apply(object) | Event::Delete(object) => changed(Some(object.meta())),
                    Event::InitDone => changed(None),
                    Event::Init | Event::InitApply(_) => {}
                }
                apply::<R>(event, &mut entries, &mut listing);
            };
            watch.follow(handle)
        });
        let (client, metrics, watch) = (client.clone(), metrics.clone(), watch.abort_handle());
        let answers = Answers::default();
        Self(Arc::new(Shared { what, client, metrics, entries, answers, watch }))
    }

    /// `namespace` is empty for a kind that has none.
    pub(crate) fn cached(&self, namespace: &str, name: &str) -> Option<R::Summary> {
        self.entries().as_ref()?.get(&key(namespace, name)).cloned()
    }

    /// The cached objects of one namespace.
    pub(super) fn cached_in(&self, namespace: &str) -> Vec<R::Summary> {
        let entries = self.entries();
        let Some(entries) = entries.as_ref().filter(|all| !all.is_empty()) else {
            return Vec::new();
        };
        let prefix = key(namespace, "");
        let onward = entries.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        let within = onward.take_while(|(key, _)| key.starts_with(&*prefix));
        within.map(|(_, summary)| summary.clone()).collect()
    }

    /// Whether some cached object passes the test.
    pub(crate) fn any(&self, test: impl Fn(&R::Summary) -> bool) -> bool {
        self.entries().iter().flat_map(BTreeMap::values).any(test)
    }

    /// The names of the cached objects.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = self.entries();
        let keys = entries.iter().flat_map(BTreeMap::keys);
        keys.filter_map(|key| Some(key.split_once('/')?.1.to_owned())).collect()
    }

    /// Asks the API server, whatever is cached.
    pub(super) async fn get(&self, namespace: &str, name: &str, by: Instant) -> Fact<R::Summary> {
        let Shared { what, client, metrics, .. } = &*self.0;
        metrics.cache_misses.inc();
        let api = R::api(client.clone(), Some(namespace));
        let error = match timeout_at(by, api.get_opt(name)).await {
            Ok(Ok(found)) => return found.map(R::summarise).map_or(Fact::Absent, Fact::Known),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "timed out".into(),
        };
        tracing::warn!(what, namespace, name, error, "cannot ask the API server");
        Fact::Unavailable
    }

    /// What it caches, if that has not been listed yet.
    pub(crate) fn unfilled(&self) -> Option<String> {
        self.entries().is_none().then(|| self.0.what.clone())
    }

    fn entries(&self) -> RwLockReadGuard<'_, Option<Entries<R>>> {
        self.0.entries.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Mirrored<Summary: PartialEq>> Mirror<R> {
    /// Asks the API server for an object that is not cached, and may be newer than the watch knows.
    pub(super) async fn fetch(&self, namespace: &str, name: &str, by: Instant) -> Fact<R::Summary> {
        let fetch = async {
            // The watch may have caught up while this waited its turn.
            match self.cached(namespace, name) {
                Some(summary) => Fact::Known(summary),
                None => self.get(namespace, name, by).await,
            }
        };
        self.ask(namespace, name, by, fetch).await.unwrap_or_else(|| self.recall(namespace, name))
    }

    /// An object with every change that was made before now. In a burst it waits for the watch.
    pub(super) async fn latest(
        &self,
        namespace: &str,
        name: &str,
        by: Instant,
    ) -> Fact<R::Summary> {
        match self.ask(namespace, name, by, self.get(namespace, name, by)).await {
            Some(Fact::Unavailable) => {
                self.cached(namespace, name).map_or(Fact::Unavailable, Fact::Known)
            }
            Some(fact) => fact,
            None => {
                sleep(WATCH_DELAY).await;
                self.recall(namespace, name)
            }
        }
    }

    async fn ask(
        &self,
        namespace: &str,
        name: &str,
        by: Instant,
        fetch: impl Future<Output = Fact<R::Summary>>,
    ) -> Option<Fact<R::Summary>> {
        let answer =
            self.0.answers.ask(key(namespace, name), || self.recall(namespace, name), fetch);
        timeout_at(by, answer).await.unwrap_or(Some(Fact::Unavailable))
    }

    fn recall(&self, namespace: &str, name: &str) -> Fact<R::Summary> {
        self.cached(namespace, name).map_or(Fact::Absent, Fact::Known)
    }
}

/// A new list is gathered aside, so that the old entries serve until it is complete.
fn apply<R: Mirrored>(
    event: Event<R::Object>,
    entries: &mut Option<Entries<R>>,
    listing: &mut Entries<R>,
) {
    match (event, entries) {
        (Event::Init, _) => listing.clear(),
        (Event::InitApply(object), _) => {
            listing.insert(key_of(&object), R::summarise(object));
        }
        (Event::InitDone, entries) => *entries = Some(std::mem::take(listing)),
        (Event::Apply(object), Some(entries)) => {
            let key = key_of(&object);
            let summary = R::revise(object, entries.get(&key));
            entries.insert(key, summary);
        }
        (Event::Delete(object), Some(entries)) => {
            entries.remove(&key_of(&object));
        }
        (Event::Apply(_) | Event::Delete(_), None) => {}
    }
}

fn key(namespace: &str, name: &str) -> Box<str> {
    [namespace, "/", name].concat().into()
}

fn key_of(object: &impl Resource) -> Box<str> {
    let meta = object.meta();
    key(meta.namespace.as_deref().unwrap_or_default(), meta.name.as_deref().unwrap_or_default())
}

impl<R: Mirrored> Clone for Mirror<R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<R: Mirrored> Drop for Shared<R> {
    fn drop(&mut self) {
        self.watch.abort();
    }
}
