//! Which breaks against the base are new to users: not those in what no release had, nor those
//! that a copy only repeats.

use std::ptr;
use std::sync::Arc;

use crdlint_schema::Loss;
use rayon::prelude::*;

use super::copies::{by_name, prefer};
use super::pairing::Pair;
use crate::crd::Context;
use crate::crd::facts::{CrdCopy, Release};
use crate::model::{Finding, Severity};

/// Whether a break against the base, and one against another old copy, are one break.
pub(crate) type IsSame = fn(&Finding, &Finding) -> bool;

/// The findings of `of_pair` in each changed copy. A break is a note unless the same comparison
/// finds it against what users have.
pub(crate) fn breaks<'a>(
    context: &Context<'a>,
    is_same: IsSame,
    of_pair: impl Fn(Pair<'a>) -> Vec<Finding> + Sync,
) -> Vec<Finding> {
    let weighed = |&pair: &Pair<'a>| {
        let mut findings = of_pair(pair);
        if findings.iter().all(|it| it.severity == Severity::Note) {
            return findings;
        }
        let released = released(context, pair.base).map(|old| (old, unreleased(context)));
        let leaders = leaders(context, pair).into_iter().map(|leader| {
            let file = leader.document.source.file();
            (vec![leader], format!("this copy only catches up: the base had this in {file}"))
        });
        for (olds, reason) in leaders.chain(released) {
            let mut unconfirmed: Vec<_> =
                findings.iter_mut().filter(|it| it.severity > Severity::Note).collect();
            for old in olds {
                unconfirmed.retain(|it| !keeps_witness(context, old, it));
                if unconfirmed.is_empty() {
                    break;
                }
                let mut found = of_pair(Pair { base: old, ..pair });
                // A doubt makes notes of breaks that may well be real.
                let is_in_doubt = old.doubts_that_matter().next().is_some();
                found.retain(|it| is_in_doubt || it.severity > Severity::Note);
                unconfirmed.retain(|it| {
                    !found.iter().any(|other| it.version == other.version && is_same(it, other))
                });
            }
            unconfirmed.into_iter().for_each(|it| it.excuse(reason.clone()));
        }
        findings
    };
    context.pairs().par_iter().flat_map_iter(weighed).collect()
}

pub(crate) fn has_same_cause(one: &Finding, other: &Finding) -> bool {
    (&one.path, &one.cause) == (&other.path, &other.cause)
}

/// Whether either is at or below the other's place in an object.
pub(crate) fn overlaps(one: &Finding, other: &Finding) -> bool {
    one.path.as_ref().zip(other.path.as_ref()).is_some_and(|(a, b)| a.covers(b) || b.covers(a))
}

/// Makes a note of a finding about all of the base's copy `old`, if no release had one like it.
pub(crate) fn if_released(
    context: &Context<'_>,
    old: &CrdCopy,
    is_alike: impl Fn(&CrdCopy) -> bool,
    mut finding: Finding,
) -> Finding {
    if released(context, old).is_some_and(|copies| !copies.into_iter().any(is_alike)) {
        finding.excuse(unreleased(context));
    }
    finding
}

/// What the base's copy `old` was in each release; `None` if everything counts as released.
pub(crate) fn released<'a>(context: &Context<'a>, old: &CrdCopy) -> Option<Vec<&'a CrdCopy>> {
    let in_release = |release: &'a Release| {
        let mut copies: Vec<_> =
            release.crds.iter().filter(|it| it.crd.name == old.crd.name).collect();
        prefer(&mut copies, |it| it.file() == old.file());
        prefer(&mut copies, |it| !it.role.is_snapshot);
        prefer(&mut copies, |it| it.role.channel == old.role.channel);
        copies
    };
    let releases = context.releases();
    (!releases.is_empty()).then(|| releases.iter().flat_map(in_release).collect())
}

fn unreleased(context: &Context<'_>) -> String {
    let names: Vec<_> = context.releases().iter().map(|it| &*it.name).collect();
    format!("this breaks nothing that was released in {}", names.join(" or "))
}

/// The object that proves a break proves it against every copy that takes it whole.
fn keeps_witness(context: &Context<'_>, old: &CrdCopy, finding: &Finding) -> bool {
    finding.witness.as_ref().filter(|_| finding.severity == Severity::Error).is_some_and(|it| {
        let admission = context.server.admit(&old.crd, it);
        admission.violations.is_empty() && admission.pruned.is_empty()
    })
}

/// The other copies in the base that `pair` may be following: each now has all that it has.
fn leaders<'a>(context: &Context<'a>, Pair { base, head }: Pair<'a>) -> Vec<&'a CrdCopy> {
    // A chart or a bundle is made from a generator's file, and never that from them.
    let is_derived = |copy: &CrdCopy| copy.install.chart.is_some() || copy.install.is_in_bundle;
    let may_lead = |other: &&CrdCopy| {
        other.crd.name == head.crd.name
            && other.file() != base.file()
            && !other.role.is_snapshot
            && !other.role.is_in_test_folder
            && other.role.channel.is_none_or(|it| Some(it) == head.role.channel)
            && (is_derived(head) || !is_derived(other))
    };
    let has_all = |other: &CrdCopy| {
        let losses = || context.server.compare(&head.crd, &other.crd).losses(&[]);
        head.crd.versions.iter().all(|it| other.crd.version(&it.name).is_some())
            && !losses().iter().any(Loss::is_meant_to_be_kept)
    };
    let is_ahead = |other: &&CrdCopy| {
        let mut now = context.pairs().iter().filter(|pair| ptr::eq(pair.base, *other));
        other.crd.versions != base.crd.versions
            && (has_all(other) || now.any(|pair| has_all(pair.head)))
    };
    context.base_crds().iter().filter(may_lead).filter(is_ahead).collect()
}

/// The copies in the base that are not in the head as they were, which a release is read for.
pub(crate) fn touched<'a>(head: &[CrdCopy], base: &'a [CrdCopy]) -> Vec<&'a CrdCopy> {
    let now = by_name(head);
    let is_as_before = |old: &CrdCopy| {
        let copies = now.get(old.crd.name.as_str()).into_iter().flatten();
        let mut in_place =
            copies.filter(|it| it.file() == old.file() && it.install.roots == old.install.roots);
        in_place.any(|it| Arc::ptr_eq(&it.crd, &old.crd) || it.crd == old.crd)
    };
    base.iter().filter(|old| !is_as_before(old)).collect()
}
