//! The few fields of a pod that a decision reads, borrowed from the request's text.
//!
//! Everything else is skipped and never written back, so fields newer than this code survive.
//! The pod is not yet validated: any list can be missing or null, and any name empty.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::borrowed::{Entries, List, Text, unquote};
use crate::Image;

/// A pod, as much of it as matters. Decode it with `serde_json`, from text.
#[derive(Debug, Deserialize)]
#[serde(expecting = "a pod")]
pub struct Pod<'a> {
    #[serde(borrow)]
    pub(super) metadata: Option<Metadata<'a>>,
    #[serde(borrow)]
    pub(super) spec: Option<Spec<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Metadata<'a> {
    name: Option<Text<'a>>,
    generate_name: Option<Text<'a>>,
    owner_references: Option<&'a RawValue>,
    labels: Option<Entries<'a, Text<'a>>>,
    /// Left as JSON, since some are large and few are read.
    pub(super) annotations: Option<Entries<'a, &'a RawValue>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Spec<'a> {
    service_account_name: Option<Text<'a>>,
    pub(super) image_pull_secrets: List<Named<'a>>,
    init_containers: List<Container<'a>>,
    containers: List<Container<'a>>,
    pub(super) volumes: List<Volume<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Container<'a> {
    pub(super) name: Text<'a>,
    image: Option<Text<'a>>,
    pub(super) env: List<Named<'a>>,
    pub(super) volume_mounts: List<VolumeMount<'a>>,
    pub(super) volume_devices: List<VolumeDevice<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Named<'a> {
    pub(super) name: Text<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct VolumeMount<'a> {
    pub(super) name: Text<'a>,
    pub(super) mount_path: Text<'a>,
    pub(super) read_only: bool,
    pub(super) sub_path: Text<'a>,
    pub(super) sub_path_expr: Text<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct VolumeDevice<'a> {
    pub(super) device_path: Text<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Volume<'a> {
    pub(super) name: Text<'a>,
    image: Option<ImageSource<'a>>,
    secret: Option<&'a RawValue>,
    projected: Option<&'a RawValue>,
    #[serde(rename = "downwardAPI")]
    downward_api: Option<&'a RawValue>,
    config_map: Option<&'a RawValue>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ImageSource<'a> {
    reference: Text<'a>,
}

/// An object that owns a pod.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its `kind`.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// Its uid.
    pub uid: String,
    controller: bool,
}

impl Pod<'_> {
    /// The controller that is creating it, if one is.
    pub fn controller(&self) -> Option<Owner> {
        let owners = self.metadata.as_ref()?.owner_references?;
        let owners: Vec<Owner> = serde_json::from_str(owners.get()).ok()?;
        owners.into_iter().find(|owner| owner.controller)
    }

    /// Its name or, before it has one, the prefix that it will be made from.
    pub fn name(&self) -> &str {
        let names = self.metadata.iter().flat_map(|meta| [&meta.name, &meta.generate_name]);
        names.flatten().map(|name| &**name).find(|name| !name.is_empty()).unwrap_or_default()
    }

    pub(super) fn label(&self, key: &str) -> Option<&str> {
        self.metadata.as_ref()?.labels.as_ref()?.get(key).map(|value| &**value)
    }

    pub(super) fn annotation(&self, key: &str) -> Option<Cow<'_, str>> {
        self.metadata.as_ref()?.annotations.as_ref()?.get(key).map(|value| unquote(value))
    }
}

impl<'a> Spec<'a> {
    /// `None` only where the ServiceAccount admission plugin is off.
    pub(super) fn service_account(&self) -> Option<&str> {
        self.service_account_name.as_deref().filter(|name| !name.is_empty())
    }

    /// Every container, with the name of its list and its index there.
    pub(super) fn containers(&self) -> impl Iterator<Item = (&str, usize, &Container<'a>)> {
        let lists = [("initContainers", &self.init_containers), ("containers", &self.containers)];
        lists.into_iter().flat_map(|(list, containers)| {
            containers.iter().enumerate().map(move |(index, container)| (list, index, container))
        })
    }

    /// Everything that the kubelet pulls for it.
    pub(super) fn images(&self) -> Vec<Image<'_>> {
        let run = self.containers().filter_map(|(.., container)| container.image.as_deref());
        let mounted = self.volumes.iter().filter_map(|v| Some(&*v.image.as_ref()?.reference));
        run.chain(mounted).filter_map(Image::parse).collect()
    }

    pub(super) fn volume(&self, name: &str) -> Option<&Volume<'a>> {
        self.volumes.iter().find(|volume| *volume.name == *name)
    }
}

impl Volume<'_> {
    /// Its field and that field's value, if it is a kind whose files the kubelet writes.
    pub(super) fn kubelet_source(&self) -> Option<(&'static str, &RawValue)> {
        let sources = [
            ("secret", self.secret),
            ("projected", self.projected),
            ("downwardAPI", self.downward_api),
            ("configMap", self.config_map),
        ];
        sources.into_iter().find_map(|(kind, source)| Some((kind, source?)))
    }
}

impl List<Named<'_>> {
    pub(super) fn contains(&self, name: &str) -> bool {
        self.iter().any(|item| *item.name == *name)
    }
}
