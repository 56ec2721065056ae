//! Reads the inputs together with their base.

use std::collections::HashSet;
use std::path::PathBuf;

use rayon::prelude::*;

use super::Inventory;
use super::reading::Reading;
use crate::crd::Patcher;
use crate::crd::facts::CrdCopy;
use crate::input::files::{Entry, Files};
use crate::input::{Input, manifest};

/// Scanning a file for more names than this costs more than parsing it.
const MOST_NAMES_SCANNED: usize = 50;

impl Inventory {
    /// The inventories of `head` and of `base`. A file that git shows to be unchanged is read once.
    pub fn with_base(head: &Files, base: &Files) -> (Self, Self) {
        let only_in_base: Vec<_> =
            base.entries.iter().filter(|entry| !lists(head, entry)).collect();
        let ((head_readings, in_both), mut base_readings): ((Vec<_>, Vec<_>), Vec<_>) = rayon::join(
            || {
                head.entries
                    .par_iter()
                    .with_max_len(1)
                    .map(|entry| read_both(head, base, entry))
                    .unzip()
            },
            || {
                only_in_base
                    .par_iter()
                    .with_max_len(1)
                    .map(|entry| Reading::of(base, entry))
                    .collect()
            },
        );
        base_readings.extend(in_both.into_iter().flatten());
        base_readings.sort_by_cached_key(|reading| reading.entry.clone());

        let patcher = Patcher::default();
        let mut base_inventory = Self::collect(base_readings, &patcher);
        let mut head_inventory = Self::collect(head_readings, &patcher);
        let whole_before = base_inventory.facts.crd.crds.iter().map(|copy| {
            (base.counterpart(&copy.document.source.path, head), copy.crd.name.as_str())
        });
        head_inventory.insist_on(&whole_before.collect());
        if head_inventory.require_complete().is_err() {
            // A CRD that seems gone may be in the file that could not be read.
            let names = head_inventory.crd_names();
            base_inventory.facts.crd.crds.retain(|copy| names.contains(copy.crd.name.as_str()));
        }
        (head_inventory, base_inventory)
    }

    /// Looks among `elsewhere` for the CRDs of `head` that this base lacks, since their files may
    /// have moved.
    pub fn find_moved_crds(&mut self, head: &Self, elsewhere: &Files) {
        let known = self.crd_names();
        let mut wanted = head.crd_names();
        wanted.retain(|name| !known.contains(name));
        if wanted.is_empty() {
            return;
        }
        let names: Vec<_> = wanted.iter().copied().collect();
        let may_define_one = |input: &Input<'_>| {
            input.mentions_any(&["CustomResourceDefinition"])
                && (names.len() > MOST_NAMES_SCANNED || input.mentions_any(&names))
        };
        let read_candidate = |entry: &Entry| match Input::load(elsewhere, entry) {
            Ok(input) if !may_define_one(&input) => None,
            loaded => Some(Reading::of_loaded(elsewhere, entry, loaded)),
        };
        let manifests =
            elsewhere.entries.par_iter().filter(|entry| manifest::is_manifest(&entry.path));
        let found =
            Self::collect(manifests.filter_map(read_candidate).collect(), &Patcher::default());
        let moved =
            found.facts.crd.crds.into_iter().filter(|copy| wanted.contains(copy.crd.name.as_str()));
        self.facts.crd.crds.extend(moved);
        self.skipped.extend(found.skipped.into_iter().filter(|skipped| skipped.is_fatal));
    }

    /// A file that held a CRD in the base must not drop out of the check, or its changes would pass
    /// unseen.
    fn insist_on(&mut self, crds: &HashSet<(PathBuf, &str)>) {
        let paths: HashSet<_> = crds.iter().map(|(path, _)| path).collect();
        for skipped in &mut self.skipped {
            if !skipped.is_fatal && paths.contains(&skipped.path) {
                skipped.is_fatal = true;
                skipped.reason.push_str(" (it held a CRD in the base)");
            }
        }
        let was_whole = |copy: &mut CrdCopy| {
            crds.contains(&(copy.document.source.path.clone(), &copy.crd.name))
        };
        let broken: Vec<_> = self.facts.crd.fragments.extract_if(.., was_whole).collect();
        self.facts.crd.crds.extend(broken);
    }
}

fn lists(files: &Files, entry: &Entry) -> bool {
    files.entries.binary_search(entry).is_ok()
}

/// An entry of `head` as it is there, and as it is in `base` if that lists it too.
fn read_both(head: &Files, base: &Files, entry: &Entry) -> (Reading, Option<Reading>) {
    let loaded = Input::load(head, entry);
    if !lists(base, entry) {
        return (Reading::of_loaded(head, entry, loaded), None);
    }
    if loaded.as_ref().is_ok_and(|input| base.is_unchanged(&entry.path, &input.bytes)) {
        let now = Reading::of_loaded(head, entry, loaded);
        let before = if now.is_self_contained { now.clone() } else { Reading::of(base, entry) };
        return (now, Some(before));
    }
    rayon::join(|| Reading::of_loaded(head, entry, loaded), || Some(Reading::of(base, entry)))
}
