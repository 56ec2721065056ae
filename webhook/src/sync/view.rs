//! The caches that one synced Secret needs, and which namespaces have changed in them.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};

use credhook_policy::Labels;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ObjectMeta, PartialObjectMeta};
use kube::{Api, Client};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::Context;
use super::content::{Held, Key, Original};
use super::plan::{Found, Plan, Situation};
use super::target::Target;
use super::token::{Renewal, Supplied};
use crate::cluster::{Mirror, Mirrored, SecretsAs};

struct LiveNamespaces;

impl Mirrored for LiveNamespaces {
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

/// The namespaces to look at.
#[derive(Default)]
pub(super) struct Stale {
    pub(super) all: bool,
    pub(super) named: BTreeSet<String>,
}

#[derive(Default)]
struct Marks {
    stale: Mutex<Stale>,
    changed: Notify,
}

impl Marks {
    /// Notes a change to an object, or with `None` to something that bears on every namespace.
    fn note(&self, object: Option<&ObjectMeta>, is_shared: bool) {
        let namespace = object.and_then(|meta| meta.namespace.clone().or(meta.name.clone()));
        let mut stale = self.stale.lock().unwrap_or_else(PoisonError::into_inner);
        stale.all |= is_shared || namespace.is_none();
        stale.named.extend(namespace);
        self.changed.notify_one();
    }
}

/// The Secrets that bear on one target.
struct Secrets {
    pull_secrets: Mirror<SecretsAs<Held>>,
    original: Option<Mirror<SecretsAs<Original>>>,
    keys: Option<Mirror<SecretsAs<Key>>>,
}

impl Secrets {
    fn is_filled(&self) -> bool {
        let unfilled = self.pull_secrets.unfilled().or_else(|| self.original.as_ref()?.unfilled());
        unfilled.or_else(|| self.keys.as_ref()?.unfilled()).is_none()
    }

    fn find(&self, target: &Target, namespace: &str) -> Found {
        let original = || self.original.as_ref()?.cached(target.origin()?, &target.secret);
        let key = || self.keys.as_ref()?.cached(namespace, target.key()?);
        let existing = self.pull_secrets.cached(namespace, &target.secret);
        Found { existing, original: original(), key: key() }
    }
}

pub(super) struct View {
    namespaces: Mirror<LiveNamespaces>,
    own: Secrets,
    successors: Vec<Secrets>,
    token: watch::Receiver<Supplied>,
    /// Ends the renewal when dropped.
    _renewal: JoinSet<Infallible>,
    marks: Arc<Marks>,
}

impl View {
    pub(super) fn start(context: &Arc<Context>, target: &Target) -> Self {
        let (Context { client, metrics, .. }, marks) = (&**context, Arc::new(Marks::default()));
        let mark = |is_shared| {
            let marks = marks.clone();
            move |object: Option<&ObjectMeta>| marks.note(object, is_shared)
        };
        let ((supplied, token), mut renewal) = (watch::channel(Supplied::NotYet), JoinSet::new());
        if let Some(account) = target.account().map(String::from) {
            let (context, secret, mark) = (context.clone(), target.secret.clone(), mark(true));
            let changed = move || mark(None);
            renewal.spawn(Renewal { context, secret, account, supplied, changed }.run());
        }
        let secrets = |target: &Target| {
            let name = Some(target.secret.as_str());
            let original = |from| Mirror::start(client, Some(from), name, metrics, mark(true));
            let keys = |key| Mirror::start(client, None, Some(key), metrics, mark(false));
            Secrets {
                pull_secrets: Mirror::start(client, None, name, metrics, mark(false)),
                original: target.origin().map(original),
                keys: target.key().map(keys),
            }
        };
        Self {
            namespaces: Mirror::start(client, None, None, metrics, mark(false)),
            own: secrets(target),
            successors: target.successors.iter().map(secrets).collect(),
            token,
            _renewal: renewal,
            marks,
        }
    }

    pub(super) async fn changed(&self) {
        self.marks.changed.notified().await;
    }

    pub(super) fn is_filled(&self) -> bool {
        let mut secrets = self.successors.iter().chain([&self.own]);
        self.namespaces.unfilled().is_none() && secrets.all(Secrets::is_filled)
    }

    /// Nothing until every cache is filled, since before that any source would seem deleted.
    pub(super) fn take_stale(&self) -> Stale {
        if !self.is_filled() {
            return Stale::default();
        }
        std::mem::take(&mut self.marks.stale.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn namespaces(&self) -> Vec<String> {
        self.namespaces.names()
    }

    pub(super) fn has_copies_of(&self, installation: &str) -> bool {
        let secrets = &self.own.pull_secrets;
        secrets.any(|held| matches!(&**held, Held::Copy(copy) if copy.creator == installation))
    }

    pub(super) fn plan(&self, target: &Target, installation: &str, namespace: &str) -> Plan {
        let Some(labels) = self.namespaces.cached("", namespace).flatten() else {
            return Plan::default();
        };
        let successors = self.successors.iter().zip(&target.successors);
        target.plan(&Situation {
            installation,
            namespace,
            labels: &labels,
            found: self.own.find(target, namespace),
            successors: successors.map(|(secrets, next)| secrets.find(next, namespace)).collect(),
            token: &self.token.borrow(),
        })
    }
}
