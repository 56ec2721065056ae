//! Which charts that did not change may define a kind that the change needs.

use std::collections::HashSet;

use crate::crd::facts::{CrdCopy, Facts, Object};
use crate::input::digest::hash;
use crate::input::gitops::{Kind, Pin};
use crate::model::Unchecked;

/// A group and a kind.
pub(super) type Name<'a> = (&'a str, &'a str);

pub(super) fn of_object(object: &Object) -> Name<'_> {
    (object.document.group(), object.document.kind())
}

pub(super) fn of_crd(copy: &CrdCopy) -> Name<'_> {
    (&copy.crd.group, &copy.crd.names.kind)
}

/// Those that are new or differ.
pub(super) fn changed_objects<'a>(head: &'a Facts, base: &Facts) -> Vec<&'a Object> {
    let digest = |Object { document, install, .. }: &Object| {
        let text = document.root().tree().text().get(document.root().span());
        hash((text, &document.source.path, &install.roots))
    };
    let old: HashSet<_> = base.objects.iter().map(digest).collect();
    head.objects.iter().filter(|object| !old.contains(&digest(object))).collect()
}

/// For a changed object that met no CRD, while the chart of `pin` could not be had.
pub(super) fn unmet(
    Object { document, role, .. }: &Object,
    pin: &Pin,
    why: &str,
) -> Option<Unchecked> {
    let (kind, chart) = (document.kind(), &pin.release.address);
    let message = format!(
        "the CRD of {kind} may be in the chart {chart}, so have Helm pull that, or name the CRD with --crds: {why}"
    );
    let is_needed = Kind::of(document).is_none() && role.test_use.is_none();
    is_needed.then(|| Unchecked::step(document.place(&["kind"].into()), message, kind))
}

/// Takes the next pins to look in. Only a chart's files show what it defines, so names decide the
/// order alone. But each bump changes an object of Flux or Argo CD, which is no cause to pull all.
pub(super) fn take_next<'a>(
    pins: &mut Vec<&'a Pin>,
    lacking: &HashSet<Name<'_>>,
    most: usize,
) -> Vec<&'a Pin> {
    let is_likely =
        |pin: &mut &Pin| lacking.iter().any(|&name| resembles(&pin.release.address.name, name));
    let mut next: Vec<_> = pins.extract_if(.., is_likely).take(most).collect();
    if next.is_empty() && lacking.iter().any(|(group, kind)| Kind::named(group, kind).is_none()) {
        next.extend(pins.drain(..most.min(pins.len())));
    }
    next
}

fn resembles(chart: &str, (group, kind): Name<'_>) -> bool {
    let whole = format!("{group} {}", kind.to_lowercase());
    let words = chart.split(|letter: char| !letter.is_ascii_alphabetic());
    words.map(|word| word.trim_end_matches('s')).any(|word| word.len() > 3 && whole.contains(word))
}
