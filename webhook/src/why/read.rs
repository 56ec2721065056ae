//! Finds the pods that cannot pull, and reads what bears on them in a few requests of each kind.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};
use credhook_policy::{Image, Policy, SecretShape, is_subdomain};
use k8s_openapi::api::core::v1::{Event, Node, Pod, Secret, ServiceAccount};
use k8s_openapi::jiff::Timestamp;
use kube::{Api, Client, ResourceExt};

use super::answer::{Answer, Failure};
use super::facts::{Account, Facts, HeldSecret, Key, KnownPolicy, Objects};
use super::stuck::StuckPod;
use super::{fixes, installed, keyring};
use crate::cluster::{
    self, LabelsOf, Mirrored, Namespaces, SecretsAs, UNFINISHED_PODS, ask, list_by, namespaced_api,
};

/// The API server holds a page in memory, and Events are a tenth the size of the rest.
const PAGE: u32 = 2000;
const PAGE_OF_EVENTS: u32 = 10_000;
/// Up to this many objects, or names, are asked for one by one.
const FEW: usize = 8;
/// The same, for someone who may not list them.
const MOST_GETS: usize = 40;

pub(super) struct Reader {
    pub(super) client: Client,
    /// `None` for all.
    pub(super) namespace: Option<String>,
}

impl Reader {
    /// With what to say if there are none.
    pub(super) async fn stuck_pods(&self, name: Option<&str>) -> Result<(Vec<StuckPod>, String)> {
        let namespace = self.namespace.as_deref();
        let api = namespaced_api::<Pod>(self.client.clone(), namespace);
        let place = namespace.map_or("any namespace".into(), |name| format!("namespace {name}"));
        let (mut stuck, mut phase) = (Vec::new(), None);
        let mut add = |pod: Pod| {
            phase = Some(
                pod.status.as_ref().and_then(|status| status.phase.clone()).unwrap_or_default(),
            );
            if name.is_some() || pod.metadata.deletion_timestamp.is_none() {
                stuck.extend(StuckPod::new(pod));
            }
        };
        let read = match (name, namespace) {
            (Some(name), Some(_)) => {
                ask(api.get_opt(name)).await.map(|pod| pod.into_iter().for_each(add))
            }
            _ => {
                let fields =
                    name.map_or(UNFINISHED_PODS.into(), |name| format!("metadata.name={name}"));
                list_by(PAGE, &api, Some(&fields), &mut add).await.map(drop)
            }
        };
        read.context("cannot read the cluster's pods")?;
        let hint = if namespace.is_some() { " -A looks in every namespace." } else { "" };
        let Some(name) = name else {
            return Ok((stuck, format!("No pod in {place} is failing to pull an image.{hint}")));
        };
        ensure!(phase.is_some(), "there is no pod {name} in {place}.{hint}");
        let phase = phase.unwrap_or_default();
        Ok((stuck, format!("Pod {name} is not failing to pull an image. Its phase is {phase}.")))
    }

    /// Also completes the pods from their Events.
    pub(super) async fn facts(&self, pods: &mut [StuckPod], policy: Option<KnownPolicy>) -> Facts {
        let mut facts = Facts { policy, now: Timestamp::now(), ..Facts::default() };
        if pods.is_empty() {
            return facts;
        }
        let mut unseen = Vec::new();
        let mut note = |what: &str, read: Result<()>| {
            unseen.extend(read.err().map(|error| format!("{what}: {error:#}")))
        };
        note("Events", self.events(pods, &mut facts.unsynced).await);
        if facts.policy.is_none() {
            let found = installed::policy(&self.client).await;
            let read = found.map(|found| facts.policy = found);
            note("credhook's policy, which --policy can give", read);
        }
        let policy = facts.policy.as_ref().map(|known| &known.policy);
        let rules = policy.map(Policy::pull_secrets).unwrap_or_default();
        let secrets = pods.iter().flat_map(|pod| {
            let own = pod.pull_secrets.iter().chain(possible_keys(pod)).map(String::as_str);
            let images: Vec<_> =
                pod.pulls.iter().filter_map(|pull| Image::parse(&pull.image)).collect();
            let covering = rules.iter().filter(move |rule| rule.covers_any(&images));
            own.chain(covering.flat_map(|rule| rule.secrets()))
                .map(|name| (pod.namespace.clone(), name.into()))
        });
        note("Secrets", self.read::<SecretsAs<HeldSecret>>(secrets, &mut facts.secrets).await);
        let accounts = pods.iter().map(|pod| (pod.namespace.clone(), pod.service_account.clone()));
        note("ServiceAccounts", self.read::<Accounts>(accounts, &mut facts.accounts).await);
        let nodes = pods.iter().map(|pod| (String::new(), pod.node.clone()));
        note("Nodes", self.read::<LabelsOf<Node>>(nodes, &mut facts.nodes).await);
        if policy.is_some_and(|policy| policy.needs().namespaces) {
            let namespaces = pods.iter().map(|pod| (String::new(), pod.namespace.clone()));
            note("Namespaces", self.read::<Namespaces>(namespaces, &mut facts.namespaces).await);
        }
        Facts { unseen, ..facts }
    }

    /// While a pod backs off, an older kubelet gives the registry's answer only in an Event.
    async fn events(
        &self,
        pods: &mut [StuckPod],
        unsynced: &mut HashMap<Key, String>,
    ) -> Result<()> {
        let mut by_uid: HashMap<_, _> = pods.iter_mut().map(|pod| (pod.uid.clone(), pod)).collect();
        let mut latest = HashMap::new();
        let add = |event: Event| {
            let (about, message) = (event.involved_object, event.message.unwrap_or_default());
            let time = event.last_timestamp.map(|time| time.0);
            if event.reason.as_deref() == Some("SecretNotSynced") {
                let key = about.namespace.zip(about.name).unwrap_or_default();
                if latest.get(&key).is_none_or(|earlier| *earlier <= time) {
                    latest.insert(key.clone(), time);
                    unsynced.insert(key, message);
                }
                return;
            }
            let Some(pod) = about.uid.and_then(|uid| by_uid.get_mut(&uid)) else { return };
            let between = |start, end| message.split_once(start)?.1.split_once(end);
            if let Some((names, _)) = between("Unable to retrieve some image pull secrets (", ");")
            {
                pod.reported_missing = names.split(", ").map(String::from).collect();
            }
            let Some((image, error)) = between("Failed to pull image \"", "\": ") else { return };
            for pull in &mut pod.pulls {
                let is_its =
                    [Some(image), image.strip_suffix(":latest")].contains(&Some(&pull.image));
                let key = (pod.uid.clone(), pull.container.clone());
                if is_its
                    && latest.get(&key).map_or(pull.answer.is_none(), |earlier| *earlier <= time)
                {
                    latest.insert(key, time);
                    pull.answer = Answer::read(error);
                }
            }
        };
        let api = namespaced_api::<Event>(self.client.clone(), self.namespace.as_deref());
        list_by(PAGE_OF_EVENTS, &api, Some("type=Warning"), add).await.map(drop)
    }

    /// Reads what it can, and returns the first error.
    async fn read<R: Mirrored>(
        &self,
        wanted: impl Iterator<Item = Key>,
        objects: &mut Objects<R::Summary>,
    ) -> Result<()> {
        // The API server does not check the names in `imagePullSecrets`.
        let (mut wanted, invalid): (BTreeSet<_>, _) = wanted.partition(|key| is_subdomain(&key.1));
        objects.0.extend(invalid.into_iter().map(|key| (key, None)));
        let mut outcome = Ok(());
        if wanted.len() > FEW {
            // By name if it can, so that no other Secret leaves the API server.
            let names: BTreeSet<_> = wanted.iter().map(|(_, name)| Some(name.clone())).collect();
            for name in if names.len() <= FEW { names } else { [None].into() } {
                outcome = outcome.and(self.list::<R>(name.as_deref(), &mut wanted, objects).await);
            }
        }
        if wanted.len() <= MOST_GETS {
            outcome = Ok(());
        }
        for (namespace, name) in wanted.into_iter().take(MOST_GETS) {
            let found = ask(R::api(self.client.clone(), Some(&namespace)).get_opt(&name)).await;
            let keep = |found: Option<_>| {
                drop(objects.0.insert((namespace, name), found.map(R::summarise)))
            };
            outcome = outcome.and(found.map(keep));
        }
        outcome
    }

    /// Moves those with this name, or all, from `wanted` to `objects`.
    async fn list<R: Mirrored>(
        &self,
        name: Option<&str>,
        wanted: &mut BTreeSet<Key>,
        objects: &mut Objects<R::Summary>,
    ) -> Result<()> {
        let api = R::api(self.client.clone(), self.namespace.as_deref());
        let add = |object: R::Object| {
            if let Some(key) =
                wanted.take(&(object.namespace().unwrap_or_default(), object.name_any()))
            {
                objects.0.insert(key, Some(R::summarise(object)));
            }
        };
        list_by(PAGE, &api, name.map(|name| format!("metadata.name={name}")).as_deref(), add)
            .await?;
        let absent = wanted.extract_if(.., |key| name.is_none_or(|name| name == key.1));
        objects.0.extend(absent.map(|key| (key, None)));
        Ok(())
    }
}

/// The mounted Secrets that are worth a look, since one may be a key that was meant to pull.
fn possible_keys(pod: &StuckPod) -> &[String] {
    let is_refused_by_google = pod.pulls.iter().any(|pull| {
        pull.failure() == Some(Failure::Refused)
            && Image::parse(&pull.image).is_some_and(|image| fixes::takes_google_keys(image.host()))
    });
    if is_refused_by_google && pod.key_secret.is_none() { &pod.mounted_secrets } else { &[] }
}

impl From<Secret> for HeldSecret {
    fn from(secret: Secret) -> Self {
        let writes = secret.managed_fields().iter().filter_map(|write| write.time.as_ref());
        Self {
            shape: SecretShape::new(secret.type_.as_deref().unwrap_or_default(), []).into(),
            is_copy: crate::ownership::creator(&secret.metadata).is_some(),
            logins: keyring::logins(&secret),
            changed: writes.map(|time| time.0).max(),
            is_google_key: crate::sync::key_in(secret)
                .is_ok_and(|key| key.contains("\"private_key\"")),
        }
    }
}

struct Accounts;

impl Mirrored for Accounts {
    type Object = ServiceAccount;
    type Summary = Account;

    fn api(client: Client, namespace: Option<&str>) -> Api<ServiceAccount> {
        namespaced_api(client, namespace)
    }

    fn summarise(account: ServiceAccount) -> Account {
        let listed = account.image_pull_secrets.iter().flatten().map(|secret| secret.name.clone());
        Account { pull_secrets: listed.collect(), admitted_as: cluster::service_account(account) }
    }
}
