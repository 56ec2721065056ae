//! `--crds`, `--base-crds` and `crds`: reads each side of the CRDs that are given.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::subject::Sides;
use crate::check::inventory::{Inventory, Options};
use crate::crd::facts::{CrdCopy, Facts};
use crate::crd::given::Given;
use crate::input::files::{Files, Filter, display, is_package, normalize};
use crate::input::{helm, kustomize, manifest, unparsed};
use crate::triage::config::Config;

const FILTER: Filter<'static> = Filter {
    has_reader: |path| {
        manifest::is_manifest(path)
            || is_package(path)
            || helm::is_template_name(path)
            || kustomize::is_kustomization(path)
    },
    is_excluded: &|_| false,
};

pub(super) struct Sources<'a> {
    pub crds: &'a [PathBuf],
    pub base_crds: &'a [PathBuf],
    /// The cluster has the old CRDs.
    pub is_live: bool,
    pub config: &'a Config,
    pub cwd: &'a Path,
    pub options: Options<'a>,
}

/// A path of CRDs, read by itself.
type Alone = anyhow::Result<(Files, Inventory)>;

impl Sources<'_> {
    /// Without a base, the new CRDs need not wait for the inputs.
    pub fn read_ahead(&self) -> Vec<Alone> {
        let read = |path: &PathBuf| {
            let files = self.on_disk(path)?;
            Inventory::of(&files, self.options).map(|inventory| (files, inventory))
        };
        self.config.crds.iter().chain(self.crds).map(read).collect()
    }

    /// What is given and lies among the inputs leaves `sides`.
    pub fn read(&self, sides: &mut Sides, ahead: Vec<Alone>) -> anyhow::Result<Given> {
        let ahead = &mut ahead.into_iter();
        let mut given = self.both_sides(&self.config.crds, sides, ahead)?;
        let mut named = self.both_sides(self.crds, sides, ahead)?;
        given.old.replace_crds(&self.no_longer_configured(sides)?);
        if !self.base_crds.is_empty() {
            let new = if self.crds.is_empty() { &given.new.crds } else { &named.new.crds };
            ensure!(!new.is_empty(), "--base-crds needs --crds, or `crds` in the configuration");
            named.old = self.old_side(sides, new)?;
        }
        if self.is_live || !self.base_crds.is_empty() {
            // A vendored copy must not speak for the release that is asked about.
            if !self.crds.is_empty() {
                given.new.remove_crds(&named.old);
            }
            given.new.remove_crds(&named.new);
            given.old.remove_crds(&named.old);
        }
        given.new.add_crds(&named.new);
        given.old.add_crds(&named.old);
        Ok(given)
    }

    fn both_sides(
        &self,
        paths: &[PathBuf],
        sides: &mut Sides,
        ahead: &mut impl Iterator<Item = Alone>,
    ) -> anyhow::Result<Given> {
        let mut given = Given::default();
        for path in paths {
            if !self.cwd.join(path).exists() {
                let old = self.only_in_base(&normalize(path), sides)?;
                if has_objects(&old, sides) {
                    given.old.add_crds(&old);
                    continue;
                }
            }
            let (files, alone) = ahead.next().transpose()?.unzip();
            let files = files.map_or_else(|| self.on_disk(path), Ok)?;
            let earlier = sides.base_files.as_ref().and_then(|base| {
                base.below(files.root(), &sides.files, &FILTER).map(Files::unpacked)
            });
            let (new, old) = match &earlier {
                Some(earlier) => Inventory::with_base(&files, earlier, self.options)
                    .map(|(new, old)| (new, Some(old)))?,
                None => (alone.map_or_else(|| Inventory::of(&files, self.options), Ok)?, None),
            };
            let was_used = old.as_ref().is_some_and(|old| has_objects(&old.facts.crd, sides));
            new.require_complete()?;
            let mut new = if was_used { new.facts.crd } else { with_crds(new, path)? };
            let is_given = |path: &Path| files.claims(path, &sides.files);
            sides.head.facts.crd.hand_over(is_given, &HashSet::new(), &mut new);

            let mut old = old.map(in_base).transpose()?;
            take_from_base(sides, earlier.as_ref().unwrap_or(&files), old.as_mut());
            if earlier.is_some_and(|earlier| earlier.entries.is_empty()) {
                // What git does not track was downloaded, and has no history.
                let mut before = Facts::default();
                if !files.is_tracked() {
                    before.add_crds(&new);
                }
                before.replace_crds(&self.renamed(&files, &new, sides)?);
                old = Some(before);
            }
            given.old.add_crds(old.as_ref().unwrap_or(&new));
            given.new.add_crds(&new);
        }
        Ok(given)
    }

    /// For a path that the base lacks, such as `operator-2.0.tgz`: the CRDs in the files beside it
    /// that are gone.
    fn renamed(&self, files: &Files, new: &Facts, sides: &mut Sides) -> anyhow::Result<Facts> {
        let filter = Filter { is_excluded: &|path| self.cwd.join(path).exists(), ..FILTER };
        let beside = (sides.base_files.as_ref().zip(files.root().parent()))
            .and_then(|(base, folder)| base.below(folder, &sides.files, &filter));
        let Some(beside) = beside else { return Ok(Facts::default()) };
        let mut old = in_base(Inventory::of(&beside.unpacked(), self.options)?)?;
        // One of another group may have been the project's own.
        let is_related = |old: &&CrdCopy| new.crds.iter().any(|new| new.crd.group == old.crd.group);
        let related = old.crds.iter().filter(is_related);
        let homes: HashSet<_> = related.map(|copy| copy.file().to_owned()).collect();
        let own = own_names(sides);
        if let Some(base) = &mut sides.base {
            base.facts.crd.hand_over(|path| homes.contains(path), &own, &mut old);
        }
        Ok(old)
    }

    /// The CRDs that only the base's configuration names.
    fn no_longer_configured(&self, sides: &mut Sides) -> anyhow::Result<Facts> {
        let mut all = Facts::default();
        let Some(base) = &sides.base_files else { return Ok(all) };
        let paths = self.config.crds_in(base, self.cwd);
        for path in paths.iter().filter(|path| !self.config.crds.contains(path)) {
            all.add_crds(&self.only_in_base(path, sides)?);
        }
        Ok(all)
    }

    fn only_in_base(&self, path: &Path, sides: &mut Sides) -> anyhow::Result<Facts> {
        let files =
            sides.base_files.as_ref().and_then(|base| base.below(path, &sides.files, &FILTER));
        let Some(files) = files.map(Files::unpacked) else { return Ok(Facts::default()) };
        let mut old = in_base(Inventory::of(&files, self.options)?)?;
        take_from_base(sides, &files, Some(&mut old));
        Ok(old)
    }

    fn old_side(&self, sides: &mut Sides, new: &[CrdCopy]) -> anyhow::Result<Facts> {
        let mut all = Facts::default();
        for path in self.base_crds {
            let files = self.on_disk(path)?;
            let mut old = with_crds(Inventory::of(&files, self.options)?, path)?;
            unparsed::require_crds_parsed(&old.unparsed).context("in --base-crds")?;
            let is_new = |copy: &CrdCopy| new.iter().any(|new| new.file() == copy.file());
            ensure!(
                !old.crds.iter().all(is_new),
                "{} is given as the new CRDs too, so nothing could be compared",
                display(path)
            );
            let is_old = |path: &Path| files.claims(path, &sides.files);
            sides.head.facts.crd.hand_over(is_old, &HashSet::new(), &mut old);
            // The old release's own objects go with it.
            sides.head.facts.crd.objects.retain(|object| !is_old(&object.document.source.path));
            take_from_base(sides, &files, None);
            all.add_crds(&old);
        }
        Ok(all)
    }

    fn on_disk(&self, path: &Path) -> anyhow::Result<Files> {
        Ok(Files::on_disk(self.cwd, &[path.to_owned()], &FILTER)?.unpacked())
    }
}

/// A path that holds no CRD is a mistake that would leave objects unchecked.
fn with_crds(inventory: Inventory, path: &Path) -> anyhow::Result<Facts> {
    inventory.require_complete()?;
    ensure!(!inventory.facts.crd.crds.is_empty(), "{} holds no CRD", display(path));
    Ok(inventory.facts.crd)
}

/// Then a path that no longer holds a CRD is reported at those objects.
fn has_objects(old: &Facts, sides: &Sides) -> bool {
    let kinds: HashSet<_> =
        old.crds.iter().map(|copy| (&*copy.crd.group, &*copy.crd.names.kind)).collect();
    let mut objects = sides.head.facts.crd.objects.iter();
    objects.any(|object| kinds.contains(&(object.document.group(), object.document.kind())))
}

fn in_base(inventory: Inventory) -> anyhow::Result<Facts> {
    inventory.require_complete().context("in the base")?;
    Ok(inventory.facts.crd)
}

fn own_names(sides: &Sides) -> HashSet<String> {
    sides.head.crd_names().into_iter().map(str::to_owned).collect()
}

/// A CRD that is the project's own now keeps its base.
fn take_from_base(sides: &mut Sides, given: &Files, old: Option<&mut Facts>) {
    let own = own_names(sides);
    if let (Some(base), Some(inputs)) = (&mut sides.base, &sides.base_files) {
        let is_given = |path: &Path| given.claims(path, inputs);
        base.facts.crd.hand_over(is_given, &own, old.unwrap_or(&mut Facts::default()));
    }
}
