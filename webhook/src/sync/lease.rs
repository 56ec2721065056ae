//! What the replicas tell each other, and those that come after them, on one shared Lease.
//!
//! The kubelet brings a new policy to each replica at its own time. So each lists the pull secrets
//! that it gives to pods, in an annotation that lapses if it is not renewed, and none deletes what
//! another still names. The rules of each synced Secret stay there for as long as it has copies.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use credhook_policy::{Policy, PullSecretRule};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Context;
use super::target::Target;
use crate::cluster::{ask, status_code};

const PREFIX: &str = "replica.credhook.io/";
/// Follows the name of a Secret, which is too long for the other half of an annotation's key.
const RULES: &str = "/credhook.rules";
const RENEWAL: Duration = Duration::from_secs(10);
const LIFETIME_SECONDS: i64 = 45;
/// A pod that was just given an old name is not yet in any list.
const LINGER: Duration = Duration::from_secs(5);

/// Each Secret's name, with its [reach](Target::reach).
type Claims = BTreeSet<(String, u64)>;

#[derive(Serialize, Deserialize)]
struct Entry {
    /// In Unix time.
    until: i64,
    secrets: Claims,
}

/// What this replica has to say.
#[derive(Clone, Default)]
pub(super) struct Notice {
    claims: Claims,
    /// By annotation, a policy that retires one Secret; `None` to remove it.
    rules: BTreeMap<String, Option<String>>,
}

impl Notice {
    pub(super) fn revise(
        &mut self,
        claims: Claims,
        old: &[PullSecretRule],
        new: &[PullSecretRule],
    ) {
        self.claims = claims;
        for rule in old.iter().chain(new) {
            let same = new.iter().filter(|other| other.secret() == rule.secret());
            let same: Vec<_> = same.map(PullSecretRule::to_retired).collect();
            let policy = (!same.is_empty()).then(|| json!({"pullSecrets": same}).to_string());
            self.rules.insert(format!("{}{RULES}", rule.secret()), policy);
        }
    }
}

/// Keeps this replica's part of the Lease up to date.
pub(super) async fn keep_up(context: Arc<Context>, mut notices: watch::Receiver<Notice>) {
    let key = format!("{PREFIX}{:016x}", RandomState::new().hash_one(()));
    let (mut earlier, mut is_failing) = (Notice::default(), false);
    loop {
        let current = notices.borrow_and_update().clone();
        let claims = &current.claims | &earlier.claims;
        let is_lingering = claims != current.claims;
        if !claims.is_empty() || current.rules != earlier.rules || is_failing {
            let result = renew(&context, &key, Notice { claims, ..current.clone() }).await;
            if let (Err(error), false) = (&result, is_failing) {
                let error = format!("{error:#}");
                tracing::warn!(error, "cannot renew the Lease; trying again");
            }
            is_failing = result.is_err();
        }
        if is_lingering {
            sleep(LINGER).await;
            let _ = renew(&context, &key, current.clone()).await;
        }
        earlier = current;
        if let Ok(Err(_)) = timeout(RENEWAL, notices.changed()).await {
            return;
        }
    }
}

/// The rules of every Secret that may have copies, whichever policy they were in.
pub(super) async fn recall(context: &Context) -> Vec<PullSecretRule> {
    let lease = loop {
        match read(context).await {
            Ok(lease) => break lease.unwrap_or_default(),
            Err(error) if status_code(&error) == Some(403) => return Vec::new(),
            Err(error) => tracing::warn!(error = format!("{error:#}"), "cannot start to sync yet"),
        }
        sleep(Duration::from_secs(2)).await;
    };
    let kept = lease.annotations().iter().filter(|(key, _)| key.ends_with(RULES));
    let policies = kept.filter_map(|(_, text)| Policy::parse(text).ok());
    policies.flat_map(|policy| policy.retired_pull_secrets().to_vec()).collect()
}

/// Whether no replica names this Secret in other namespaces than this target does.
pub(super) async fn all_agree(context: &Context, target: &Target) -> Result<bool> {
    let lease = read(context).await?.unwrap_or_default();
    let mut claims = entries(&lease).flat_map(|(_, entry)| entry).flat_map(|entry| entry.secrets);
    Ok(claims.all(|(secret, reach)| secret != target.secret || Some(reach) == target.reach()))
}

async fn renew(context: &Context, key: &str, notice: Notice) -> Result<()> {
    let Context { client, installation, .. } = context;
    let (api, name) = (Api::<Lease>::default_namespaced(client.clone()), &installation.name);
    let lease = match read(context).await? {
        Some(lease) => lease,
        // By applying it, since RBAC cannot limit a plain create to a name.
        None => {
            let owner_references = installation.owner(client, name).await?.map(|role| vec![role]);
            let metadata =
                ObjectMeta { name: Some(name.clone()), owner_references, ..ObjectMeta::default() };
            let lease = Patch::Apply(Lease { metadata, spec: None });
            ask(api.patch(name, &PatchParams::apply("credhook"), &lease)).await?
        }
    };
    let lapsed = entries(&lease).filter(|(_, entry)| entry.is_none());
    let mut annotations: Map<_, _> = lapsed.map(|(key, _)| (key.clone(), Value::Null)).collect();
    annotations.extend(notice.rules.into_iter().map(|(key, policy)| (key, policy.into())));
    let until = Timestamp::now().as_second() + LIFETIME_SECONDS;
    let entry = Entry { until, secrets: notice.claims };
    annotations.insert(key.into(), serde_json::to_string(&entry)?.into());
    let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
    ask(api.patch(name, &PatchParams::default(), &patch)).await.map(drop)
}

async fn read(context: &Context) -> Result<Option<Lease>> {
    let api = Api::<Lease>::default_namespaced(context.client.clone());
    ask(api.get_opt(&context.installation.name)).await.context("cannot read the Lease")
}

/// Each replica's annotation, and its entry unless that has lapsed.
fn entries(lease: &Lease) -> impl Iterator<Item = (&String, Option<Entry>)> {
    let now = Timestamp::now().as_second();
    lease.annotations().iter().filter(|(key, _)| key.starts_with(PREFIX)).map(move |(key, text)| {
        (key, serde_json::from_str(text).ok().filter(|entry: &Entry| entry.until > now))
    })
}
