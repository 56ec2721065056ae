//! `--cluster`: reads the running pods and the Profiles, and what decisions about them need.

use anyhow::{Context, Result, anyhow};
use crdlint_manifest::{Node, Tree};
use credhook_policy::{PROFILE_CRD, Policy};
use k8s_openapi::api::core::v1::{Namespace, Pod, Secret, ServiceAccount};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, DynamicObject};
use kube::{Api, Client};
use serde_json::Value;

use crate::cluster::{self, UNFINISHED_PODS, kubeflow, status_code};

/// Passes on each pod and Profile, after the objects that a decision about it reads.
pub(super) async fn read(
    policy: &Policy,
    namespace: Option<&str>,
    mut each: impl FnMut(Node<'_>) -> Result<()>,
) -> Result<()> {
    let client = cluster::connect(cluster::NO_CLUSTER).await?;
    let (needs, named) = (policy.needs(), |name: &str| Some(format!("metadata.name={name}")));
    let mut kinds = Vec::new();
    if needs.namespaces {
        kinds.push((ApiResource::erase::<Namespace>(&()), None, namespace.and_then(named)));
    }
    for secret in needs.secrets {
        kinds.push((ApiResource::erase::<Secret>(&()), namespace, named(secret)));
    }
    if needs.pod_defaults {
        kinds.push((kubeflow("v1alpha1", "PodDefault"), namespace, None));
    }
    // Every pod rule needs these, and no other part does.
    if needs.service_accounts {
        kinds.push((ApiResource::erase::<ServiceAccount>(&()), namespace, None));
        kinds.push((ApiResource::erase::<Pod>(&()), namespace, Some(UNFINISHED_PODS.into())));
    }
    if needs.profile_crd {
        kinds.push((ApiResource::erase::<CustomResourceDefinition>(&()), None, named(PROFILE_CRD)));
        kinds.push((kubeflow("v1", "Profile"), None, namespace.and_then(named)));
    }
    for (kind, namespace, fields) in kinds {
        let add = |object: &Value| {
            let tree = Tree::from_json(object).map_err(|error| anyhow!(error.cause))?;
            tree.documents().try_for_each(&mut each)
        };
        let listed = list(&client, &kind, namespace, fields.as_deref(), add).await;
        listed.with_context(|| format!("cannot read the cluster's {}", kind.plural))?;
    }
    Ok(())
}

async fn list(
    client: &Client,
    kind: &ApiResource,
    namespace: Option<&str>,
    fields: Option<&str>,
    mut add: impl FnMut(&Value) -> Result<()>,
) -> Result<()> {
    let api: Api<DynamicObject> = match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, kind),
        None => Api::all_with(client.clone(), kind),
    };
    let mut added = Ok(());
    let each = |mut object: serde_json::Map<String, Value>| {
        // The items of a list do not say what they are.
        object.insert("apiVersion".into(), kind.api_version.as_str().into());
        object.insert("kind".into(), kind.kind.as_str().into());
        if added.is_ok() {
            added = add(&object.into());
        }
    };
    match cluster::list(&api, fields, each).await {
        // Kubeflow is not installed.
        Err(error) if kind.group == "kubeflow.org" && status_code(&error) == Some(404) => Ok(()),
        listed => listed.and(added),
    }
}
