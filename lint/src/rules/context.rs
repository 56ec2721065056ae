//! All that a rule may look at.

use std::collections::HashMap;
use std::ptr;
use std::sync::{Mutex, OnceLock, PoisonError};

use crdlint_schema::ApiServer;
use credhook_policy::Policy;

use super::admissions::{self, Admitted};
use super::copies::{self, ByKind, GroupKind};
use super::pairing::{self, Pair};
use super::pulls::{self, NodePull};
use crate::facts::{CrdCopy, Facts, Object, Unknown};
use crate::placement::{Answer, Fleet};
use crate::source::Place;

/// What the user told us beyond the files.
#[derive(Default)]
pub(crate) struct Settings {
    /// CRDs that are used but not linted.
    pub extra_crds: Vec<CrdCopy>,
    /// Registry prefixes that need no credentials, besides the built-in ones.
    pub public_registries: Vec<String>,
    /// What credhook will do to pods.
    pub policy: Option<Policy>,
    pub server: ApiServer,
}

pub(crate) struct Context<'a> {
    pub head: &'a Facts,
    pub base: Option<&'a Facts>,
    pub settings: &'a Settings,
    by_kind: ByKind<'a>,
    unknowns: Mutex<Vec<Unknown>>,
    // Analyses that several rules share. One that runs in parallel must be started by `rules::run`.
    pairs: OnceLock<Vec<Pair<'a>>>,
    admissions: OnceLock<Vec<Admitted<'a>>>,
    node_pulls: OnceLock<Vec<NodePull<'a>>>,
    fleet: OnceLock<Fleet<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(head: &'a Facts, base: Option<&'a Facts>, settings: &'a Settings) -> Self {
        let mut by_kind = copies::by_kind(&settings.extra_crds);
        by_kind.extend(copies::by_kind(&head.crds));
        Self {
            head,
            base,
            settings,
            by_kind,
            unknowns: Mutex::default(),
            pairs: OnceLock::new(),
            admissions: OnceLock::new(),
            node_pulls: OnceLock::new(),
            fleet: OnceLock::new(),
        }
    }

    /// Each CRD that differs from its base, with that base.
    pub(super) fn pairs(&self) -> &[Pair<'a>] {
        self.pairs.get_or_init(|| pairing::changed(&self.head.crds, self.base_crds()))
    }

    /// What a copy in the head was in the base, if that differs.
    pub(super) fn changed_from(&self, copy: &CrdCopy) -> Option<&'a CrdCopy> {
        // The pairs are in the order of the head's copies, and so of their addresses.
        let pairs = self.pairs();
        let found =
            pairs.binary_search_by_key(&ptr::from_ref(copy), |pair| ptr::from_ref(pair.head));
        Some(pairs[found.ok()?].base)
    }

    /// The copies in the base; none without one.
    pub(super) fn base_crds(&self) -> &'a [CrdCopy] {
        self.base.map_or(&[], |base| &base.crds)
    }

    /// The objects of the inputs, and then those of the base.
    pub(super) fn objects_of_both_sides(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        [self.head].into_iter().chain(self.base).flat_map(|facts| &facts.objects)
    }

    /// Each object that has a CRD, with what the server would do with it.
    pub(super) fn admissions(&self) -> &[Admitted<'a>] {
        self.admissions.get_or_init(|| {
            admissions::admit_all(&self.settings.server, &self.head.objects, &self.by_kind)
        })
    }

    /// Each step whose private image the node must pull.
    pub(super) fn node_pulls(&self) -> &[NodePull<'a>] {
        let Settings { public_registries, policy, .. } = self.settings;
        self.node_pulls
            .get_or_init(|| pulls::node_pulls(self.head, public_registries, policy.as_ref()))
    }

    pub(super) fn fleet(&self) -> &Fleet<'a> {
        self.fleet.get_or_init(|| Fleet::new(&self.head.pools))
    }

    /// For each pool in order, a step that can land on it and needs its node to pull.
    pub(super) fn visitors(&self) -> Vec<Option<(&NodePull<'a>, Answer)>> {
        let unrescued = self.node_pulls().iter().filter(|pull| pull.rescue.is_none());
        self.fleet().visitors(unrescued.map(|pull| (&pull.step.placement, pull)))
    }

    /// The copies of the CRD that `object` belongs to. A v1beta1 copy does not count beside a v1.
    pub fn copies_for<'s>(&'s self, object: &'s Object) -> &'s [&'a CrdCopy] {
        let by_kind: &HashMap<GroupKind<'_>, Vec<&'a CrdCopy>> = &self.by_kind;
        by_kind.get(&GroupKind::of(object)).map_or(&[], Vec::as_slice)
    }

    /// Records something that a rule could not check, for `--verbose`.
    pub(super) fn unknown(&self, place: Place, message: impl Into<String>) {
        self.unknowns
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(Unknown { place, message: message.into() });
    }

    /// All that the readers and the rules could not work out.
    pub fn into_unknowns(self) -> Vec<Unknown> {
        let mut unknowns = self.unknowns.into_inner().unwrap_or_else(PoisonError::into_inner);
        unknowns.extend(self.head.unknowns.iter().cloned());
        unknowns.sort_by_cached_key(|Unknown { place, message }| {
            (place.source.path.clone(), place.in_file().span.start, message.clone())
        });
        unknowns.dedup_by(|later, earlier| {
            later.place == earlier.place && later.message == earlier.message
        });
        unknowns
    }
}
