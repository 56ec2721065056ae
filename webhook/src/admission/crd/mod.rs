//! The CRD guard: what an update would prune, and whether a stored object has a value there.

mod change;

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use crdlint_schema::Crd;
use credhook_policy::{CrdLoss, CrdUpdate, Decision, is_subdomain};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, timeout_at};

use super::review::has_too_many_nodes;
use crate::cluster::{Active, list_quickly};
use change::{Change, Listing};

/// Two CRDs take many times their size once decoded, so one pair is compared at a time.
static TURN: Semaphore = Semaphore::const_new(1);

const TOO_SLOW: &str = "it takes longer than the webhook's `timeoutSeconds`";

/// A CRD, without the bulk of its metadata.
#[derive(Deserialize, Serialize)]
#[serde(expecting = "a CRD", rename_all = "camelCase")]
pub(super) struct CrdText<'a> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    metadata: Metadata,
    #[serde(borrow)]
    spec: &'a RawValue,
    /// For its `storedVersions`.
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Metadata {
    name: String,
    #[serde(skip_serializing)]
    annotations: Option<BTreeMap<String, String>>,
}

impl CrdText<'_> {
    pub(super) fn name(&self) -> &str {
        &self.metadata.name
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }
}

pub(super) async fn guard(
    active: &Active,
    new: &CrdText<'_>,
    old: &CrdText<'_>,
    deadline: Instant,
) -> Decision {
    let name = new.name();
    if !active.policy.guards_crd(name) {
        return Decision::default();
    }
    let loss = if new.spec.get() == old.spec.get() {
        CrdLoss::Nothing
    } else {
        match timeout_at(deadline, compare(old, new)).await.ok().context(TOO_SLOW).flatten() {
            Ok(change) => weigh(&change, active.client.as_ref(), deadline).await,
            Err(error) => CrdLoss::Uncompared { cause: error.to_string() },
        }
    };
    let annotation = |key: &str| [old.annotation(key), new.annotation(key)];
    active.policy.validate_crd(&CrdUpdate { name, annotation: &annotation, loss })
}

/// On another thread, so that pods need not wait for it.
async fn compare(old: &CrdText<'_>, new: &CrdText<'_>) -> Result<Change> {
    let turn = TURN.acquire().await;
    let (old, new) = (serde_json::to_vec(old)?, serde_json::to_vec(new)?);
    let comparison = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Ok(Change::new(decode(&old)?, decode(&new)?))
    });
    comparison.await.context("the comparison failed")?
}

fn decode(json: &[u8]) -> Result<Crd> {
    ensure!(!has_too_many_nodes(json), "the CRD is too large");
    Ok(Crd::from_json(&serde_json::from_slice(json).context("the CRD is nested too deeply")?))
}

async fn weigh(change: &Change, client: Option<&Client>, deadline: Instant) -> CrdLoss {
    if let Some(loss) = change.loss_by_schemas() {
        return loss;
    }
    let (found, mut first) = mpsc::channel(1);
    let search = async {
        let client = client.context("credhook has no cluster")?;
        for listing in change.listings()? {
            let each =
                |object| drop(change.loss_of(&listing, object).map(|loss| found.try_send(loss)));
            list_quickly(&objects(client, change.name(), &listing)?, each).await?;
        }
        Ok(())
    };
    let searched = tokio::select! {
        Some(loss) = first.recv() => return loss,
        searched = timeout_at(deadline, search) => searched.ok().context(TOO_SLOW).flatten(),
    };
    first.try_recv().unwrap_or_else(|_| match searched {
        Ok(()) => CrdLoss::Unused { places: change.places() },
        Err(error) => change.unlisted(format!("{error:#}")),
    })
}

/// By the CRD's name, which the policy has matched. Anyone can post a review with any `spec`.
fn objects(client: &Client, crd: &str, listing: &Listing<'_>) -> Result<Api<DynamicObject>> {
    let version = &listing.version.name;
    let (plural, group) =
        crd.split_once('.').filter(|_| is_subdomain(version)).context("the CRD is malformed")?;
    let kind = GroupVersionKind::gvk(group, version, "");
    Ok(Api::all_with(client.clone(), &ApiResource::from_gvk_with_plural(&kind, plural)))
}
