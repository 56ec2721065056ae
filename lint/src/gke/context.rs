//! All that a rule about image pulls may look at.

use std::sync::OnceLock;

use credhook_policy::Policy;

use super::facts::{Answer, Facts};
use super::placement::{Declared, Fleet};
use super::pulls::access::AccessReview;
use super::pulls::egress::{self, Stranded};
use super::pulls::{self, NodePull};
use crate::model::{Cause, Hides, Place, Unchecked};

/// What the user told us beyond the files.
#[derive(Default)]
pub(crate) struct Settings {
    /// Registry prefixes that need no credentials, besides the built-in ones.
    pub public_registries: Vec<String>,
    /// What credhook will do to pods.
    pub policy: Option<Policy>,
    pub environments: Vec<Declared>,
}

pub(crate) struct Context<'a> {
    pub head: &'a Facts,
    pub base: Option<&'a Facts>,
    pub(super) settings: &'a Settings,
    node_pulls: OnceLock<(Vec<NodePull<'a>>, Vec<Unchecked>)>,
    access: OnceLock<AccessReview<'a>>,
    fleet: OnceLock<Fleet<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(head: &'a Facts, base: Option<&'a Facts>, settings: &'a Settings) -> Self {
        let (node_pulls, access, fleet) = Default::default();
        Self { head, base, settings, node_pulls, access, fleet }
    }

    /// The base by itself.
    pub(super) fn of_base(&self) -> Option<Self> {
        Some(Self::new(self.base?, None, self.settings))
    }

    /// Each step whose private image the node must pull.
    pub(super) fn node_pulls(&self) -> &[NodePull<'a>] {
        &self.pulls().0
    }

    fn pulls(&self) -> &(Vec<NodePull<'a>>, Vec<Unchecked>) {
        let environments = &self.fleet().environments;
        self.node_pulls.get_or_init(|| pulls::node_pulls(self.head, self.settings, environments))
    }

    pub(super) fn access(&self) -> &AccessReview<'a> {
        self.access.get_or_init(|| AccessReview::of(self))
    }

    /// The pulls that the rules could not judge. One that hides a pool puts the verdict in doubt.
    pub fn unchecked(&self) -> Vec<Unchecked> {
        let unchecked = |place: &Place, message| {
            Unchecked::new(place.clone(), Cause::Unfollowed, Hides::Pool, message)
        };
        let homeless = self.node_pulls().iter().filter(|NodePull { step, site, .. }| {
            !site.candidates.is_empty() && self.fleet().pools_for(&step.placement, site).is_empty()
        });
        let homeless = homeless.map(|NodePull { step, .. }| {
            let why = "see its node selector, affinity, tolerations and GPUs";
            unchecked(&step.place, format!("step `{}` fits none of the pools: {why}", step.name))
        });
        let stranded =
            egress::stranded(self).into_iter().filter_map(|Stranded { isolation, .. }| {
                let name = &isolation.network.name;
                let message =
                    format!("whether this leads out of the network `{name}` is not known");
                Some(unchecked(&isolation.doubt?.place, message))
            });
        let noted = self.pulls().1.iter().chain(&self.access().unchecked).cloned();
        noted.chain(homeless).chain(stranded).chain(pulls::charts::unchecked(self)).collect()
    }

    pub(super) fn fleet(&self) -> &Fleet<'a> {
        self.fleet.get_or_init(|| Fleet::new(self.head, &self.settings.environments))
    }

    /// For each pool in order, a step that can land on it and needs its node to pull.
    pub(super) fn pods_by_pool(&self) -> Vec<Option<(&NodePull<'a>, Answer)>> {
        let unrescued = self.node_pulls().iter().filter(|pull| pull.rescue.is_none());
        self.fleet().pods_by_pool(unrescued.map(|pull| (&pull.step.placement, &pull.site, pull)))
    }
}
