//! The few read-only requests that `--cluster` makes.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use http::Uri;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

const PAGE_SIZE: usize = 250;
const MOST_RESTARTS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(60);
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Debug, thiserror::Error)]
#[error("the list took so long that its continue token expired")]
struct Expired;

pub(crate) struct Api {
    client: kube::Client,
    server: String,
    runtime: tokio::runtime::Runtime,
}

impl Api {
    /// Uses the current context of the kubeconfig, or the pod's ServiceAccount.
    pub fn connect() -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, server) = runtime.block_on(async {
            let mut config = config().await.context("--cluster found no usable kubeconfig")?;
            config.proxy_url.take_if(|proxy| is_needless(proxy, &config.cluster_url));
            let server = config.cluster_url.to_string();
            anyhow::Ok((
                kube::Client::try_from(config)
                    .with_context(|| format!("cannot set up a client for {server}"))?,
                server,
            ))
        })?;
        Ok(Self { client, server, runtime })
    }

    /// `None` if there is no such CRD.
    pub fn crd(&self, name: &str) -> anyhow::Result<Option<Value>> {
        self.get(
            &format!("{CRDS}/{}", encode(name)),
            "application/json",
            "get customresourcedefinitions.apiextensions.k8s.io",
        )
    }

    pub fn crd_names(&self) -> anyhow::Result<BTreeSet<String>> {
        const NAMES_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
        let list = self
            .get(CRDS, NAMES_ONLY, "list customresourcedefinitions.apiextensions.k8s.io")?
            .unwrap_or_default();
        let items = list["items"].as_array().into_iter().flatten();
        Ok(items.filter_map(|item| item["metadata"]["name"].as_str()).map(str::to_owned).collect())
    }

    /// Folds the pages of a resource, across all namespaces. If the list takes so long that its
    /// continue token expires, it starts again.
    pub fn fold_pages<T: Default>(
        &self,
        [group, version, plural]: [&str; 3],
        mut take: impl FnMut(&mut T, Vec<Value>),
    ) -> anyhow::Result<T> {
        let collection = format!("/apis/{}/{}/{}", encode(group), encode(version), encode(plural));
        let (mut folded, mut token, mut restarts) = (T::default(), String::new(), 0);
        loop {
            let url = format!("{collection}?limit={PAGE_SIZE}&continue={}", encode(&token));
            let page = match self.get(&url, "application/json", &format!("list {plural}.{group}")) {
                Err(error) if error.is::<Expired>() && restarts < MOST_RESTARTS => {
                    (folded, token, restarts) = (T::default(), String::new(), restarts + 1);
                    continue;
                }
                page => page?,
            };
            let mut page =
                page.with_context(|| format!("the cluster does not serve {collection}"))?;
            if let Some(Value::Array(items)) = page.get_mut("items").map(Value::take) {
                take(&mut folded, items);
            }
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(folded),
                Some(next) => token = next.to_owned(),
            }
        }
    }

    /// `action` is the RBAC verb and resource.
    fn get(&self, url: &str, accept: &str, action: &str) -> anyhow::Result<Option<Value>> {
        let request = http::Request::get(url).header("Accept", accept).body(Vec::new())?;
        let reply = self
            .runtime
            .block_on(async { tokio::time::timeout(TIMEOUT, self.client.request(request)).await });
        let server = &self.server;
        match reply.with_context(|| format!("cannot {action} at {server}"))? {
            Ok(value) => Ok(Some(value)),
            Err(kube::Error::Api(status)) => match status.code {
                404 => Ok(None),
                410 => Err(Expired).context(format!("cannot {action} at {server}")),
                401 => Err(anyhow!(
                    "{server} does not accept the kubeconfig's credentials; log in again"
                )),
                403 => Err(anyhow!(
                    "access denied: {}\n--cluster only reads; it needs a ClusterRole that may {action}",
                    status.message
                )),
                _ => Err(anyhow!("cannot {action} at {server}: {}", status.message)),
            },
            Err(error) => Err(anyhow!(
                "cannot {action} at {server}: {}",
                anyhow::Error::from(error).root_cause()
            )),
        }
    }
}

/// Like kubectl, passes over a file in `KUBECONFIG` that is not there.
async fn config() -> anyhow::Result<kube::Config> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let mut files = std::env::split_paths(&listed).filter(|path| path.exists());
    let Some(first) = files.next() else { return Ok(kube::Config::infer().await?) };
    let merged = files.try_fold(Kubeconfig::read_from(first)?, |merged, path| {
        merged.merge(Kubeconfig::read_from(path)?)
    })?;
    Ok(kube::Config::from_custom_kubeconfig(merged, &KubeConfigOptions::default()).await?)
}

pub(super) fn is_loopback(host: &str) -> bool {
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
}

/// Like kubectl, uses no proxy of the environment for a server on this machine.
fn is_needless(proxy: &Uri, server: &Uri) -> bool {
    let is_local = server.host().is_some_and(is_loopback);
    let names_it =
        |name| std::env::var(name).is_ok_and(|url| url.parse().ok().as_ref() == Some(proxy));
    is_local && ["HTTPS_PROXY", "https_proxy"].into_iter().any(names_it)
}

fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
