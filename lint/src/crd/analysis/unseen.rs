//! Finds the files and steps that were not followed, and that differ between the two sides.

use std::collections::HashSet;

use crdlint_manifest::Path;

use super::copies::CopyIndex;
use super::mentions::described_field;
use crate::crd::Context;
use crate::crd::facts::{CrdCopy, Facts};
use crate::input::files::is_package;
use crate::model::{Hides, Unchecked};

/// The steps in a CRD of the head, or else of the base, that the other side's copy lacks.
pub(crate) fn steps<'a>(context: &Context<'a>) -> Vec<(&'a CrdCopy, &'a Unchecked)> {
    let (head, base) = (context.copies(), context.base_copies());
    let mut found = Vec::new();
    for copy in &context.head.crds {
        let steps = copy.doubts.iter().chain(&copy.install.switches);
        found.extend(first_new(copy, steps, head, base).map(|step| (copy, step)));
    }
    let told: HashSet<_> = found.iter().map(|(copy, _)| &copy.crd.name).collect();
    for copy in context.base_crds().iter().filter(|copy| !told.contains(&copy.crd.name)) {
        found.extend(first_new(copy, copy.doubts.iter(), base, head).map(|step| (copy, step)));
    }
    found
}

fn first_new<'a>(
    copy: &CrdCopy,
    steps: impl Iterator<Item = &'a Unchecked>,
    own: &CopyIndex<'_>,
    other: &CopyIndex<'_>,
) -> Option<&'a Unchecked> {
    let mut steps = steps.filter(|step| step.digest.is_some()).peekable();
    steps.peek()?;
    let [own, others] = [own, other].map(|side| side.named(&copy.crd.name));
    // Each root is held against itself, or else against one that is gone.
    let peers = homes(copy).map(|home| {
        let is_gone = |other: &CrdCopy| {
            homes(other).any(|home| !own.iter().any(|copy| homes(copy).any(|own| own == home)))
        };
        let same: Vec<_> =
            others.iter().filter(|other| homes(other).any(|other| other == home)).collect();
        if same.is_empty() { others.iter().filter(|other| is_gone(other)).collect() } else { same }
    });
    let known = |peers: Vec<&&CrdCopy>| {
        let steps = peers.iter().flat_map(|peer| {
            peer.doubts.iter().chain(&peer.install.switches).map(|step| identity(peer, step))
        });
        let versions =
            peers.iter().flat_map(|peer| &peer.crd.versions).map(|version| version.name.clone());
        (steps.collect::<HashSet<_>>(), versions.collect::<HashSet<_>>())
    };
    let known: Vec<_> = peers.filter(|peers| !peers.is_empty()).map(known).collect();
    steps.find(|step| {
        let identity = identity(copy, step);
        // A version that one side lacks is compared with nothing.
        known.iter().any(|(steps, versions)| {
            !steps.contains(&identity)
                && identity.0.as_ref().is_none_or(|name| versions.contains(name))
        })
    })
}

fn homes(copy: &CrdCopy) -> impl Iterator<Item = &std::path::Path> {
    let roots = &copy.install.roots;
    roots.iter().map(AsRef::as_ref).chain(roots.is_empty().then(|| copy.file()))
}

/// Its version, its place and its digest. These stay the same when versions change their order.
fn identity(copy: &CrdCopy, step: &Unchecked) -> (Option<String>, Path, Option<u64>) {
    let version = described_field(&copy.crd, &step.at).map(|(version, _)| version.name.clone());
    (version, step.at.with_any_items(), step.digest)
}

/// The whole files and the calls on `side` that the `other` lacks.
pub(crate) fn files<'a>(side: &'a Facts, other: &Facts) -> Vec<&'a Unchecked> {
    let known: HashSet<_> =
        other.unparsed.iter().chain(&other.unfollowed).map(|step| step.digest).collect();
    let crds: Vec<_> = [side, other].iter().flat_map(|facts| &facts.crds).collect();
    let builds_crd = |file: &Unchecked| {
        let folder = file.path().with_file_name("");
        is_package(file.path())
            || crds.iter().any(|copy| {
                copy.file().starts_with(&folder) || copy.install.roots.contains(&folder)
            })
    };
    let files =
        side.unparsed.iter().filter(|file| file.hides != Hides::Anything || builds_crd(file));
    let all = files
        .chain(&side.unfollowed)
        .filter(|step| step.digest.is_some() && !known.contains(&step.digest));
    all.collect()
}
