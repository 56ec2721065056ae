//! The caches that one synced Secret needs, and which namespaces have changed in them.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use credhook_policy::{Labels, Source};
use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::api::{ObjectMeta, PartialObjectMeta};
use kube::{Api, Client};
use tokio::sync::Notify;

use super::content::{Held, Key};
use super::plan::{Plan, Situation, Target};
use crate::cluster::{Mirror, Mirrored, namespaced_api};
use crate::metrics::Metrics;

struct LiveNamespaces;

impl Mirrored for LiveNamespaces {
    const PLURAL: &'static str = "namespaces";
    type Object = PartialObjectMeta<Namespace>;
    /// `None` for one that is being deleted, where nothing can be created and all will go.
    type Summary = Option<Labels>;

    fn api(client: Client, _: Option<&str>) -> Api<Self::Object> {
        Api::all(client)
    }

    fn summarise(namespace: Self::Object) -> Option<Labels> {
        let ObjectMeta { labels, deletion_timestamp, .. } = namespace.metadata;
        deletion_timestamp.is_none().then(|| labels.into_iter().flatten().collect())
    }
}

struct SecretsAs<T>(PhantomData<T>);

impl<T: From<Secret> + Send + Sync + 'static> Mirrored for SecretsAs<T> {
    const PLURAL: &'static str = "secrets";
    type Object = Secret;
    type Summary = Arc<T>;

    fn api(client: Client, namespace: Option<&str>) -> Api<Secret> {
        namespaced_api(client, namespace)
    }

    fn summarise(secret: Secret) -> Arc<T> {
        Arc::new(secret.into())
    }
}

/// The namespaces to look at.
#[derive(Default)]
pub(super) struct Stale {
    pub(super) all: bool,
    pub(super) named: BTreeSet<String>,
}

pub(super) struct View {
    namespaces: Mirror<LiveNamespaces>,
    pull_secrets: Mirror<SecretsAs<Held>>,
    keys: Option<(String, Mirror<SecretsAs<Key>>)>,
    stale: Arc<Mutex<Stale>>,
    changed: Arc<Notify>,
}

impl View {
    pub(super) fn start(client: &Client, target: &Target, metrics: &Arc<Metrics>) -> Self {
        let (stale, changed) = (Arc::new(Mutex::new(Stale::default())), Arc::new(Notify::new()));
        let mark = |origin: Option<&str>| {
            let (stale, changed, origin) =
                (stale.clone(), changed.clone(), origin.map(String::from));
            move |object: Option<&ObjectMeta>| {
                let namespace =
                    object.and_then(|meta| meta.namespace.clone().or(meta.name.clone()));
                let mut stale = stale.lock().unwrap_or_else(PoisonError::into_inner);
                stale.all |= namespace.is_none() || namespace == origin;
                stale.named.extend(namespace);
                changed.notify_one();
            }
        };
        let keys = match &target.source {
            Source::GcpKey(name) => {
                Some((name.clone(), Mirror::observed(client, Some(name), metrics, mark(None))))
            }
            Source::CopyFrom(_) => None,
        };
        let namespaces = Mirror::observed(client, None, metrics, mark(None));
        let pull_secrets =
            Mirror::observed(client, Some(&target.secret), metrics, mark(target.origin()));
        Self { namespaces, pull_secrets, keys, stale, changed }
    }

    pub(super) async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Nothing until every cache is filled, since before that any source would seem deleted.
    pub(super) fn take_stale(&self) -> Stale {
        let unfilled = self.namespaces.unfilled().or_else(|| self.pull_secrets.unfilled());
        if unfilled.or_else(|| self.keys.as_ref()?.1.unfilled()).is_some() {
            return Stale::default();
        }
        std::mem::take(&mut self.stale.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn namespaces(&self) -> Vec<String> {
        self.namespaces.names()
    }

    pub(super) fn plan(&self, target: &Target, installation: &str, namespace: &str) -> Plan {
        let Some(labels) = self.namespaces.cached("", namespace).flatten() else {
            return Plan::default();
        };
        let held_in = |namespace| self.pull_secrets.cached(namespace, &target.secret);
        let key = self.keys.as_ref().and_then(|(name, keys)| keys.cached(namespace, name));
        target.plan(&Situation {
            installation,
            namespace,
            labels: &labels,
            existing: held_in(namespace).as_deref(),
            original: target.origin().and_then(held_in).as_deref(),
            key: key.as_deref(),
        })
    }
}
