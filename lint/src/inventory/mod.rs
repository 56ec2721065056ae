//! Reads a set of files, in parallel, into one collection of facts.

mod base;
mod facts;
mod reading;

use std::collections::HashSet;

use rayon::prelude::*;

pub(crate) use self::facts::{Facts, has_reader};
use self::reading::Reading;
use crate::crd::Patcher;
use crate::gke;
use crate::input::files::{Files, Skipped, display};
use crate::input::kustomize::Overlays;

#[derive(Default)]
pub(crate) struct Inventory {
    pub facts: Facts,
    pub files: usize,
    pub skipped: Vec<Skipped>,
    /// Objects in a cluster that were checked and are not among the facts.
    pub other_live_objects: usize,
}

impl Inventory {
    pub fn of(files: &Files) -> Self {
        let entries = files.entries.par_iter().with_max_len(1);
        Self::collect(entries.map(|entry| Reading::of(files, entry)).collect(), &Patcher::default())
    }

    fn collect(readings: Vec<Reading>, patcher: &Patcher) -> Self {
        let kustomizations = readings
            .iter()
            .flat_map(|reading| &reading.facts)
            .flat_map(|facts| &facts.kustomizations);
        let patch_files: HashSet<_> =
            kustomizations.flat_map(|each| each.patch_files.iter().cloned()).collect();
        let mut inventory = Self::default();
        for Reading { entry, facts, .. } in readings {
            match facts {
                Ok(facts) => {
                    inventory.files += 1;
                    // A patch looks like the resource that it changes, but is never applied by
                    // itself.
                    let is_only_a_patch =
                        patch_files.contains(&entry.path) && facts.kustomizations.is_empty();
                    if entry.is_named || !is_only_a_patch {
                        inventory.facts.extend(facts);
                    }
                }
                Err(skipped) => inventory.skipped.push(skipped),
            }
        }
        let Facts { crd, gke, kustomizations, .. } = &mut inventory.facts;
        let overlays = Overlays::new(kustomizations);
        gke::read::link(gke, &overlays);
        patcher.apply(crd, &overlays);
        inventory
    }

    pub fn crd_names(&self) -> HashSet<&str> {
        self.facts.crd.crds.iter().map(|copy| copy.crd.name.as_str()).collect()
    }

    /// Fails if a file was skipped that should not have been.
    pub fn require_complete(&self) -> anyhow::Result<()> {
        let fatal = self.skipped.iter().filter(|skipped| skipped.is_fatal);
        let lines: Vec<_> = fatal
            .map(|skipped| format!("cannot read {}: {}", display(&skipped.path), skipped.reason))
            .collect();
        anyhow::ensure!(lines.is_empty(), "{}", lines.join("\n"));
        Ok(())
    }
}
