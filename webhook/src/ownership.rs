//! Tells credhook's own Secrets from everyone else's, and writes only those.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::api::rbac::v1::ClusterRole;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams, Preconditions};
use kube::{Api, Client, Resource};

use crate::cluster::{Written, ask, guarded};

/// The chart's ValidatingAdmissionPolicy reads this label too.
const MANAGED_BY: &str = "credhook.io/managed-by";
/// Keeps a Secret that someone copied, labels and all, to another namespace from passing as ours.
const CREATED_IN: &str = "credhook.io/created-in";

/// No object has this resourceVersion, so an apply that names it can only create. A plain create
/// would not do: RBAC cannot limit that to a name.
const MUST_NOT_EXIST: &str = "1";

/// One installation of credhook: its replicas, and what they share.
#[derive(Debug, Clone, clap::Args)]
pub(crate) struct Installation {
    /// The name of credhook's Service and webhook registrations; also marks its Secrets
    #[arg(long, default_value = "credhook")]
    pub(crate) name: String,
    /// Make the chart's ClusterRoles own the Secrets that credhook creates, so that they go
    /// together
    #[arg(long)]
    pub(crate) owned_secrets: bool,
}

/// A Secret to write.
pub(crate) struct Draft<'a> {
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    pub(crate) secret_type: &'a str,
    pub(crate) data: BTreeMap<String, ByteString>,
    pub(crate) annotations: BTreeMap<String, String>,
    pub(crate) owner: Option<OwnerReference>,
    /// The resourceVersion to replace; `None` if there must be no such Secret yet.
    pub(crate) replaces: Option<&'a str>,
}

/// The name of the installation that created this Secret, if one did.
pub(crate) fn creator(secret: &ObjectMeta) -> Option<&str> {
    let created_in = secret.annotations.as_ref()?.get(CREATED_IN);
    let name = secret.labels.as_ref()?.get(MANAGED_BY)?;
    (created_in == secret.namespace.as_ref()).then_some(name)
}

impl Installation {
    /// The chart's ClusterRole that owns the copies of a pull secret.
    pub(crate) fn sync_role(&self, secret: &str) -> String {
        format!("{}:sync:{secret}", self.name)
    }

    /// A reference to this ClusterRole, under `--owned-secrets`.
    pub(crate) async fn owner(
        &self,
        client: &Client,
        role: &str,
    ) -> Result<Option<OwnerReference>> {
        if !self.owned_secrets {
            return Ok(None);
        }
        let found = ask(Api::<ClusterRole>::all(client.clone()).get(role)).await;
        Ok(found.with_context(|| format!("cannot read the ClusterRole {role}"))?.owner_ref(&()))
    }

    pub(crate) async fn write(&self, client: &Client, draft: Draft<'_>) -> Result<Written> {
        let Draft { namespace, name, secret_type, data, mut annotations, owner, replaces } = draft;
        annotations.insert(CREATED_IN.into(), namespace.into());
        let metadata = ObjectMeta {
            name: Some(name.into()),
            resource_version: Some(replaces.unwrap_or(MUST_NOT_EXIST).into()),
            labels: Some([(MANAGED_BY.into(), self.name.clone())].into()),
            annotations: Some(annotations),
            owner_references: owner.map(|owner| vec![owner]),
            ..ObjectMeta::default()
        };
        let (type_, data) = (Some(secret_type.into()), Some(data));
        let secret = Patch::Apply(Secret { metadata, type_, data, ..Secret::default() });
        let api = Api::<Secret>::namespaced(client.clone(), namespace);
        guarded(api.patch_metadata(name, &PatchParams::apply("credhook").force(), &secret)).await
    }
}

/// Deletes a Secret, if it still has this resourceVersion.
pub(crate) async fn delete(api: &Api<Secret>, name: &str, version: &str) -> Result<Written> {
    let unchanged = Preconditions { resource_version: Some(version.into()), uid: None };
    guarded(api.delete_opt(name, &DeleteParams::default().preconditions(unchanged))).await
}
