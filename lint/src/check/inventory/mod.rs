//! Reads a set of files, in parallel, into the facts of both products.

mod base;
#[cfg(test)]
mod differential;
mod reading;
mod search;
mod unfollowed;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use rayon::prelude::*;

pub(crate) use self::reading::has_reader;
use self::reading::{Contents, Reading};
use crate::input::files::{Entry, Files, display, is_package};
use crate::input::helm::{self, Charts};
use crate::input::resource::Resource;
use crate::input::{Input, gitops, install, kustomize, role, secrets, unparsed, xrd};
use crate::model::{Range, Unchecked};
use crate::triage::config::Acceptances;
use crate::triage::{Ignore, ignores};
use crate::{crd, gke};

#[derive(Clone, Default)]
pub(crate) struct Inventory {
    pub facts: Facts,
    pub files: usize,
    pub skipped: Vec<Unchecked>,
    /// Objects in a cluster that were checked and are not among the facts.
    pub other_live_objects: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub crd: crd::facts::Facts,
    pub gke: gke::facts::Facts,
    pub ignores: Vec<Ignore>,
    /// For a base: the entries of its configuration.
    pub acceptances: Acceptances,
    /// What a kustomization names and could not be read.
    pub unknowns: Vec<Unchecked>,
}

/// How manifests become what is deployed.
#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    /// Run the real kustomize and Helm.
    pub renders: bool,
    /// The versions that the user named. Helm renders for the newest.
    pub kubernetes: Option<Range>,
    /// A kustomization may lead to files that were not discovered.
    pub is_excluded: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { renders: false, kubernetes: None, is_excluded: &|_| false }
    }
}

/// One side of a check, before it is read.
struct Side<'a> {
    files: &'a Files,
    charts: Charts,
    options: Options<'a>,
}

impl<'a> Side<'a> {
    fn new(files: &'a Files, options: Options<'a>) -> Self {
        Self { files, charts: Charts::among(files), options }
    }

    fn read(&self, entry: &Entry) -> Reading {
        Reading::of(self.files, &self.charts, entry, Input::load(self.files, entry))
    }

    /// The large files come last, from the largest down, so that no core is left alone with one.
    fn read_all(&self) -> Vec<Reading> {
        const LARGE: usize = 512 << 10;
        let Self { files, charts, .. } = self;
        let unless_large = |entry| match Input::load(files, entry) {
            // What is named may be a pipe, which cannot be loaded again.
            Ok(input) if input.bytes.len() > LARGE && !input.is_named => {
                (Reading::empty(entry), Some(input.bytes.len()))
            }
            loaded => (Reading::of(files, charts, entry, loaded), None),
        };
        let (mut readings, sizes): (Vec<_>, Vec<_>) =
            files.entries.par_iter().with_max_len(1).map(unless_large).unzip();
        let mut large =
            Vec::from_iter(readings.iter_mut().zip(sizes).filter(|(_, size)| size.is_some()));
        large.sort_by_key(|&(_, size)| Reverse(size));
        large
            .into_iter()
            .par_bridge()
            .for_each(|(reading, _)| *reading = self.read(&reading.entry));
        readings
    }

    fn collect(&self, readings: Vec<Reading>, reader: &crd::Reader) -> anyhow::Result<Inventory> {
        let Self { files, charts, options } = self;
        let mut inventory = Inventory { skipped: files.left_out.clone(), ..Inventory::default() };
        let (mut by_file, mut kustomizations) = (Vec::new(), Vec::new());
        let mut pipelines = Vec::with_capacity(readings.len());
        let (mut skipped, mut printers) = (Vec::new(), Vec::new());
        let (mut steps, mut role_templates) = (Vec::new(), Vec::new());
        for Reading { entry, contents, unparsed, ignores, includes_files, role_template, .. } in
            readings
        {
            role_templates.extend(role_template);
            printers.extend(includes_files.then(|| entry.path.clone()));
            inventory.facts.ignores.extend(ignores);
            match contents {
                Ok(Contents { resources, kustomization, gke, unfollowed }) => {
                    steps.extend(unfollowed);
                    inventory.files += 1;
                    kustomizations.extend(kustomization);
                    by_file.push((entry.path.clone(), resources));
                    pipelines.push((entry, gke));
                }
                Err(file) => skipped.push((file, unparsed)),
            }
        }
        let mut by_file = BTreeMap::from_iter(by_file);
        let (mut failures, mut rendered) = (self.broken_packages(), Vec::new());
        if options.renders {
            let refused;
            (rendered, refused) = helm::render(files, charts, options.kubernetes, &mut by_file)?;
            let is_rendered = |path: &Path| {
                charts.part(path).is_some() && rendered.iter().any(|chart| path.starts_with(chart))
            };
            inventory.files += skipped.extract_if(.., |(file, _)| is_rendered(file.path())).count();
            failures.extend(refused);
        }
        let mut built = kustomize::build(files, &kustomizations, &by_file, options.renders)?;

        let written = by_file.values().flatten().map(|resource| &resource.document);
        let mut secrets = secrets::read(written.chain(&kustomizations).chain(&built.secrets));

        // A patch looks like the resource that it changes, but is never applied by itself.
        let emitted = std::mem::take(&mut built.emitted);
        let counts = |path: &Path, is_named: bool| is_named || !built.settings.contains(path);
        let mut resources: Vec<Resource> = (by_file.into_values().flatten())
            .filter(|resource| {
                counts(&resource.document.source.path, resource.is_named)
                    && !built.replaces(&resource.document)
            })
            .chain(emitted.into_iter().filter(|resource| {
                resource.is_named || !(options.is_excluded)(&resource.document.source.path)
            }))
            .collect();
        xrd::expand(&mut resources);
        resources.sort_by_cached_key(|resource| resource.document.id());

        let Facts { crd, gke, ignores, unknowns, .. } = &mut inventory.facts;
        let mut followed: Vec<_> =
            resources.iter().map(|resource| &resource.document.source).collect();
        followed.dedup_by_key(|source| &source.path);
        let followed = followed.into_iter().filter(|source| !files.has(&source.path));
        ignores.extend(followed.flat_map(ignores::in_source));
        for (_, facts) in
            pipelines.into_iter().filter(|(entry, _)| counts(&entry.path, entry.is_named))
        {
            gke.extend(facts);
        }
        let unparsed = skipped
            .iter()
            .filter(|(file, _)| !file.is_fatal())
            .filter_map(|(_, hint)| hint.clone());
        let has_crd = |folder: &Path| {
            let mut crds = resources.iter().filter(|resource| resource.document.is_crd());
            crds.any(|crd| crd.document.source.path.starts_with(folder))
        };
        // Under `--render`, Helm has said so already.
        let broken = charts
            .broken
            .iter()
            .filter(|file| !options.renders && has_crd(&file.path().with_file_name("")));
        failures.extend(broken.cloned());
        steps.append(&mut built.stray_patches);
        steps.extend(charts.linked().filter(|(folder, _)| has_crd(folder)).map(|(_, step)| step));
        let unparsed: Vec<_> = unparsed.chain(failures).chain(built.failures.clone()).collect();
        let unread = skipped.iter().map(|(file, _)| file).chain(&unparsed);
        secrets.unread.extend(unread.map(|file| file.path().to_owned()));
        let tops = charts.tops(&printers, &rendered, &unparsed);
        install::assign(&mut resources, charts, &tops);
        role::assign(&mut resources);
        let pins = gitops::pins(files, &resources, &built, charts, &kustomizations);
        gitops::substitute(files, &mut resources, &built);
        gke::read::link(gke, &resources, &built);
        *crd = crd::facts::Facts {
            unparsed,
            charts: tops,
            role_templates,
            pins,
            secrets,
            kustomizations: built.kustomizations,
            ..reader.read(resources)
        };
        self.note_unfollowed(crd, gke, steps, &rendered);
        crd.unfollowed.extend(built.unfollowed);
        *unknowns = built.unknowns;
        inventory.skipped.extend(skipped.into_iter().map(|(file, _)| file));
        inventory.skipped.extend(files.needed_submodules().cloned());
        Ok(inventory)
    }

    fn broken_packages(&self) -> Vec<Unchecked> {
        let broken =
            self.files.left_out.iter().filter(|file| is_package(file.path()) && !file.is_fatal());
        let place = |path| self.files.source(path, "", Default::default()).place(0..0);
        broken
            .map(|package| unparsed::build(place(package.path()), package.message.clone()))
            .collect()
    }
}

impl Inventory {
    pub fn of(files: &Files, options: Options<'_>) -> anyhow::Result<Self> {
        let side = Side::new(files, options);
        let reader = &crd::Reader::default();
        Ok(side.collect(side.read_all(), reader)?.with_go(files, reader))
    }

    fn with_go(mut self, files: &Files, reader: &crd::Reader) -> Self {
        let Facts { crd, ignores, .. } = &mut self.facts;
        let unread;
        (crd.go, unread) = reader.go.read(files, &crd.crds);
        ignores.extend(crd.go.sources().flat_map(ignores::in_source));
        self.skipped.extend(unread);
        self
    }

    pub fn crd_names(&self) -> HashSet<&str> {
        self.facts.crd.crds.iter().map(|copy| copy.crd.name.as_str()).collect()
    }

    /// Fails if a file was skipped that should not have been.
    pub fn require_complete(&self) -> anyhow::Result<()> {
        let fatal = self.skipped.iter().filter(|skipped| skipped.is_fatal());
        let lines: Vec<_> = fatal
            .map(|skipped| format!("cannot read {}: {}", display(skipped.path()), skipped.message))
            .collect();
        anyhow::ensure!(lines.is_empty(), "{}", lines.join("\n"));
        Ok(())
    }
}
