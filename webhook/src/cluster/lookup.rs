//! Answers a decision's questions from the caches and, on a miss, from the API server.
//!
//! A decision is a pure function and cannot wait. So a miss is noted, fetched, and the decision is
//! made again. With warm caches it is made once.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use credhook_policy::{
    Cluster, Decision, Fact, Labels, Pod, PodDefault, Pruning, SecretShape, ServiceAccount,
};
use tokio::time::Instant;

use super::caches::Caches;
use super::mirror::{Mirror, Mirrored};
use super::resources::{Namespaces, Secrets, ServiceAccounts};
use super::{Active, PROFILE_CRD};

/// For all of one review's lookups. An answer with a warning beats the caller's timeout.
const PATIENCE: Duration = Duration::from_secs(2);

impl Active {
    pub(crate) async fn admit_pod(&self, pod: &Pod<'_>, namespace: &str) -> Decision {
        let mut fetched = Fetched::default();
        let mut deadline = None;
        loop {
            let (decision, miss) = {
                let (caches, miss) = (&self.caches, OnceCell::new());
                let lookup = Lookup { caches, namespace, fetched: &fetched, miss };
                (self.policy.admit_pod(pod, &lookup), lookup.miss.into_inner())
            };
            let Some(miss) = miss else { return decision };
            let by = *deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
            // Boxed, so that the usual review does not carry the space for a request of its own.
            Box::pin(fetched.add(miss, namespace, by)).await;
        }
    }

    /// What the Profile CRD does to a write in this version. The last word on a write is not left
    /// to a watch, which may be behind the API server.
    pub(crate) async fn profile_pruning(
        &self,
        version: &str,
        is_update: bool,
        is_last_word: bool,
    ) -> Pruning {
        let Some(crds) = &self.caches.profile_crd else { return Pruning::NONE };
        let cached = crds.cached("", PROFILE_CRD);
        let latest = match &cached {
            Some(crd) if !is_last_word => Fact::Known(crd.clone()),
            _ => crds.get("", PROFILE_CRD, Instant::now() + PATIENCE).await,
        };
        match (latest, cached) {
            (Fact::Known(crd), Some(cached)) if is_update => crd.pruning_since(&cached, version),
            (Fact::Known(crd), _) | (Fact::Unavailable, Some(crd)) => crd.pruning(version),
            (Fact::Unavailable, None) => Pruning::Unavailable,
            (Fact::Absent | Fact::Unchecked, _) => Pruning::NONE,
        }
    }
}

enum Miss<'a> {
    Namespace(&'a Mirror<Namespaces>),
    ServiceAccount(&'a Mirror<ServiceAccounts>, String),
    LatestServiceAccount(&'a Mirror<ServiceAccounts>, String),
    Secret(&'a Mirror<Secrets>, String),
}

/// The API server's answers for one pod, which has one namespace and one ServiceAccount.
#[derive(Default)]
struct Fetched {
    namespace: Option<Fact<Labels>>,
    service_account: Option<Fact<ServiceAccount>>,
    latest_service_account: Option<Fact<ServiceAccount>>,
    secrets: Vec<(String, Fact<Arc<SecretShape>>)>,
}

impl Fetched {
    async fn add(&mut self, miss: Miss<'_>, namespace: &str, by: Instant) {
        match miss {
            Miss::Namespace(mirror) => self.namespace = Some(mirror.fetch("", namespace, by).await),
            Miss::ServiceAccount(mirror, name) => {
                self.service_account = Some(mirror.fetch(namespace, &name, by).await);
            }
            Miss::LatestServiceAccount(mirror, name) => {
                self.latest_service_account = Some(mirror.latest(namespace, &name, by).await);
            }
            Miss::Secret(mirror, name) => {
                let secret = mirror.fetch(namespace, &name, by).await;
                self.secrets.push((name, secret));
            }
        }
    }
}

struct Lookup<'a, 'f> {
    caches: &'a Caches,
    namespace: &'a str,
    fetched: &'f Fetched,
    /// The first miss. What is asked after it may rest on a wrong answer.
    miss: OnceCell<Miss<'a>>,
}

impl<'a> Lookup<'a, '_> {
    fn find<R: Mirrored>(
        &self,
        mirror: Option<&'a Mirror<R>>,
        (namespace, name): (&str, &str),
        fetched: Option<&Fact<R::Summary>>,
        miss: impl FnOnce(&'a Mirror<R>) -> Miss<'a>,
    ) -> Fact<R::Summary> {
        let Some(mirror) = mirror else { return Fact::Unchecked };
        let known = fetched.cloned().or_else(|| mirror.cached(namespace, name).map(Fact::Known));
        known.unwrap_or_else(|| {
            self.miss.get_or_init(|| miss(mirror));
            Fact::Unavailable
        })
    }
}

impl Cluster for Lookup<'_, '_> {
    fn namespace_labels(&self) -> Fact<Labels> {
        let (mirror, fetched) = (self.caches.namespaces.as_ref(), self.fetched.namespace.as_ref());
        self.find(mirror, ("", self.namespace), fetched, Miss::Namespace)
    }

    fn service_account(&self, name: &str) -> Fact<ServiceAccount> {
        let mirror = self.caches.service_accounts.as_ref();
        let miss = |mirror| Miss::ServiceAccount(mirror, name.to_owned());
        self.find(mirror, (self.namespace, name), self.fetched.service_account.as_ref(), miss)
    }

    fn latest_service_account(&self, name: &str) -> Fact<ServiceAccount> {
        let Some(mirror) = &self.caches.service_accounts else { return Fact::Unchecked };
        self.fetched.latest_service_account.clone().unwrap_or_else(|| {
            self.miss.get_or_init(|| Miss::LatestServiceAccount(mirror, name.to_owned()));
            Fact::Unavailable
        })
    }

    fn secret(&self, name: &str) -> Fact<Arc<SecretShape>> {
        let fetched = self.fetched.secrets.iter().find(|(fetched, _)| fetched == name);
        let miss = |mirror| Miss::Secret(mirror, name.to_owned());
        let mirror = self.caches.secrets.get(name);
        self.find(mirror, (self.namespace, name), fetched.map(|(_, secret)| secret), miss)
    }

    fn pod_defaults(&self) -> Vec<Arc<PodDefault>> {
        let mirror = self.caches.pod_defaults.as_ref();
        mirror.map(|mirror| mirror.cached_in(self.namespace)).unwrap_or_default()
    }
}
