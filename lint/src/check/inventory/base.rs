//! Reads the inputs together with their base.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;

use super::reading::Reading;
use super::{Inventory, Options, Side};
use crate::crd::Reader;
use crate::crd::facts::{CrdCopy, Object};
use crate::input::Input;
use crate::input::files::{Entry, Files};
use crate::model::{Hides, Unchecked};

impl Inventory {
    /// The inventories of `head` and of `base`.
    pub fn with_base(
        head: &Files,
        base: &Files,
        options: Options<'_>,
    ) -> anyhow::Result<(Self, Self)> {
        let (mut head_inventory, mut base_inventory) = read_sides(head, base, options)?;
        for root in
            base_inventory.facts.crd.crds.iter_mut().flat_map(|copy| &mut copy.install.roots)
        {
            *root = base.counterpart(root, head);
        }
        let called = base_inventory.facts.gke.called.iter();
        head_inventory.facts.gke.note_dropped(called.map(|path| base.counterpart(path, head)));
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

/// What git shows to be unchanged is read once: a file, or the whole side.
fn read_sides(
    head: &Files,
    base: &Files,
    options: Options<'_>,
) -> anyhow::Result<(Inventory, Inventory)> {
    head.start_noting_questions();
    let now = Side::new(head, options);
    // The old release may well be kept in an excluded folder.
    let is_excluded = |path: &Path| (options.is_excluded)(&base.counterpart(path, head));
    let before =
        LazyLock::new(|| Side::new(base, Options { is_excluded: &is_excluded, ..options }));
    let lists = |files: &Files, entry: &Entry| files.entries.binary_search(entry).is_ok();

    // Each with its form in the base, if that differs.
    let read = |entry: &Entry| {
        let loaded = Input::load(head, entry);
        let is_unchanged = |input: &Input<'_>| base.is_unchanged(&entry.path, &input.bytes);
        let differs = lists(base, entry) && !loaded.as_ref().is_ok_and(is_unchanged);
        let read = || Reading::of(head, &now.charts, entry, loaded);
        if differs { rayon::join(read, || Some(before.read(entry))) } else { (read(), None) }
    };
    let gone = base.entries.par_iter().with_max_len(1).filter(|entry| !lists(head, entry));
    let ((readings, changed), gone): ((Vec<_>, Vec<_>), Vec<_>) = rayon::join(
        || head.entries.par_iter().with_max_len(1).map(read).unzip(),
        || gone.map(|entry| before.read(entry)).collect(),
    );

    let is_alike = head.is_answered_alike_by(base);
    let may_be_same = is_alike && changed.iter().all(Option::is_none);
    let in_base = |(reading, changed): (&Reading, Option<Reading>)| {
        let Reading { entry, is_self_contained, .. } = reading;
        let holds = || is_alike || *is_self_contained && before.charts.part(&entry.path).is_none();
        let unchanged = || if holds() { reading.clone() } else { before.read(entry) };
        changed.or_else(|| lists(base, entry).then(unchanged))
    };
    let mut earlier = gone;
    earlier.par_extend(readings.par_iter().zip(changed).filter_map(in_base));
    earlier.sort_by(|one, other| one.entry.cmp(&other.entry));

    let reader = &Reader::default();
    let collect = || now.collect(readings, reader);
    let collect_base = || before.collect(earlier, reader);
    let (now, before) = if may_be_same {
        let now = collect()?;
        let is_same = now.require_complete().is_ok() && head.is_answered_alike_by(base);
        let before = if is_same { now.clone() } else { collect_base()? };
        (now, before)
    } else {
        let (now, before) = rayon::join(collect, collect_base);
        (now?, before?)
    };
    Ok(rayon::join(|| now.with_go(head, reader), || before.with_go(base, reader)))
}
