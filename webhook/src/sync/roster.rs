//! Which pull secrets each replica gives to pods, so that none deletes what another still names.
//!
//! The kubelet brings a new policy to each replica at its own time. Each keeps an annotation on one
//! shared Lease, which lapses if it is not renewed.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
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
use crate::cluster::ask;

const PREFIX: &str = "replica.credhook.io/";
const RENEWAL: Duration = Duration::from_secs(10);
const LIFETIME_SECONDS: i64 = 45;
/// A pod that was just given an old name is not yet in any list.
const LINGER: Duration = Duration::from_secs(5);

/// Each Secret's name, with its [reach](Target::reach).
pub(super) type Claims = BTreeSet<(String, u64)>;

#[derive(Serialize, Deserialize)]
struct Entry {
    /// In Unix time.
    until: i64,
    secrets: Claims,
}

/// Keeps this replica's entry up to date.
pub(super) async fn enrol(context: Arc<Context>, mut claims: watch::Receiver<Claims>) {
    let key = format!("{PREFIX}{:016x}", RandomState::new().hash_one(()));
    let (mut earlier, mut is_failing) = (Claims::new(), false);
    loop {
        let current = claims.borrow_and_update().clone();
        let secrets = &current | &earlier;
        let is_lingering = secrets != current;
        if !secrets.is_empty() {
            let result = renew(&context, &key, secrets).await;
            if let (Err(error), false) = (&result, is_failing) {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "cannot renew the Lease; trying again"
                );
            }
            is_failing = result.is_err();
        }
        if is_lingering {
            sleep(LINGER).await;
            let _ = renew(&context, &key, current.clone()).await;
        }
        earlier = current;
        if let Ok(Err(_)) = timeout(RENEWAL, claims.changed()).await {
            return;
        }
    }
}

/// Whether no replica names this Secret in other namespaces than this target does.
pub(super) async fn all_agree(context: &Context, target: &Target) -> Result<bool> {
    let lease = read(context).await?.unwrap_or_default();
    let mut claims = entries(&lease).flat_map(|(_, entry)| entry).flat_map(|entry| entry.secrets);
    Ok(claims.all(|(secret, reach)| secret != target.secret || Some(reach) == target.reach()))
}

async fn renew(context: &Context, key: &str, secrets: Claims) -> Result<()> {
    let Context { client, installation, .. } = context;
    let (api, name) = (Api::<Lease>::default_namespaced(client.clone()), &installation.name);
    let lease = match read(context).await? {
        Some(lease) => lease,
        // By applying it, since RBAC cannot limit a plain create to a name.
        None => {
            let owner_references = installation.owner(client, name).await?.map(|it| vec![it]);
            let metadata =
                ObjectMeta { name: Some(name.clone()), owner_references, ..ObjectMeta::default() };
            let lease = Patch::Apply(Lease { metadata, spec: None });
            ask(api.patch(name, &PatchParams::apply("credhook"), &lease)).await?
        }
    };
    let lapsed = entries(&lease).filter(|(_, entry)| entry.is_none());
    let mut annotations: Map<_, _> = lapsed.map(|(key, _)| (key.clone(), Value::Null)).collect();
    let entry = Entry { until: Timestamp::now().as_second() + LIFETIME_SECONDS, secrets };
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
