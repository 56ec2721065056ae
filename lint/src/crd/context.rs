//! All that a rule about CRDs may look at.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crdlint_manifest::Path;
use crdlint_schema::{ApiServer, Crd};

use super::analysis::admissions::{self, Admitted};
use super::analysis::audits::Audits;
use super::analysis::copies::{ByKind, CopyIndex, GroupKind};
use super::analysis::installability::{self, Installability, Problems};
use super::analysis::installs::Installs;
use super::analysis::objects::{self, ObjectIndex};
use super::analysis::omissions::Omissions;
use super::analysis::pairing::{self, Pair, Pairing};
use super::analysis::upgrade::Upgrade;
use super::facts::{CrdCopy, Facts, Object, Release};
use super::given::Given;
use super::go::generated::{self, Generated};
use crate::model::{Cause, Hides, Place, Range, Unchecked};

pub(crate) struct Context<'a> {
    pub head: &'a Facts,
    pub base: Option<&'a Facts>,
    /// CRDs that are used but not linted.
    pub extra_crds: &'a [CrdCopy],
    pub server: &'a ApiServer,
    /// The versions of Kubernetes that the user named.
    pub range: Option<Range>,
    by_kind: ByKind<'a>,
    extra_by_kind: ByKind<'a>,
    upgrade: Option<Box<Upgrade<'a>>>,
    copies: CopyIndex<'a>,
    base_copies: CopyIndex<'a>,
    /// The copies in the base that a break may be following.
    pub(super) leaders: Mutex<Vec<&'a CrdCopy>>,
    unknowns: Mutex<Vec<Unchecked>>,
    shared: Shared<'a>,
}

/// What is worked out once for all rules. One that runs in parallel must be started by `prepare`.
#[derive(Default)]
struct Shared<'a> {
    pairing: OnceLock<Pairing<'a>>,
    admissions: OnceLock<Vec<Admitted<'a>>>,
    /// For each copy in the head.
    installability: OnceLock<Vec<OnceLock<Installability<'a>>>>,
    problems: OnceLock<Arc<Problems>>,
    generated: OnceLock<Vec<Generated<'a>>>,
    installs: OnceLock<Installs<'a>>,
    omissions: OnceLock<Omissions<'a>>,
    audits: OnceLock<Audits<'a>>,
    objects: OnceLock<ObjectIndex<'a>>,
    all_objects: OnceLock<ObjectIndex<'a>>,
    whole_objects: OnceLock<ObjectIndex<'a>>,
    first_objects: OnceLock<HashMap<(GroupKind<'a>, &'a str), &'a Object>>,
    kinds_with_status: OnceLock<HashSet<GroupKind<'a>>>,
}

impl<'a> Context<'a> {
    pub fn new(
        head: &'a Facts,
        base: Option<&'a Facts>,
        extra_crds: &'a [CrdCopy],
        server: &'a ApiServer,
        range: Option<Range>,
    ) -> Self {
        let base_copies = CopyIndex::of(base.map_or(&[], |base| &base.crds));
        let copies = match base {
            Some(base) => CopyIndex::changed(&head.crds, base, &base_copies),
            None => CopyIndex::of(&head.crds),
        };
        Self {
            head,
            base,
            extra_crds,
            server,
            range,
            by_kind: copies.by_kind(&head.crds),
            extra_by_kind: CopyIndex::of(extra_crds).by_kind(extra_crds),
            upgrade: None,
            copies,
            base_copies,
            leaders: Mutex::default(),
            unknowns: Mutex::default(),
            shared: Shared::default(),
        }
    }

    /// With the old side of the CRDs that are given.
    pub fn upgrading(mut self, given: &'a Given) -> Self {
        if !(given.new.crds.is_empty() && given.old.crds.is_empty()) {
            self.upgrade = Some(Box::new(Upgrade::of(given, &self)));
        }
        self
    }

    pub(super) fn upgrade(&self) -> Option<&Upgrade<'a>> {
        self.upgrade.as_deref()
    }

    /// The given copies of the CRD that `object` belongs to.
    pub(super) fn given_copies(&self, object: &'a Object) -> &[&'a CrdCopy] {
        self.extra_by_kind.get(&GroupKind::of(object)).map_or(&[], Vec::as_slice)
    }

    /// A thread that waits inside a parallel analysis could pick up a rule that waits for it in
    /// turn, so this comes before the rules. A base takes over what it shares with its `head`.
    pub(super) fn prepare(&self, head: Option<&Context<'_>>) {
        self.shared
            .problems
            .get_or_init(|| head.map(Context::problems).cloned().unwrap_or_default());
        let known = head.map_or(&[][..], Context::admissions);
        self.shared.admissions.get_or_init(|| admissions::admit_all(self, known));
    }

    fn problems(&self) -> &Arc<Problems> {
        self.shared.problems.get_or_init(Arc::default)
    }

    pub(super) fn copies(&self) -> &CopyIndex<'a> {
        &self.copies
    }

    /// Empty without a base.
    pub(super) fn base_copies(&self) -> &CopyIndex<'a> {
        &self.base_copies
    }

    /// Each CRD that differs from its base, with that base.
    pub(super) fn pairs(&self) -> &[Pair<'a>] {
        &self.pairing().changed
    }

    /// How many CRDs are held against a base.
    pub fn compared(&self) -> usize {
        self.pairing().compared.len()
    }

    /// What a copy in the head was in the base, changed or not.
    pub(super) fn predecessor(&self, copy: &CrdCopy) -> Option<&'a CrdCopy> {
        base_of(&self.pairing().compared, copy)
    }

    /// The copies in the head that count for each kind.
    pub(super) fn kinds_in_head(&self) -> impl Iterator<Item = &Vec<&'a CrdCopy>> {
        self.by_kind.values()
    }

    fn pairing(&self) -> &Pairing<'a> {
        let is_apart = self.base.is_some_and(|base| base.is_apart);
        self.shared.pairing.get_or_init(|| {
            pairing::pair(&self.head.crds, &self.copies, self.base_crds(), is_apart)
        })
    }

    /// What a copy in the head was in the base, if that differs.
    pub(super) fn changed_from(&self, copy: &CrdCopy) -> Option<&'a CrdCopy> {
        base_of(self.pairs(), copy)
    }

    /// The copies in the base; none without one.
    pub(super) fn base_crds(&self) -> &'a [CrdCopy] {
        self.base.map_or(&[], |base| &base.crds)
    }

    /// The releases that users have; none if everything counts as released.
    pub(super) fn releases(&self) -> &'a [Release] {
        self.base.map_or(&[], |base| &base.releases)
    }

    /// The objects of the inputs, and then those of the base.
    fn objects_of_both_sides(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        [self.head].into_iter().chain(self.base).flat_map(|facts| &facts.objects)
    }

    /// The objects of the inputs, as evidence.
    pub(super) fn objects(&self) -> &ObjectIndex<'a> {
        self.shared.objects.get_or_init(|| ObjectIndex::of(&self.head.objects))
    }

    /// Those of the base too.
    pub(super) fn all_objects(&self) -> &ObjectIndex<'a> {
        self.shared.all_objects.get_or_init(|| ObjectIndex::of(self.objects_of_both_sides()))
    }

    /// Those of both sides that the server would judge as they are written.
    pub(super) fn whole_objects(&self) -> &ObjectIndex<'a> {
        let whole =
            || self.objects_of_both_sides().filter(|object| objects::is_whole(self, object));
        self.shared.whole_objects.get_or_init(|| ObjectIndex::of(whole()))
    }

    /// Whether an object of `crd`, on either side, has something in its status.
    pub(super) fn has_object_with_status(&self, crd: &Crd) -> bool {
        let has_status = |object: &&Object| {
            object
                .document
                .root()
                .get("status")
                .is_some_and(|status| status.entries().next().is_some())
        };
        let kinds: &HashSet<GroupKind<'_>> = self.shared.kinds_with_status.get_or_init(|| {
            self.objects_of_both_sides().filter(has_status).map(GroupKind::of).collect()
        });
        kinds.contains(&GroupKind::defined_by(crd))
    }

    /// The first object among the inputs that is written in this version of `crd`.
    pub(super) fn object_in(&self, crd: &Crd, version: &str) -> Option<&'a Object> {
        let first: &HashMap<(GroupKind<'_>, &str), &'a Object> =
            self.shared.first_objects.get_or_init(|| {
                let key =
                    |object: &'a Object| (GroupKind::of(object), object.document.group_version().1);
                self.head.objects.iter().rev().map(|object| (key(object), object)).collect()
            });
        first.get(&(GroupKind::defined_by(crd), version)).copied()
    }

    pub(super) fn installs(&self) -> &Installs<'a> {
        self.shared.installs.get_or_init(|| Installs::of(self))
    }

    pub(super) fn omissions(&self) -> &Omissions<'a> {
        self.shared.omissions.get_or_init(|| Omissions::of(self))
    }

    pub(super) fn audits(&self) -> &Audits<'a> {
        self.shared.audits.get_or_init(|| Audits::of(self))
    }

    /// Each object that has a CRD, with what the server would do with it.
    pub(super) fn admissions(&self) -> &[Admitted<'a>] {
        self.shared.admissions.get_or_init(|| admissions::admit_all(self, &[]))
    }

    /// What each version of Kubernetes would say to a copy in the head.
    pub(super) fn installability(&self, copy: &CrdCopy) -> Option<&Installability<'a>> {
        let (copies, installability) = (&self.head.crds, &self.shared.installability);
        let all = installability.get_or_init(|| copies.iter().map(|_| OnceLock::new()).collect());
        let index = copies.binary_search_by_key(&copy.address(), CrdCopy::address).ok()?;
        Some(all[index].get_or_init(|| installability::of(self, &copies[index], self.problems())))
    }

    /// Each version of a CRD that has a Go type, beside that type.
    pub(super) fn generated(&self) -> &[Generated<'a>] {
        self.shared
            .generated
            .get_or_init(|| generated::generated(&self.head.go, &self.head.crds, &self.copies))
    }

    /// The versions of Kubernetes that a CRD is meant for.
    pub(super) fn range_of(&self, copy: &CrdCopy) -> Range {
        self.range.or(copy.declared_range()).unwrap_or_default()
    }

    /// The copies of the CRD that `object` belongs to. See [`CopyIndex::by_kind`] for which count.
    pub fn copies_for<'s>(&'s self, object: &'s Object) -> &'s [&'a CrdCopy] {
        let sides: [&HashMap<GroupKind<'_>, Vec<&'a CrdCopy>, _>; 2] =
            [&self.by_kind, &self.extra_by_kind];
        sides
            .into_iter()
            .find_map(|side| side.get(&GroupKind::of(object)))
            .map_or(&[], Vec::as_slice)
    }

    /// Records something that a rule could not check, for `--verbose`.
    pub(super) fn unchecked(&self, place: Place, cause: Cause, message: impl Into<String>) {
        let unchecked = Unchecked::new(place, cause, Hides::Fault, message);
        self.unknowns.lock().unwrap_or_else(PoisonError::into_inner).push(unchecked);
    }

    /// Whether some CRD, on either side, could not be read or built to the end.
    pub fn is_in_doubt(&self) -> bool {
        [self.head].into_iter().chain(self.base).any(|facts| {
            facts.crds.iter().any(|copy| copy.doubts_that_matter().next().is_some())
                || facts.unparsed.iter().any(|file| file.hides != Hides::Nothing)
        })
    }

    /// All that the rules could not work out, and the steps of a build that were not followed.
    pub fn into_unknowns(self) -> Vec<Unchecked> {
        let crds =
            self.head.crds.iter().chain(self.base_crds()).flat_map(CrdCopy::doubts_that_matter);
        let objects = self
            .head
            .objects
            .iter()
            .filter(|object| !object.doubts.is_empty() && !self.copies_for(object).is_empty());
        let of_objects = objects.filter_map(|object| {
            object.doubts.iter().find(|doubt| !Path::from(["metadata"]).covers(&doubt.at))
        });
        let old = self
            .base
            .iter()
            .flat_map(|base| &base.unparsed)
            .filter(|file| file.hides != Hides::Nothing);
        let old = old.map(|file| Unchecked {
            message: format!("in the base: {}", file.message),
            ..file.clone()
        });
        let mut unknowns: Vec<_> = crds.chain(of_objects).cloned().chain(old).collect();
        unknowns.extend(self.unknowns.into_inner().unwrap_or_else(PoisonError::into_inner));
        unknowns
    }
}

/// `pairs` are in the order of the head's copies, and so of their addresses.
fn base_of<'a>(pairs: &[Pair<'a>], copy: &CrdCopy) -> Option<&'a CrdCopy> {
    Some(pairs[pairs.binary_search_by_key(&copy.address(), |pair| pair.head.address()).ok()?].base)
}
