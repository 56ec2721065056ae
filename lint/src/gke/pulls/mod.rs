//! Works out which private images the node itself must pull, because no credential of the pod can.

pub(crate) mod advice;
mod credentials;
mod registries;
mod rescue;
pub(crate) mod roles;

use std::path::Path;

pub(crate) use credentials::{Credentials, holds_logins};
use credhook_policy::Rescue;
use registries::Registries;
use rescue::Rescuer;

use super::Settings;
use super::facts::{Facts, Step, StepImage};
use super::placement::{Environments, Site};

/// A step with a private Google image and no way of its own to pull it, at one site.
pub(crate) struct NodePull<'a> {
    pub step: &'a Step,
    pub site: Site<'a>,
    /// Its first such image.
    pub image: &'a StepImage,
    pub more_images: Vec<&'a StepImage>,
    /// Why the pull secrets that it has do not count.
    pub objections: Vec<String>,
    /// One of them is the Secret of its key.
    pub names_its_key: bool,
    /// The rule of `--policy` that would give it a pull secret, if one would for each image.
    pub rescue: Option<Rescue<'a>>,
}

pub(crate) fn node_pulls<'a>(
    facts: &'a Facts,
    settings: &'a Settings,
    environments: &Environments<'a>,
) -> Vec<NodePull<'a>> {
    let registries = Registries::with(&settings.public_registries);
    let credentials = Credentials::of(facts);
    let rescuer = settings.policy.as_ref().map(|policy| Rescuer::new(policy, facts));
    let node_pull = |step: &'a Step, private: &[&'a StepImage], site: Site<'a>| {
        let is_deployed = |file: &Path| environments.deploys(&site, file);
        let keyring = credentials.keyring(step, &is_deployed);
        let unserved = private.iter().filter_map(|&image| {
            let objections = keyring.objections(&image.reference)?;
            let rescue = rescuer.as_ref().and_then(|it| it.rescue(step, image, &is_deployed));
            Some((image, objections, rescue))
        });
        let mut unserved: Vec<_> = unserved.collect();
        if unserved.iter().any(|(.., rescue)| rescue.is_none()) {
            unserved.retain(|(.., rescue)| rescue.is_none());
        }
        let mut unserved = unserved.into_iter();
        let (image, objections, rescue) = unserved.next()?;
        let more_images = unserved.map(|(image, ..)| image).collect();
        let mut named = keyring.pull_secrets.iter();
        let names_its_key = named.any(|(named, secrets)| keyring.key_in(named, secrets).is_some());
        Some(NodePull { step, site, image, more_images, objections, names_its_key, rescue })
    };
    let mut pulls = Vec::new();
    for step in &facts.steps {
        let private: Vec<_> =
            step.images.iter().filter(|image| registries.is_private(&image.reference)).collect();
        let origins = step.origins.iter().filter(|_| !private.is_empty());
        let sites = origins.flat_map(|origin| environments.sites(origin));
        pulls.extend(sites.filter_map(|site| node_pull(step, &private, site)));
    }
    pulls
}

impl<'a> NodePull<'a> {
    pub fn images(&self) -> impl Iterator<Item = &'a StepImage> {
        std::iter::once(self.image).chain(self.more_images.iter().copied())
    }
}
