//! What credhook knows of the cluster: just what the current policy needs, kept fresh by watches.

mod active;
mod caches;
mod follow;
mod lookup;
mod mirror;
mod profile_crd;
mod requests;
mod resources;

use anyhow::{Context, Result};
use kube::Client;

pub(crate) use active::{Active, follow_policy};
pub(crate) use follow::follow;
pub(crate) use mirror::{Mirror, Mirrored, namespaced_api};
pub(crate) use profile_crd::{PROFILE_CRD, ProfileCrd};
pub(crate) use requests::{Written, ask, guarded};
pub(crate) use resources::service_account;

/// Connects with `KUBECONFIG`, or else as the pod's ServiceAccount.
pub(crate) async fn connect() -> Result<Client> {
    let help = "no cluster to use: set KUBECONFIG, run in a pod, or give --standalone";
    Client::try_default().await.context(help)
}
