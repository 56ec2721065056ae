//! What credhook knows of the cluster: just what the current policy needs, kept fresh by watches.

mod active;
mod answers;
mod caches;
mod follow;
mod listing;
mod lookup;
mod mirror;
mod profile_crd;
mod requests;
mod resources;

use anyhow::{Context, Result};
use credhook_policy::{PROFILE_CRD, is_loopback};
use hyper::Uri;
use kube::{Client, Config};

pub(crate) use active::{Active, follow_policy};
pub(crate) use follow::Watch;
pub(crate) use listing::{UNFINISHED_PODS, list, list_by, list_quickly};
pub(crate) use mirror::{Mirror, Mirrored, namespaced_api};
pub(crate) use profile_crd::ProfileCrd;
pub(crate) use requests::{Written, ask, guarded, status_code};
pub(crate) use resources::{LabelsOf, Namespaces, SecretsAs, kubeflow, service_account};

/// What a command tells someone who has no cluster.
pub(crate) const NO_CLUSTER: &str = "no cluster to use: set KUBECONFIG, or run in a pod";

/// Connects with `KUBECONFIG`, or else as the pod's ServiceAccount.
pub(crate) async fn connect(help: &'static str) -> Result<Client> {
    let mut config = Config::infer().await.context(help)?;
    config.proxy_url.take_if(|proxy| is_needless(proxy, &config.cluster_url));
    Client::try_from(config).context("cannot set up a client for the cluster")
}

/// Like kubectl, uses no proxy of the environment for a server on this machine.
fn is_needless(proxy: &Uri, server: &Uri) -> bool {
    let is_local = server.host().is_some_and(is_loopback);
    let names_it =
        |name| std::env::var(name).is_ok_and(|url| url.parse().ok().as_ref() == Some(proxy));
    is_local && ["HTTPS_PROXY", "https_proxy"].into_iter().any(names_it)
}
