//! Makes the changes that are planned for one pull secret.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use credhook_policy::Source;
use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::api::rbac::v1::ClusterRole;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Api;
use kube::api::DeleteParams;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;

use super::content::{Content, key_in};
use super::plan::{Change, Filling};
use super::target::Target;
use super::usage::PodUsage;
use super::{Context, lease};
use crate::cluster::{UNFINISHED_PODS, Written, ask, list, status_code};
use crate::ownership::{self, Draft};

/// What the Secrets that are being written may hold together. Sending one takes several copies.
const MOST_BYTES: u32 = 3 << 20;
/// Short: the garbage collector deletes a copy whose owner has been replaced.
const OWNER_MEMORY: Duration = Duration::from_secs(1);

pub(super) struct Writer {
    pub(super) context: Arc<Context>,
    pub(super) target: Target,
    owner: Mutex<Option<(Instant, Option<OwnerReference>)>>,
    bytes: Semaphore,
}

impl Writer {
    pub(super) fn new(context: Arc<Context>, target: Target) -> Self {
        let bytes = Semaphore::new(MOST_BYTES as usize);
        Self { context, target, owner: Mutex::default(), bytes }
    }

    /// False if the change proved needless, or must wait.
    pub(super) async fn make(&self, namespace: &str, change: &Change) -> Result<bool> {
        let version = match change {
            Change::Write { filling, replaces } => {
                let written = self.write(namespace, filling, replaces.as_deref()).await?;
                return Ok(written == Written::Done);
            }
            Change::Delete { version } => version,
            Change::Release { version, earlier: Some(earlier) }
            | Change::Verify { version, earlier }
                if self.is_gone(earlier, namespace).await? =>
            {
                version
            }
            Change::Release { version, .. } if !self.is_needed_in(namespace).await? => version,
            Change::Release { .. } | Change::Verify { .. } => return Ok(false),
        };
        let deleted =
            ownership::delete(&self.secrets(namespace), &self.target.secret, version).await;
        Ok(deleted? == Written::Done)
    }

    /// Once a retired Secret has no copies, removes the role that owned them, which tells the chart
    /// to forget it. False while some replica still names it.
    pub(super) async fn close(&self) -> Result<bool> {
        let Context { client, installation, .. } = &*self.context;
        if !lease::all_agree(&self.context, &self.target).await? {
            return Ok(false);
        }
        if installation.owned_secrets {
            let roles = Api::<ClusterRole>::all(client.clone());
            let result = ask(roles.delete(&self.role(), &DeleteParams::default())).await;
            // The right to delete it went with it, if another replica was first.
            if let Err(error) = result
                && !matches!(status_code(&error), Some(403 | 404))
            {
                return Err(error);
            }
        }
        Ok(true)
    }

    async fn write(
        &self,
        namespace: &str,
        filling: &Filling,
        replaces: Option<&str>,
    ) -> Result<Written> {
        // At most a third, so that one slow namespace cannot hold up the others.
        let share = u32::try_from(filling.size()).unwrap_or(u32::MAX).min(MOST_BYTES / 3);
        let _share = self.bytes.acquire_many(share).await?;
        let content = match filling {
            Filling::Ready(content) => content.clone(),
            Filling::FromKey(_, hosts) => {
                let name = self.target.key().unwrap_or_default();
                let key = key_in(ask(self.secrets(namespace).get(name)).await?);
                Content::from_key(&key.map_err(|cause| anyhow!("{name}: {cause}"))?, hosts).into()
            }
        };
        let draft = Draft {
            namespace,
            name: &self.target.secret,
            secret_type: content.format.secret_type,
            owner: self.owner().await?,
            data: content.to_data(),
            annotations: content.annotations(&self.target.source),
            replaces,
        };
        self.context.installation.write(&self.context.client, draft).await
    }

    /// Whether the source of the copy in this namespace is known to have been deleted.
    async fn is_gone(&self, source: &Source, namespace: &str) -> Result<bool> {
        let (namespace, name) = match source {
            Source::CopyFrom(origin) => (origin.as_str(), &self.target.secret),
            Source::GcpKey(key) => (namespace, key),
            Source::AccessToken(_) => return Ok(false),
        };
        match ask(self.secrets(namespace).get_metadata_opt(name)).await {
            Err(error) if status_code(&error) == Some(403) => Ok(false),
            found => Ok(found?.is_none()),
        }
    }

    /// Replicas first: once none names the Secret, no new pod gets it.
    async fn is_needed_in(&self, namespace: &str) -> Result<bool> {
        if !lease::all_agree(&self.context, &self.target).await? {
            return Ok(true);
        }
        let mut is_used = false;
        let note = |pod: PodUsage| is_used |= pod.needs(&self.target.secret);
        let pods = Api::<Pod>::namespaced(self.context.client.clone(), namespace);
        let listed = list(&pods, Some(UNFINISHED_PODS), note).await;
        listed.context("cannot tell whether a pod still uses it")?;
        Ok(is_used)
    }

    async fn owner(&self) -> Result<Option<OwnerReference>> {
        let mut known = self.owner.lock().await;
        if let Some((_, owner)) = known.as_ref().filter(|(time, _)| time.elapsed() < OWNER_MEMORY) {
            return Ok(owner.clone());
        }
        let owner = self.context.installation.owner(&self.context.client, &self.role()).await?;
        *known = Some((Instant::now(), owner.clone()));
        Ok(owner)
    }

    fn role(&self) -> String {
        self.context.installation.sync_role(&self.target.secret)
    }

    fn secrets(&self, namespace: &str) -> Api<Secret> {
        Api::namespaced(self.context.client.clone(), namespace)
    }
}
