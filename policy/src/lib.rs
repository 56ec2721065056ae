//! What credhook decides: image references, selectors, pod patches and Profile plugins.
//!
//! Everything here is pure. A [`Policy`] is read once, and turns a [`Pod`] or a [`ProfileWrite`]
//! into a [`Decision`]. What it must know of the cluster, it asks a [`Cluster`].

mod cluster;
mod crd_guard;
mod decision;
mod fault;
mod forecast;
mod image;
mod image_pattern;
mod mode;
mod names;
mod narrowing;
mod patch;
mod pod;
mod policy;
mod profile;
mod rules;
mod selector;
#[cfg(test)]
mod tests;

pub use cluster::{
    Cluster, Fact, Labels, NoCluster, PullSecretFormat, SecretShape, ServiceAccount,
};
pub use crd_guard::{CrdLoss, CrdUpdate, PROFILE_CRD};
pub use decision::{Decision, Outcome, Step};
pub use forecast::{PlannedPod, Rescue};
pub use image::{Image, is_google_registry, is_loopback, without_port};
pub use image_pattern::{ImagePattern, ImagePatternError};
pub use names::{is_subdomain, wildcard_match};
pub use pod::{Owner, Pod, PodDefault};
pub use policy::{Needs, Policy};
pub use profile::{
    Effect, PluginKind, PluginPart, PluginProblem, Profile, ProfileWrite, Pruning, plugin_problems,
};
pub use rules::{CREDENTIAL_VARIABLES, PullSecretRule, Source};
pub use selector::Selector;
