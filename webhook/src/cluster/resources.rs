//! The kinds of object that are cached, and what is kept of each.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use credhook_policy::{Labels, PodDefault, SecretShape, ServiceAccount};
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, PartialObjectMeta};
use kube::{Api, Client, Resource, ResourceExt};

use super::ProfileCrd;
use super::mirror::{Mirrored, namespaced_api};

pub(crate) type Namespaces = LabelsOf<core::Namespace>;

/// The labels of a kind that has no namespace.
pub(crate) struct LabelsOf<K>(PhantomData<K>);

impl<K: Resource<DynamicType = ()> + Clone + Debug + Send + Sync + 'static> Mirrored
    for LabelsOf<K>
{
    type Object = PartialObjectMeta<K>;
    type Summary = Labels;

    fn api(client: Client, _: Option<&str>) -> Api<Self::Object> {
        Api::all(client)
    }

    fn summarise(object: Self::Object) -> Labels {
        object.metadata.labels.into_iter().flatten().collect()
    }
}

pub(crate) struct SecretsAs<T>(PhantomData<T>);

impl<T: From<core::Secret> + Send + Sync + 'static> Mirrored for SecretsAs<T> {
    type Object = core::Secret;
    type Summary = Arc<T>;

    fn api(client: Client, namespace: Option<&str>) -> Api<Self::Object> {
        namespaced_api(client, namespace)
    }

    fn summarise(secret: Self::Object) -> Arc<T> {
        Arc::new(secret.into())
    }
}

pub(super) struct ServiceAccounts;

impl Mirrored for ServiceAccounts {
    type Object = core::ServiceAccount;
    type Summary = ServiceAccount;

    fn api(client: Client, namespace: Option<&str>) -> Api<Self::Object> {
        namespaced_api(client, namespace)
    }

    fn summarise(account: Self::Object) -> ServiceAccount {
        service_account(account)
    }
}

pub(crate) fn service_account(account: core::ServiceAccount) -> ServiceAccount {
    let annotations = account.metadata.annotations.unwrap_or_default();
    ServiceAccount::new(
        |key| annotations.get(key).map(String::as_str),
        account.secrets.into_iter().flatten().filter_map(|secret| secret.name),
        account.image_pull_secrets.into_iter().flatten().map(|secret| secret.name),
    )
}

pub(super) struct Secrets;

impl Mirrored for Secrets {
    type Object = core::Secret;
    type Summary = Arc<SecretShape>;

    fn api(client: Client, namespace: Option<&str>) -> Api<Self::Object> {
        namespaced_api(client, namespace)
    }

    fn summarise(secret: Self::Object) -> Arc<SecretShape> {
        let files = secret.data.unwrap_or_default().into_keys();
        Arc::new(SecretShape::new(&secret.type_.unwrap_or_default(), files))
    }
}

pub(super) struct Crds;

impl Mirrored for Crds {
    type Object = DynamicObject;
    type Summary = Arc<ProfileCrd>;

    fn api(client: Client, _: Option<&str>) -> Api<Self::Object> {
        Api::all_with(client, &ApiResource::erase::<CustomResourceDefinition>(&()))
    }

    fn summarise(crd: Self::Object) -> Arc<ProfileCrd> {
        Self::revise(crd, None)
    }

    fn revise(mut crd: Self::Object, last: Option<&Arc<ProfileCrd>>) -> Arc<ProfileCrd> {
        // The items of a list do not say what they are.
        crd.data["apiVersion"] = "apiextensions.k8s.io/v1".into();
        Arc::new(ProfileCrd::new(&crd.data).after(last.map(Arc::as_ref)))
    }
}

pub(super) struct PodDefaults;

impl Mirrored for PodDefaults {
    const IS_OPTIONAL: bool = true;
    type Object = DynamicObject;
    type Summary = Arc<PodDefault>;

    fn api(client: Client, _: Option<&str>) -> Api<Self::Object> {
        Api::all_with(client, &kubeflow("v1alpha1", "PodDefault"))
    }

    fn summarise(object: Self::Object) -> Arc<PodDefault> {
        Arc::new(PodDefault::new(&object.name_any(), &object.data["spec"]))
    }
}

/// One of Kubeflow's kinds.
pub(crate) fn kubeflow(version: &str, kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("kubeflow.org", version, kind))
}
