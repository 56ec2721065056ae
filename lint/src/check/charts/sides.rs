//! Sorts the fetched CRDs into the new side and the old, each for the cluster that gets it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;

use super::changes::Changes;
use super::clusters::Clusters;
use super::needs::{Name, of_crd, of_object};
use super::{Fetch, Fetched, crds};
use crate::crd::facts::{CrdCopy, Object};
use crate::input::gitops::Pin;

/// A CRD, with a pin that brings it.
type Brought<'a> = (&'a Pin, &'a CrdCopy);

pub(super) fn of(
    &Fetch { files, head, base, pinning, .. }: &Fetch<'_>,
    changes: &Changes<'_>,
    fetched: &Fetched<'_>,
) -> [Vec<CrdCopy>; 2] {
    let sides = Vec::from_iter([head].into_iter().chain(base));
    let clusters = Clusters::of(files, &Vec::from_iter([pinning.0].into_iter().chain(pinning.1)));
    let outcome = |pin: Option<&Pin>| fetched.get(&pin?.release);
    let prints = |pin: Option<&Pin>, copy: &CrdCopy| {
        let mut printed = outcome(pin).into_iter().flatten().flat_map(|[printed, _]| printed);
        printed.any(|other| other.crd.name == copy.crd.name)
    };
    let same: Vec<_> = changes.same.iter().flat_map(|&pin| brought(Some(pin), fetched)).collect();
    let (mut new, mut old, mut staying) = (Vec::new(), Vec::new(), same.clone());
    // One that cannot be had is reported, and must not seem to take its kinds away.
    let known =
        changes.changed.iter().filter(|[after, _]| outcome(*after).is_none_or(Result::is_ok));
    for &[after, before] in known {
        let (mut now, then) = (brought(after, fetched), brought(before, fetched));
        now.retain(|(_, copy)| prints(after, copy) || !prints(before, copy));
        let is_lost = |(_, lost): &&Brought<'_>| {
            after.is_some() && now.iter().all(|(_, copy)| copy.crd.name != lost.crd.name)
        };
        for (pin, lost) in then.iter().filter(is_lost) {
            // The same chart in another cluster keeps the kind only for the objects there.
            let is_other = |(other, copy): &Brought<'_>| {
                let [own, others] = [pin, other].map(|pin| &pin.release.address.name);
                copy.crd.name == lost.crd.name && own == others
            };
            let others: Vec<_> = same.iter().filter(|other| is_other(other)).collect();
            let is_kept = |home: &Path| others.iter().any(|(other, _)| clusters.joins(other, home));
            let is_stranded =
                |object: &Object| of_object(object) == of_crd(lost) && !object.homes().all(is_kept);
            if head.objects.iter().any(is_stranded) {
                staying.retain(|other| !is_other(other));
            }
        }
        new.extend(now);
        old.extend(then);
    }

    let mut identities = HashMap::<_, HashSet<_>>::new();
    for (pin, copy) in new.iter().chain(&old).chain(&same) {
        identities.entry(of_crd(copy)).or_default().insert(pin.identity());
    }
    let mut homes = HashMap::<_, BTreeSet<_>>::new();
    for object in sides.iter().flat_map(|side| &side.objects) {
        if identities.get(&of_object(object)).is_some_and(|identities| identities.len() > 1) {
            homes.entry(of_object(object)).or_default().extend(object.homes());
        }
    }
    [(&new, &staying), (&old, &same)]
        .map(|(changed, same)| placed(changed, same, &clusters, &homes))
}

fn brought<'a>(pin: Option<&'a Pin>, fetched: &'a Fetched<'_>) -> Vec<Brought<'a>> {
    pin.into_iter().flat_map(|pin| crds(pin, fetched).map(move |copy| (pin, copy))).collect()
}

/// Each copy once, with the `homes` whose objects meet it and no other. Those are the homes of the
/// kinds that several pins bring.
fn placed(
    changed: &[Brought<'_>],
    same: &[Brought<'_>],
    clusters: &Clusters<'_>,
    homes: &HashMap<Name<'_>, BTreeSet<&Path>>,
) -> Vec<CrdCopy> {
    let mut copies = IndexMap::new();
    for &(_, copy) in changed.iter().chain(same) {
        copies.entry(copy.address()).or_insert_with(|| copy.clone());
    }
    for (&kind, homes) in homes {
        let [changed, same] = [changed, same]
            .map(|side| Vec::from_iter(side.iter().filter(|(_, copy)| of_crd(copy) == kind)));
        for &home in homes {
            let [own_changed, own_same] = [&changed, &same].map(|side| {
                Vec::from_iter(side.iter().copied().filter(|(pin, _)| clusters.joins(pin, home)))
            });
            // A pin that stays would hide one that takes its version.
            let met = [&own_changed, &own_same, &changed].into_iter().find(|met| !met.is_empty());
            for (_, copy) in met.into_iter().flatten() {
                copies[&copy.address()].install.roots.push(home.to_owned());
            }
        }
    }
    copies.into_values().collect()
}
