//! The few read-only requests that `--cluster` makes.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use serde_json::Value;

const PAGE_SIZE: usize = 250;
const TIMEOUT: Duration = Duration::from_secs(60);
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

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
            let config = kube::Config::infer()
                .await
                .map_err(|error| anyhow!("--cluster found no usable kubeconfig: {error}"))?;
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

    /// Hands over each page of a resource, across all namespaces.
    pub fn pages(
        &self,
        group: &str,
        version: &str,
        plural: &str,
        mut take: impl FnMut(Vec<Value>),
    ) -> anyhow::Result<()> {
        let collection = format!("/apis/{}/{}/{}", encode(group), encode(version), encode(plural));
        let mut token = String::new();
        loop {
            let url = format!("{collection}?limit={PAGE_SIZE}&continue={}", encode(&token));
            let page = self.get(&url, "application/json", &format!("list {plural}.{group}"))?;
            let mut page =
                page.with_context(|| format!("the cluster does not serve {collection}"))?;
            if let Some(Value::Array(items)) = page.get_mut("items").map(Value::take) {
                take(items);
            }
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return Ok(()),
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

fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
