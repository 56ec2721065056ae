//! The CRD guard: what an update would prune, by the comparison behind crdlint's
//! `pruning-regression`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crdlint_schema::{ApiServer, Crd, Evidence, Loss, LossKind};
use credhook_policy::{CrdUpdate, Decision, Policy};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::Semaphore;

use super::review::has_too_many_nodes;

/// Keeps a refusal readable.
const MOST_LOSSES: usize = 5;

/// Two CRDs take many times their size once decoded, so one pair is compared at a time.
static TURN: Semaphore = Semaphore::const_new(1);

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
}

pub(super) async fn guard(policy: &Policy, new: &CrdText<'_>, old: &CrdText<'_>) -> Decision {
    if !policy.guards_crd(new.name()) {
        return Decision::default();
    }
    let losses =
        if new.spec.get() == old.spec.get() { Ok(Vec::new()) } else { compare(old, new).await };
    let annotation = |key: &str| Some(new.metadata.annotations.as_ref()?.get(key)?.as_str());
    policy.validate_crd(&CrdUpdate { annotation: &annotation, losses })
}

/// On another thread, since it can take seconds and pods must not wait for it.
async fn compare(old: &CrdText<'_>, new: &CrdText<'_>) -> Result<Vec<String>, String> {
    let turn = TURN.acquire().await;
    let [old, new] = [old, new].map(|crd| serde_json::to_vec(crd).unwrap_or_default());
    let comparison = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Ok(losses(&decode(&old)?, &decode(&new)?))
    });
    comparison.await.map_err(|_| "the comparison failed")?
}

fn decode(json: &[u8]) -> Result<Crd, String> {
    if has_too_many_nodes(json) {
        return Err("the CRD is too large".into());
    }
    let crd = serde_json::from_slice(json).map_err(|_| "the CRD is nested too deeply")?;
    Ok(Crd::from_json(&crd))
}

/// Only what crdlint calls an error: data that belongs there, and an object that shows its loss.
fn losses(old: &Crd, new: &Crd) -> Vec<String> {
    let comparison = ApiServer::default().compare(old, new);
    let is_shown = |loss: &&Loss| {
        loss.is_meant_to_be_kept() && matches!(comparison.prove(loss), Evidence::Witness(_))
    };
    comparison.losses(&[]).iter().filter(is_shown).take(MOST_LOSSES).map(describe).collect()
}

fn describe(loss: &Loss) -> String {
    let (what, fix) = match loss.kind {
        LossKind::Property => ("", "declare it again"),
        LossKind::Map => ("the entries of ", "give it `additionalProperties` again"),
        _ => ("what is under ", "give it `x-kubernetes-preserve-unknown-fields: true`"),
    };
    let path = if loss.path.is_root() { "the object".into() } else { loss.path.to_string() };
    format!("{} drops {what}{path} ({fix} in {})", loss.version, loss.pruned_by)
}
