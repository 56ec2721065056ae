//! All that a rule may look at.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use credhook_policy::Policy;

use super::admissions::{self, Admitted};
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
}

pub(crate) struct Context<'a> {
    pub head: &'a Facts,
    pub base: Option<&'a Facts>,
    pub settings: &'a Settings,
    by_kind: HashMap<(&'a str, &'a str), Vec<&'a CrdCopy>>,
    unknowns: Mutex<Vec<Unknown>>,
    // Analyses that several rules share. One that runs in parallel must be started by `rules::run`.
    pairs: OnceLock<Vec<Pair<'a>>>,
    admissions: OnceLock<Vec<Admitted<'a>>>,
    node_pulls: OnceLock<Vec<NodePull<'a>>>,
    fleet: OnceLock<Fleet<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(head: &'a Facts, base: Option<&'a Facts>, settings: &'a Settings) -> Self {
        let mut by_kind = pairing::by_kind(&settings.extra_crds);
        by_kind.extend(pairing::by_kind(&head.crds));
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
    pub fn pairs(&self) -> &[Pair<'a>] {
        self.pairs.get_or_init(|| {
            pairing::changed(&self.head.crds, self.base.map_or(&[], |base| &base.crds))
        })
    }

    /// Each object that has a CRD, with what the server would do with it.
    pub fn admissions(&self) -> &[Admitted<'a>] {
        self.admissions.get_or_init(|| admissions::admit_all(self))
    }

    /// Each step whose private image the node must pull.
    pub fn node_pulls(&self) -> &[NodePull<'a>] {
        self.node_pulls.get_or_init(|| pulls::node_pulls(self.head, self.settings))
    }

    pub fn fleet(&self) -> &Fleet<'a> {
        self.fleet.get_or_init(|| Fleet::new(&self.head.pools))
    }

    /// For each pool in order, a step that can land on it and needs its node to pull.
    pub fn visitors(&self) -> Vec<Option<(&NodePull<'a>, Answer)>> {
        let unrescued = self.node_pulls().iter().filter(|pull| pull.rescue.is_none());
        self.fleet().visitors(unrescued.map(|pull| (&pull.step.placement, pull)))
    }

    /// The copies of the CRD that `object` belongs to. A v1beta1 copy does not count beside a v1.
    pub fn copies_for<'s>(&'s self, object: &'s Object) -> &'s [&'a CrdCopy] {
        let by_kind: &HashMap<(&str, &str), Vec<&'a CrdCopy>> = &self.by_kind;
        by_kind.get(&(object.document.group(), object.document.kind())).map_or(&[], Vec::as_slice)
    }

    /// Records something that a rule could not check, for `--verbose`.
    pub fn unknown(&self, place: Place, message: impl Into<String>) {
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
        unknowns.dedup_by(|a, b| a.place == b.place && a.message == b.message);
        unknowns
    }
}
