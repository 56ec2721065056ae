//! Tells which of the pinned charts a change touches.

use std::collections::HashSet;

use crate::crd::facts::Unfetched;
use crate::input::gitops::Pin;

pub(super) struct Changes<'a> {
    pub same: Vec<&'a Pin>,
    /// A pin that changed, after and before. Either may be missing.
    pub changed: Vec<[Option<&'a Pin>; 2]>,
}

impl<'a> Changes<'a> {
    pub fn of(head: &'a [Pin], base: Option<&'a [Pin]>) -> Self {
        let base = base.unwrap_or(head);
        let ((same, new), (_, old)) = (split(head, base), split(base, head));
        let predecessor = |new: &Pin| {
            let likeness = |old: &&&Pin| {
                let is_namesake = old.release.address.name == new.release.address.name;
                let is_in_place = old.identity() == new.identity();
                (old.owner == new.owner, is_namesake, is_in_place, old.home() == new.home())
            };
            old.iter()
                .filter(|old| likeness(old) > (false, false, true, true))
                .max_by_key(likeness)
                .copied()
        };
        let mut changed: Vec<_> = new.iter().map(|&new| [Some(new), predecessor(new)]).collect();
        let followed: HashSet<_> =
            changed.iter().filter_map(|[_, old]| old.map(std::ptr::from_ref)).collect();
        let gone = old.iter().filter(|&&old| !followed.contains(&std::ptr::from_ref(old)));
        changed.extend(gone.map(|&old| [None, Some(old)]));
        Self { same, changed }
    }
}

/// The pins that the `other` side has too, and the rest. One that only moves stays the same, but
/// not one that takes the version which another cluster has.
fn split<'a>(side: &'a [Pin], other: &[Pin]) -> (Vec<&'a Pin>, Vec<&'a Pin>) {
    let [own, identities] =
        [side, other].map(|pins| HashSet::<_>::from_iter(pins.iter().map(Pin::identity)));
    let exact: HashSet<_> = other.iter().map(|pin| (pin.identity(), &pin.release)).collect();
    let releases: HashSet<_> = other.iter().map(|pin| &pin.release).collect();
    let moved: Vec<_> = other.iter().filter(|pin| !own.contains(&pin.identity())).collect();
    side.iter().partition(|pin| {
        let mut namesakes = moved.iter().filter(|moved| moved.owner == pin.owner).peekable();
        match namesakes.peek() {
            _ if identities.contains(&pin.identity()) => {
                exact.contains(&(pin.identity(), &pin.release))
            }
            Some(_) => namesakes.any(|moved| moved.release == pin.release),
            None => releases.contains(&pin.release),
        }
    })
}

pub(super) fn is_bump(change: [Option<&Pin>; 2]) -> bool {
    matches!(change, [Some(new), Some(old)] if new.release.address != old.release.address)
}

pub(super) fn unfetched(change: [Option<&Pin>; 2]) -> Option<Unfetched> {
    let pin = change[0].or(change[1])?;
    let (chart, noun) = (&pin.release.address, pin.noun);
    let change = match change {
        [Some(_), Some(old)] if old.release.address.version != chart.version => {
            format!("the bump of the {noun} {} to {}", old.release.address, chart.version)
        }
        [Some(_), Some(_)] => format!("this change to the release of the {noun} {chart}"),
        [Some(_), None] => format!("adding the {noun} {chart}"),
        [None, _] => format!("removing the {noun} {chart}"),
    };
    let (place, chart) = (pin.place.clone(), chart.name.clone());
    Some(Unfetched { place, chart, change, why: None, can_be_mended: false })
}
