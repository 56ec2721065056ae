//! A cache of one kind of object, which keeps a summary of each and not the object.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Bound;
use std::sync::{Arc, PoisonError, RwLock};

use credhook_policy::Fact;
use k8s_openapi::NamespaceResourceScope;
use kube::api::ObjectMeta;
use kube::runtime::watcher::Event;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout_at};

use super::Watch;
use super::absence::Absences;
use crate::metrics::Metrics;

/// A kind of object that can be cached.
pub(crate) trait Mirrored: 'static {
    /// Whether the cluster may lack the kind, or credhook the right to list it.
    const IS_OPTIONAL: bool = false;
    type Object: Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static;
    type Summary: Clone + Send + Sync + 'static;

    /// The API in one namespace, or across the cluster.
    fn api(client: Client, namespace: Option<&str>) -> Api<Self::Object>;
    fn summarise(object: Self::Object) -> Self::Summary;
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
    absences: Absences,
    watch: AbortHandle,
}

impl<R: Mirrored> Mirror<R> {
    /// Watches every object of the kind, or those with one name.
    pub(super) fn start(client: &Client, name: Option<&str>, metrics: &Arc<Metrics>) -> Self {
        Self::observed(client, None, name, metrics, |_| ())
    }

    /// Like [`start`](Self::start), in one namespace or all. It tells `changed` of each object, or
    /// `None` for a new list.
    pub(crate) fn observed(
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
        Self(Arc::new(Shared {
            what,
            client,
            metrics,
            entries,
            absences: Absences::default(),
            watch,
        }))
    }

    /// `namespace` is empty for a kind that has none.
    pub(crate) fn cached(&self, namespace: &str, name: &str) -> Option<R::Summary> {
        let entries = self.0.entries.read().unwrap_or_else(PoisonError::into_inner);
        entries.as_ref()?.get(&key(namespace, name)).cloned()
    }

    /// The cached objects of one namespace.
    pub(super) fn cached_in(&self, namespace: &str) -> Vec<R::Summary> {
        let entries = self.0.entries.read().unwrap_or_else(PoisonError::into_inner);
        let Some(entries) = entries.as_ref().filter(|all| !all.is_empty()) else {
            return Vec::new();
        };
        let prefix = key(namespace, "");
        let onward = entries.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        onward.take_while(|(key, _)| key.starts_with(&*prefix)).map(|(_, it)| it.clone()).collect()
    }

    /// Whether some cached object passes the test.
    pub(crate) fn any(&self, test: impl Fn(&R::Summary) -> bool) -> bool {
        let entries = self.0.entries.read().unwrap_or_else(PoisonError::into_inner);
        entries.iter().flat_map(BTreeMap::values).any(test)
    }

    /// The names of the cached objects.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = self.0.entries.read().unwrap_or_else(PoisonError::into_inner);
        let keys = entries.iter().flat_map(BTreeMap::keys);
        keys.filter_map(|key| Some(key.split_once('/')?.1.to_owned())).collect()
    }

    /// Asks the API server, for an object that may be newer than the watch knows.
    pub(super) async fn fetch(&self, namespace: &str, name: &str, by: Instant) -> Fact<R::Summary> {
        let Shared { what, client, metrics, absences, .. } = &*self.0;
        let fail = |error: String| {
            tracing::warn!(what, namespace, name, error, "cannot ask the API server");
            Fact::Unavailable
        };
        let fetch = async {
            // The watch may have caught up while this waited its turn.
            if let Some(summary) = self.cached(namespace, name) {
                return Fact::Known(summary);
            }
            metrics.cache_misses.inc();
            match R::api(client.clone(), Some(namespace)).get_opt(name).await {
                Ok(found) => found.map(R::summarise).map_or(Fact::Absent, Fact::Known),
                Err(error) => fail(error.to_string()),
            }
        };
        let answer = timeout_at(by, absences.ask(key(namespace, name), fetch)).await;
        answer.unwrap_or_else(|_| fail("timed out".into()))
    }

    /// What it caches, if that has not been listed yet.
    pub(crate) fn unfilled(&self) -> Option<String> {
        let entries = self.0.entries.read().unwrap_or_else(PoisonError::into_inner);
        entries.is_none().then(|| self.0.what.clone())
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
            entries.insert(key_of(&object), R::summarise(object));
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
