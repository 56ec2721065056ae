//! Which breaks against the base hurt users: not those in what no release had or what never worked,
//! nor those that only follow Kubernetes or another copy.

use std::ptr;
use std::sync::{Arc, PoisonError};

use crdlint_schema::Loss;

use super::copies::{CopyIndex, are_alike, by_name, distinct, prefer};
use super::pairing::Pair;
use super::templates::Templates;
use super::upstream::Typed;
use super::{archive, upstream};
use crate::crd::Context;
use crate::crd::facts::{CrdCopy, Facts, Release};
use crate::crd::go::decoded::as_decoded;
use crate::model::{Finding, Reason, Severity};

/// How many of the copies that differ from one are asked whether it follows them.
const MOST_LEADERS: usize = 8;

/// Whether a break against the base, and one against another old copy, are one break.
pub(crate) type IsSame = fn(&Finding, &Finding) -> bool;

/// A copy that users have, with its release. Without one it is the base's.
type InUse<'a> = (&'a CrdCopy, Option<&'a Release>);

/// What `compare` finds in a changed copy. A break has a reason not to block, unless the same
/// comparison finds it against what users have. If these `are_refusals`, that is only what the Go
/// types could decode.
pub(crate) fn of<'a>(
    context: &Context<'a>,
    pair: Pair<'a>,
    is_same: IsSame,
    are_refusals: bool,
    compare: impl Fn(Pair<'_>) -> Vec<Finding>,
) -> Vec<Finding> {
    let mut findings = compare(pair);
    let open = |findings: &[Finding]| {
        Vec::from_iter((0..findings.len()).filter(|&at| findings[at].reasons.is_empty()))
    };
    // Of the findings at some positions, those that are no break against any of `olds`.
    let unconfirmed = |findings: &[Finding], mut unconfirmed: Vec<usize>, olds: Vec<&CrdCopy>| {
        for old in olds {
            if are_alike(&old.crd, &pair.base.crd) {
                return Vec::new();
            }
            unconfirmed.retain(|&at| !keeps_witness(context, old, &findings[at]));
            if unconfirmed.is_empty() {
                break;
            }
            let against_old = compare(Pair { base: old, ..pair });
            let confirms = |other: &Finding, finding: &Finding| match finding.stands() {
                true => other.stands() && is_same(finding, other),
                // The configuration may raise a note, whose path may be only an example.
                false => is_same(finding, other) || finding.cause == other.cause,
            };
            unconfirmed.retain(|&at| {
                let finding = &findings[at];
                !against_old
                    .iter()
                    .any(|other| finding.version == other.version && confirms(other, finding))
            });
        }
        unconfirmed
    };
    if let Some(olds) = released(context, pair.base) {
        for at in unconfirmed(&findings, open(&findings), olds) {
            findings[at].add_reason(Reason::Unreleased, unreleased(context));
        }
    }
    let needs_go = !context.head.go.is_empty() && findings.iter().any(Finding::stands);
    let in_use = if needs_go { in_use(context, pair.base) } else { Vec::new() };
    let new = (pair.head, &context.head.go);
    let evidence = |at: usize| {
        let by_old = in_use
            .iter()
            .map(|&old| upstream::evidence(&findings[at], || typed(context, old), new));
        Some((at, Vec::from_iter(by_old))).filter(|(_, by_old)| by_old.iter().any(Option::is_some))
    };
    let mut followed: Vec<_> = open(&findings).into_iter().filter_map(evidence).collect();
    // Another release may have the newer Kubernetes, and the field all the same.
    for (position, &(old, _)) in in_use.iter().enumerate() {
        let own = followed.iter().filter(|(_, by_old)| by_old[position].is_none());
        let spared = unconfirmed(&findings, own.map(|&(at, _)| at).collect(), vec![old]);
        followed
            .retain(|(at, by_old)| by_old[position].is_some() || spared.binary_search(at).is_ok());
    }
    for (at, by_old) in followed {
        let why = by_old.into_iter().flatten().next();
        findings[at].add_reason(Reason::Upstream, why.unwrap_or_default());
    }
    // One release that could decode a value settles it, and the Go types of the rest stay unread.
    let (mut refusals, mut is_decoded) =
        (if are_refusals { open(&findings) } else { Vec::new() }, false);
    for &old in &in_use {
        if refusals.is_empty() {
            break;
        }
        let (old, types) = typed(context, old);
        let decoded = as_decoded(old, types, &pair.head.crd);
        is_decoded |= decoded.is_some();
        refusals = unconfirmed(&findings, refusals, vec![decoded.as_ref().unwrap_or(old)]);
    }
    for at in refusals.into_iter().filter(|_| is_decoded) {
        let why = "the Go type could not decode what is now refused, or had no such field";
        findings[at].add_reason(Reason::NeverWorked, why);
    }
    let leaders = if open(&findings).is_empty() { Vec::new() } else { copies_ahead(context, pair) };
    for leader in leaders {
        let lacking = unconfirmed(&findings, open(&findings), vec![leader]);
        if !lacking.is_empty() {
            context.leaders.lock().unwrap_or_else(PoisonError::into_inner).push(leader);
        }
        let never_had = unconfirmed(&findings, lacking.clone(), earlier(context, leader));
        let file = leader.document.source.file();
        for at in lacking.into_iter().filter(|at| never_had.binary_search(at).is_err()) {
            let why = format!("{file} had what this breaks, and gave it up before this change");
            findings[at].add_reason(Reason::CatchesUp, why);
        }
    }
    findings
}

pub(crate) fn has_same_cause(one: &Finding, other: &Finding) -> bool {
    (&one.path, &one.cause) == (&other.path, &other.cause)
}

/// Whether either is at or below the other's place in an object.
pub(crate) fn overlaps(one: &Finding, other: &Finding) -> bool {
    one.path.as_ref().zip(other.path.as_ref()).is_some_and(|(a, b)| a.covers(b) || b.covers(a))
}

/// A finding about all of the base's copy `old` does not block if no release had one like it.
pub(crate) fn weigh_removal(
    context: &Context<'_>,
    old: &CrdCopy,
    is_alike: fn(&CrdCopy, &CrdCopy) -> bool,
    finding: &mut Finding,
) {
    if released(context, old).is_some_and(|copies| !copies.iter().any(|copy| is_alike(copy, old))) {
        finding.add_reason(Reason::Unreleased, unreleased(context));
    }
}

/// What the base's copy `old` was in each release; `None` if everything counts as released.
pub(crate) fn released<'a>(context: &Context<'a>, old: &CrdCopy) -> Option<Vec<&'a CrdCopy>> {
    let copies = context.releases().iter().flat_map(|release| in_release(release, old));
    are_releases_known(context, old).then(|| copies.collect())
}

fn are_releases_known(context: &Context<'_>, old: &CrdCopy) -> bool {
    let releases = context.releases();
    !releases.is_empty() && releases.iter().all(|release| !release.unread.contains(&old.crd.name))
}

fn in_release<'a>(release: &'a Release, old: &CrdCopy) -> Vec<&'a CrdCopy> {
    let mut copies =
        Vec::from_iter(release.crds.iter().filter(|copy| copy.crd.name == old.crd.name));
    prefer(&mut copies, |copy| copy.file() == old.file());
    copies
}

/// What users have of the base's copy `old`, which stands in where a release's could not be read.
fn in_use<'a>(context: &Context<'a>, old: &'a CrdCopy) -> Vec<InUse<'a>> {
    let released = context.releases().iter().flat_map(|release| {
        let stands_in =
            release.unread.contains(&old.crd.name) && !release.too_early.contains(&old.crd.name);
        let copies = in_release(release, old).into_iter().chain(stands_in.then_some(old));
        copies.map(move |copy| (copy, Some(release)))
    });
    let mut all: Vec<_> = released.collect();
    all.extend((all.is_empty() && !are_releases_known(context, old)).then_some((old, None)));
    all
}

/// Reads the Go types of its release.
fn typed<'a>(context: &Context<'a>, (copy, release): InUse<'a>) -> Typed<'a> {
    (copy, release.map_or(&context.base.unwrap_or(context.head).go, |release| &release.go))
}

fn unreleased(context: &Context<'_>) -> String {
    let names: Vec<_> = context.releases().iter().map(|release| &*release.name).collect();
    format!("this breaks nothing that was released in {}", names.join(" or "))
}

/// The object that proves a break proves it against every copy that takes it whole.
fn keeps_witness(context: &Context<'_>, old: &CrdCopy, finding: &Finding) -> bool {
    finding.witness.as_ref().filter(|_| finding.own_severity() == Severity::Error).is_some_and(
        |witness| {
            let admission = context.server.admit(&old.crd, witness);
            admission.violations.is_empty() && admission.pruned.is_empty()
        },
    )
}

/// What `leader` was in a release or in git's history.
fn earlier<'a>(context: &Context<'a>, leader: &CrdCopy) -> Vec<&'a CrdCopy> {
    let is_leader = |old: &&CrdCopy| {
        (&old.crd.name, old.file()) == (&leader.crd.name, leader.file())
            && (old.install.roots == leader.install.roots
                || !old.has_other_forms && !leader.has_other_forms)
    };
    let all = context.base.iter().flat_map(|base| &base.earlier);
    distinct(&Vec::from_iter(all.filter(is_leader).filter(|old| is_known(old))))
}

fn is_known(copy: &CrdCopy) -> bool {
    copy.has_schema() && copy.doubts_that_matter().next().is_none()
}

/// The other copies in the base that `pair` may be following: each now has all that it has.
pub(crate) fn copies_ahead<'a>(
    context: &Context<'a>,
    Pair { base, head }: Pair<'a>,
) -> Vec<&'a CrdCopy> {
    let may_lead = |other: &&CrdCopy| {
        other.file() != base.file() && !context.base_copies().is_archived(other) && is_known(other)
    };
    let has_all = |other: &CrdCopy| {
        let losses = || context.server.compare(&head.crd, &other.crd).losses(&[]);
        head.crd.versions.iter().all(|own| other.crd.version(&own.name).is_some())
            && !losses().iter().any(Loss::is_meant_to_be_kept)
    };
    let is_ahead = |other: &&CrdCopy| {
        let mut now = context.pairs().iter().filter(|pair| ptr::eq(pair.base, *other));
        has_all(other) || now.any(|pair| has_all(pair.head))
    };
    context
        .base_copies()
        .named(&head.crd.name)
        .iter()
        .copied()
        .filter(|other| other.crd.versions != base.crd.versions)
        .filter(may_lead)
        .take(MOST_LEADERS)
        .filter(is_ahead)
        .collect()
}

/// The copies in the base that are not in the head as they were, that a series goes on from, or
/// that a chart uses anew. A release is read for these.
pub(crate) fn touched<'a>(head: &Facts, base: &'a Facts) -> Vec<&'a CrdCopy> {
    let (templates, head, base) = (Templates::of([head, base]), &head.crds, &base.crds);
    let now = by_name(head);
    let is_as_before = |old: &CrdCopy| {
        let copies = now.get(old.crd.name.as_str()).into_iter().flatten();
        let mut in_place =
            copies.filter(|copy| copy.file() == old.file() && copy.install.is_like(&old.install));
        in_place.any(|copy| Arc::ptr_eq(&copy.crd, &old.crd) || copy.crd == old.crd)
    };
    let before = CopyIndex::of(base);
    let added = head.iter().filter(|copy| before.in_place_of(copy).next().is_none());
    let succeeded = added.filter_map(|copy| archive::one_before(copy, base));
    base.iter()
        .filter(|old| !is_as_before(old) || templates.use_anew(old))
        .chain(succeeded)
        .collect()
}
