//! Reads a set of files, in parallel, into one collection of facts.

mod patches;

use std::collections::HashSet;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use rayon::prelude::*;

use crate::facts::{CrdCopy, Facts};
use crate::files::{Entry, Files, display};
use crate::read::{self, Input};

#[derive(Default)]
pub(crate) struct Inventory {
    pub facts: Facts,
    pub files: usize,
    pub skipped: Vec<Skipped>,
    /// Objects in a cluster that were checked and are not among the facts.
    pub other_live_objects: usize,
}

/// A file that could not be read.
#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    pub path: PathBuf,
    pub reason: String,
    /// The check means too little without this file to pass.
    pub is_fatal: bool,
}

/// The outcome for one file.
#[derive(Clone)]
struct Reading {
    entry: Entry,
    facts: Result<Facts, Skipped>,
    is_self_contained: bool,
}

impl Inventory {
    pub fn of(files: &Files) -> Self {
        Self::collect(read_all(files))
    }

    /// Reads `head` and its `base` together. A file that git shows to be unchanged is read once.
    pub fn with_base(head: &Files, base: &Files) -> (Self, Self) {
        let read_if_changed =
            |entry: &Entry| (!base.is_unchanged(&entry.path)).then(|| read_one(base, entry));
        let (head_readings, changed): (_, Vec<_>) = rayon::join(
            || read_all(head),
            || base.entries.par_iter().map(read_if_changed).collect(),
        );
        let base_readings = changed.into_par_iter().zip(&base.entries).map(|(changed, entry)| {
            let shared = || {
                let reading = head_readings.get(head.entries.binary_search(entry).ok()?)?;
                reading.is_self_contained.then(|| reading.clone())
            };
            changed.or_else(shared).unwrap_or_else(|| read_one(base, entry))
        });
        let mut base_inventory = Self::collect(base_readings.collect());
        let mut head_inventory = Self::collect(head_readings);
        let whole_before = base_inventory.facts.crds.iter().map(|copy| {
            (base.counterpart(&copy.document.source.path, head), copy.crd.name.as_str())
        });
        head_inventory.insist_on(&whole_before.collect());
        if head_inventory.require_complete().is_err() {
            // A CRD that seems gone may be in the file that could not be read.
            let names: HashSet<_> =
                head_inventory.facts.crds.iter().map(|copy| &copy.crd.name).collect();
            base_inventory.facts.crds.retain(|copy| names.contains(&copy.crd.name));
        }
        (head_inventory, base_inventory)
    }

    /// Looks among `elsewhere` for the CRDs of `head` that this base lacks, since their files may have moved.
    pub fn find_moved_crds(&mut self, head: &Self, elsewhere: &Files) {
        let known: HashSet<_> = self.facts.crds.iter().map(|copy| &copy.crd.name).collect();
        let wanted: Vec<&str> = head
            .facts
            .crds
            .iter()
            .map(|copy| &copy.crd.name)
            .filter(|name| !known.contains(name))
            .map(String::as_str)
            .collect();
        if wanted.is_empty() {
            return;
        }
        let may_define_one = |entry: &&Entry| match Input::load(elsewhere, entry) {
            Ok(input) => {
                input.mentions_any(&["CustomResourceDefinition"]) && input.mentions_any(&wanted)
            }
            Err(error) => error.kind() != io::ErrorKind::FileTooLarge,
        };
        let candidates = elsewhere
            .entries
            .par_iter()
            .filter(|entry| read::may_hold_crds(&entry.path))
            .filter(may_define_one);
        let found = Self::collect(candidates.map(|entry| read_one(elsewhere, entry)).collect());
        self.facts.crds.extend(
            found.facts.crds.into_iter().filter(|copy| wanted.contains(&copy.crd.name.as_str())),
        );
        self.skipped.extend(found.skipped.into_iter().filter(|skipped| skipped.is_fatal));
    }

    /// A file that held a CRD in the base must not drop out of the check, or its changes would pass unseen.
    fn insist_on(&mut self, crds: &HashSet<(PathBuf, &str)>) {
        let paths: HashSet<_> = crds.iter().map(|(path, _)| path).collect();
        for skipped in self
            .skipped
            .iter_mut()
            .filter(|skipped| !skipped.is_fatal && paths.contains(&skipped.path))
        {
            skipped.is_fatal = true;
            skipped.reason.push_str(" (it held a CRD in the base)");
        }
        let was_whole = |copy: &mut CrdCopy| {
            crds.contains(&(copy.document.source.path.clone(), &copy.crd.name))
        };
        let broken: Vec<_> = self.facts.fragments.extract_if(.., was_whole).collect();
        self.facts.crds.extend(broken);
    }

    fn collect(readings: Vec<Reading>) -> Self {
        let kustomizations = readings
            .iter()
            .flat_map(|reading| &reading.facts)
            .flat_map(|facts| &facts.kustomizations);
        let patch_files: HashSet<_> =
            kustomizations.flat_map(|each| each.patch_files.iter().cloned()).collect();
        let mut inventory = Self::default();
        for reading in readings {
            match reading.facts {
                Ok(facts)
                    if !reading.entry.is_named
                        && facts.kustomizations.is_empty()
                        && patch_files.contains(&reading.entry.path) =>
                {
                    inventory.files += 1
                }
                Ok(facts) => {
                    inventory.files += 1;
                    inventory.facts.extend(facts);
                }
                Err(skipped) => inventory.skipped.push(skipped),
            }
        }
        read::steps::settle(&mut inventory.facts);
        read::cluster::settle(&mut inventory.facts);
        patches::apply(&mut inventory.facts);
        inventory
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

fn read_all(files: &Files) -> Vec<Reading> {
    files.entries.par_iter().with_max_len(1).map(|entry| read_one(files, entry)).collect()
}

fn read_one(files: &Files, entry: &Entry) -> Reading {
    let skipped = |reason: String, is_fatal: bool| Skipped {
        path: entry.path.clone(),
        reason,
        is_fatal: is_fatal || entry.is_named,
    };
    let input = match Input::load(files, entry) {
        Ok(input) => input,
        Err(error) => {
            let base_is_incomplete =
                files.revision_name().is_some() && error.kind() != io::ErrorKind::FileTooLarge;
            return Reading {
                entry: entry.clone(),
                facts: Err(skipped(error.to_string(), base_is_incomplete)),
                is_self_contained: false,
            };
        }
    };
    let facts = match catch_unwind(AssertUnwindSafe(|| read::read(&input))) {
        Ok(read) => read.map_err(|unreadable| skipped(unreadable.0, false)),
        Err(_) => Err(skipped("crdlint crashed on this file; please report it".to_owned(), true)),
    };
    Reading { entry: entry.clone(), facts, is_self_contained: input.is_self_contained() }
}
