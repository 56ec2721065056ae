//! Reads the inputs together with their base.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::reading::Reading;
use super::{Inventory, Options, Side};
use crate::crd::Reader;
use crate::crd::facts::{CrdCopy, Object};
use crate::input::Input;
use crate::input::files::{Entry, Files};
use crate::model::{Hides, Unchecked};

impl Inventory {
    /// The inventories of `head` and of `base`. A file that git shows to be unchanged is read once.
    pub fn with_base(
        head: &Files,
        base: &Files,
        options: Options<'_>,
    ) -> anyhow::Result<(Self, Self)> {
        let now = Side::new(head, options);
        // The old release may well be kept in an excluded folder.
        let is_excluded = |path: &Path| (options.is_excluded)(&base.counterpart(path, head));
        let before = Side::new(base, Options { is_excluded: &is_excluded, ..options });
        let only_in_base: Vec<_> =
            base.entries.iter().filter(|entry| !lists(head, entry)).collect();
        let ((head_readings, in_both), mut base_readings): ((Vec<_>, Vec<_>), Vec<_>) = rayon::join(
            || {
                head.entries
                    .par_iter()
                    .with_max_len(1)
                    .map(|it| read_both(&now, &before, it))
                    .unzip()
            },
            || only_in_base.par_iter().with_max_len(1).map(|it| before.read(it)).collect(),
        );
        base_readings.extend(in_both.into_iter().flatten());
        base_readings.sort_by_cached_key(|reading| reading.entry.clone());

        let reader = Reader::default();
        let sides = rayon::join(
            || now.collect(head_readings, &reader),
            || before.collect(base_readings, &reader),
        );
        let (mut head_inventory, mut base_inventory) = (sides.0?, sides.1?);
        for root in
            base_inventory.facts.crd.crds.iter_mut().flat_map(|copy| &mut copy.install.roots)
        {
            *root = base.counterpart(root, head);
        }
        let whole_before = base_inventory.facts.crd.crds.iter().map(|copy| {
            (base.counterpart(&copy.document.source.path, head), copy.crd.name.as_str())
        });
        head_inventory.insist_on(&whole_before.collect());
        let now = &mut head_inventory.facts.crd;
        let was_named = |Object { document, .. }: &mut Object| {
            let mut before = base_inventory.facts.crd.objects.iter().map(|old| &old.document);
            before.any(|old| {
                old.kind() == document.kind()
                    && base.counterpart(&old.source.path, head) == document.source.path
            })
        };
        let lost: Vec<_> = now.nameless.extract_if(.., was_named).collect();
        let before = &mut base_inventory.facts.crd;
        let is_beside_lost = |old: &mut Object| {
            lost.iter().any(|new| new.document.source.path == old.document.source.path)
        };
        before.objects.extend(before.nameless.extract_if(.., is_beside_lost));
        now.objects.extend(lost);
        if head_inventory.require_complete().is_err() {
            // A CRD that seems gone may be in the file that could not be read.
            let names = head_inventory.crd_names();
            base_inventory.facts.crd.crds.retain(|copy| names.contains(copy.crd.name.as_str()));
        }
        Ok((head_inventory, base_inventory))
    }

    /// A file that held a CRD in the base must not drop out of the check, or its changes would pass
    /// unseen.
    fn insist_on(&mut self, crds: &HashSet<(PathBuf, &str)>) {
        let paths: HashSet<_> = crds.iter().map(|(path, _)| path.as_path()).collect();
        for skipped in &mut self.skipped {
            if !skipped.is_fatal() && skipped.path().ancestors().any(|it| paths.contains(it)) {
                skipped.hides = Hides::Essential;
                skipped.message.push_str(" (it held a CRD in the base)");
            }
        }
        let fatal: HashSet<_> =
            self.skipped.iter().filter(|it| it.is_fatal()).map(Unchecked::path).collect();
        self.facts.crd.unparsed.retain(|it| !fatal.contains(it.path()));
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
fn read_both(head: &Side<'_>, base: &Side<'_>, entry: &Entry) -> (Reading, Option<Reading>) {
    let loaded = Input::load(head.files, entry);
    let is_unchanged =
        loaded.as_ref().is_ok_and(|it| base.files.is_unchanged(&entry.path, &it.bytes));
    let now = || Reading::of(head.files, &head.charts, entry, loaded);
    if !lists(base.files, entry) {
        return (now(), None);
    }
    if is_unchanged {
        let now = now();
        let is_the_same = now.is_self_contained && base.charts.part(&entry.path).is_none();
        let before = if is_the_same { now.clone() } else { base.read(entry) };
        return (now, Some(before));
    }
    rayon::join(now, || Some(base.read(entry)))
}
