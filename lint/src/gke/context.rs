//! All that a rule about image pulls may look at.

use std::sync::OnceLock;

use credhook_policy::Policy;

use super::facts::Facts;
use super::placement::{Answer, Declared, Fleet};
use super::pulls::{self, NodePull};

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
    settings: &'a Settings,
    node_pulls: OnceLock<Vec<NodePull<'a>>>,
    fleet: OnceLock<Fleet<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(head: &'a Facts, base: Option<&'a Facts>, settings: &'a Settings) -> Self {
        Self { head, base, settings, node_pulls: OnceLock::new(), fleet: OnceLock::new() }
    }

    /// The base by itself.
    pub(super) fn of_base(&self) -> Option<Self> {
        Some(Self::new(self.base?, None, self.settings))
    }

    /// Each step whose private image the node must pull.
    pub(super) fn node_pulls(&self) -> &[NodePull<'a>] {
        let environments = &self.fleet().environments;
        self.node_pulls.get_or_init(|| pulls::node_pulls(self.head, self.settings, environments))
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
