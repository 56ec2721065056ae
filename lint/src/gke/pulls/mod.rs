//! Works out which private images the node itself must pull, because no credential of the pod can.

pub(crate) mod access;
pub(crate) mod advice;
pub(crate) mod charts;
mod credentials;
pub(crate) mod egress;
mod registries;
mod rescue;
pub(crate) mod roles;

pub(crate) use credentials::{Credentials, holds_logins};
use registries::Registries;
use rescue::Rescuer;

use super::Settings;
use super::facts::{Answer, Facts, Origin, Step, StepImage};
use super::placement::{Environments, Site};
use crate::model::{Cause, Hides, Unchecked};

const TOO_LATE: &str = "Knative looks the tag up before any pod exists, so a pull secret that is \
    added to pods comes too late; name it in the service or its ServiceAccount, or use a digest";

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
    /// What would give it a pull secret, if something would for each image.
    pub rescue: Option<String>,
}

/// Also returns the steps that something which is not followed may give a pull secret.
pub(crate) fn node_pulls<'a>(
    facts: &'a Facts,
    settings: &'a Settings,
    environments: &Environments<'a>,
) -> (Vec<NodePull<'a>>, Vec<Unchecked>) {
    let registries = Registries::with(&settings.public_registries);
    let credentials = Credentials::of(facts);
    let rescuer = Rescuer::new(settings.policy.as_ref(), facts);
    let are_dropped = |origins: &[Origin]| {
        origins.iter().all(|Origin { root, file }| facts.is_dropped(root.as_deref(), file))
    };
    let mut unchecked = Vec::new();
    let mut node_pull = |step: &'a Step, private: &[&'a StepImage], site: Site<'a>| {
        let is_deployed = |origins: &[Origin]| {
            let is_left_behind = are_dropped(origins) && !are_dropped(&step.origins);
            if is_left_behind { Answer::No } else { environments.deploys(&site, origins) }
        };
        let keyring = credentials.keyring(step, &is_deployed);
        // With a key, its reader has said so.
        if let Some((open, _)) = keyring.pull_secrets.iter().find(|(named, _)| named.name.is_hole())
            && step.key.is_none()
            && !site.candidates.is_empty()
        {
            let message = format!("step `{}` may get a pull secret here", step.name);
            unchecked.push(Unchecked::new(
                open.place.clone(),
                Cause::Unfollowed,
                Hides::Fault,
                message,
            ));
        }
        let unserved = private.iter().filter_map(|&image| {
            let mut objections = keyring.objections(&image.reference)?;
            let mut rescue = rescuer.rescue(step, image, &credentials, &is_deployed);
            objections.extend(rescue.take_if(|_| image.is_resolved_early).map(|_| TOO_LATE.into()));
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
    (pulls, unchecked)
}

impl<'a> NodePull<'a> {
    pub fn images(&self) -> impl Iterator<Item = &'a StepImage> {
        std::iter::once(self.image).chain(self.more_images.iter().copied())
    }
}
