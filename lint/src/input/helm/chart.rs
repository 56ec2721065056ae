//! Finds the chart that a file belongs to, and that chart's values.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::{Value, json};

use super::top::{InChart, TopChart};
use super::{CHART_FILE, dependency, kube_version};
use crate::input::files::{Files, is_package, normalize};
use crate::input::{Unreadable, manifest, unparsed};
use crate::model::{Cause, Document, Hides, Source, Unchecked};

#[derive(Default)]
pub(crate) struct Charts {
    by_folder: BTreeMap<PathBuf, Chart>,
    /// Each `Chart.yaml` and `values.yaml` that does not parse.
    pub broken: Vec<Unchecked>,
}

pub(super) struct Chart {
    /// Its `Chart.yaml`.
    pub document: Document,
    /// With those that its parent gives it. `None` if they cannot be read.
    values: Option<Value>,
    is_subchart: bool,
    /// Its entries in `Chart.yaml`, or else in `requirements.yaml`.
    dependencies: Vec<Document>,
    /// Those in its lock file, with the versions that `helm dependency build` takes.
    locked: Vec<Document>,
    /// The `tags` in the values of the top chart.
    tags: Value,
    /// A `condition` or a tag turns it off, or a chart above it.
    is_off: bool,
    /// Its `.helmignore`.
    ignored: Option<Gitignore>,
}

/// What a file is to its chart.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    /// With the chart's values.
    Template(Option<&'a Value>),
    /// Helm sends these as they are.
    Crds,
}

impl Charts {
    pub fn among(files: &Files) -> Self {
        let folders = files.entries.iter().flat_map(|entry| {
            let own = entry.path.parent().filter(|_| entry.path.ends_with(CHART_FILE));
            possible_homes(&entry.path).map(|(folder, _)| folder).chain(own)
        });
        let mut charts = Self::default();
        for folder in folders.collect::<BTreeSet<_>>() {
            charts.load(files, folder);
        }
        charts
    }

    pub fn part(&self, path: &Path) -> Option<Part<'_>> {
        possible_homes(path).find_map(|(folder, is_template)| {
            let values = self.by_folder.get(folder)?.values.as_ref();
            Some(if is_template { Part::Template(values) } else { Part::Crds })
        })
    }

    /// `printers` are the templates that read `.Files`, and `rendered` the folders that Helm has printed.
    pub fn tops(
        &self,
        printers: &[PathBuf],
        rendered: &[PathBuf],
        unread: &[Unchecked],
    ) -> Vec<Arc<TopChart>> {
        let top = |(folder, chart): (&Path, &Chart)| TopChart {
            folder: folder.to_owned(),
            document: chart.document.clone(),
            includes_files: printers.iter().any(|printer| printer.starts_with(folder)),
            is_rendered: rendered.iter().any(|chart| chart == folder),
            has_unread_files: unread.iter().any(|file| file.path().starts_with(folder)),
        };
        self.installable().map(top).map(Arc::new).collect()
    }

    /// What Helm prints from no template that we know has the path of its `Chart.yaml`.
    pub fn holding(
        &self,
        source: &Source,
        is_literal: bool,
        tops: &[Arc<TopChart>],
    ) -> Option<InChart> {
        tops.first()?;
        let path = &source.member_path();
        let printed =
            path.parent().filter(|_| path.ends_with(CHART_FILE)).map(|chart| (chart, !is_literal));
        let (own, chart, is_template) =
            printed.into_iter().chain(possible_homes(path)).find_map(|(folder, is_template)| {
                Some((folder, self.by_folder.get(folder)?, is_template))
            })?;
        let mut folders = std::iter::successors(Some(own), |folder| parent_of(folder));
        let top = folders.find_map(|folder| tops.iter().find(|top| top.folder == folder))?;
        let ignored = self.by_folder.get(&top.folder)?.ignored.as_ref();
        let below = path.strip_prefix(&top.folder).ok().filter(|_| *path == source.path);
        let is_ignored = ignored.zip(below).is_some_and(|(ignored, below)| {
            ignored.matched_path_or_any_parents(below, false).is_ignore()
        });
        let is_hidden = is_template && path.file_name()?.to_string_lossy().starts_with(['_', '.']);
        Some(InChart {
            is_left_out: chart.is_off || is_ignored || is_hidden,
            kube_version: top.kube_version().or_else(|| kube_version::range(&chart.document)),
            top: Arc::clone(top),
            is_template,
            is_in_subchart: chart.is_subchart,
        })
    }

    /// The folders of the chart that has this template and of its top chart, and its values.
    pub(super) fn around<'a>(&self, template: &'a Path) -> Option<([&'a Path; 2], Option<&Value>)> {
        let (own, chart) = possible_homes(template)
            .find_map(|(folder, _)| Some((folder, self.by_folder.get(folder)?)))?;
        let folders = std::iter::successors(Some(own), |folder| parent_of(folder));
        let top = folders.take_while(|folder| self.by_folder.contains_key(*folder)).last()?;
        Some(([own, top], chart.values.as_ref()))
    }

    /// Each dependency that is on and that lies in another folder of the project, with that folder.
    pub fn linked(&self) -> impl Iterator<Item = (PathBuf, Unchecked)> {
        self.by_folder.iter().flat_map(move |(folder, chart)| {
            chart.dependencies.iter().filter_map(move |entry| {
                let link = entry.root().str_at(&["repository"])?.strip_prefix("file://")?;
                let home = normalize(&folder.join(link));
                let other = self.by_folder.get(&home).filter(|other| !other.is_subchart)?;
                let values = [chart.values.as_ref(), other.values.as_ref()];
                let message = "only Helm can follow this dependency; --render does";
                let place = entry.place(&["repository"].into());
                let step = Unchecked::new(place, Cause::Unfollowed, Hides::Crd, message);
                dependency::is_on(entry.root(), values, &chart.tags).then_some((home, step))
            })
        })
    }

    /// Each dependency that is not in its chart's `charts/`, with its entry in the lock file and the
    /// values that the chart gives it.
    pub fn absent_dependencies(
        &self,
    ) -> impl Iterator<Item = (&Document, Option<&Document>, String)> {
        self.installable().flat_map(move |(folder, chart)| {
            chart.dependencies.iter().enumerate().filter_map(move |(index, entry)| {
                let is_it = |other: &Document| {
                    other.root().str_at(&["name"]) == entry.root().str_at(&["name"])
                };
                let mut subcharts =
                    self.by_folder.iter().filter(|(inner, _)| parent_of(inner) == Some(folder));
                // A lock has no aliases, but keeps the order.
                let namesakes = chart.dependencies[..index].iter().filter(|other| is_it(other));
                let locked =
                    chart.locked.iter().filter(|other| is_it(other)).nth(namesakes.count());
                let values = chart.values_for(dependency::key(entry.root())?, json!({}));
                let values = values.unwrap_or_else(|| json!({})).to_string();
                (!subcharts.any(|(_, subchart)| is_it(&subchart.document)))
                    .then_some((entry, locked, values))
            })
        })
    }

    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.by_folder.keys()
    }

    /// Those that Helm can install: no subchart and no library.
    pub(super) fn installable(&self) -> impl Iterator<Item = (&Path, &Chart)> {
        let is_library = |chart: &Chart| chart.document.root().str_at(&["type"]) == Some("library");
        let charts = self.by_folder.iter().map(|(folder, chart)| (folder.as_path(), chart));
        charts.filter(move |(_, chart)| !chart.is_subchart && !is_library(chart))
    }

    fn load(&mut self, files: &Files, folder: &Path) -> Option<&Chart> {
        if !self.by_folder.contains_key(folder) {
            let document = self.open(files, &folder.join(CHART_FILE))??;
            let values = self.open(files, &folder.join("values.yaml"));
            let values = values
                .map(|values| values.map_or_else(|| json!({}), |values| values.root().to_json()));
            let requirements = self.open(files, &folder.join("requirements.yaml")).flatten();
            let lock = if requirements.is_some() { "requirements.lock" } else { "Chart.lock" };
            let lock = self.open(files, &folder.join(lock)).flatten();
            let entries = |list: &Document| {
                list.root().items_at(&["dependencies"]).map(|entry| list.part(entry)).collect()
            };
            let mut chart = Chart {
                dependencies: entries(requirements.as_ref().unwrap_or(&document)),
                locked: lock.as_ref().map(entries).unwrap_or_default(),
                tags: values.as_ref().map(|values| values["tags"].clone()).unwrap_or_default(),
                ignored: helmignore(files, folder),
                document,
                values,
                is_subchart: false,
                is_off: false,
            };
            if let Some(parent) = parent_of(folder).and_then(|parent| self.load(files, parent)) {
                parent.adopt(&mut chart);
            }
            self.by_folder.insert(folder.to_owned(), chart);
        }
        self.by_folder.get(folder)
    }

    /// The first document, if there is such a file. `None` if it cannot be read.
    fn open(&mut self, files: &Files, path: &Path) -> Option<Option<Document>> {
        if !files.is_file(path) {
            return Some(None);
        }
        let source = files.open_for_build(path);
        let parsed =
            source.clone().and_then(|source| Ok(manifest::parse(&source, source.text.clone())?));
        let is_template = source.is_ok_and(|source| manifest::has_template_line(&source.text));
        if let Err(Unreadable(why)) = &parsed
            && !is_template
            && self.broken.iter().all(|known| known.path() != path)
        {
            let place = files.source(path, "", Default::default()).place(0..0);
            self.broken.push(unparsed::build(place, why.clone()));
        }
        Some(parsed.ok()?.into_iter().next())
    }
}

impl Chart {
    fn adopt(&self, subchart: &mut Self) {
        let name = subchart.document.root().str_at(&["name"]);
        let entries = self.dependencies.iter().map(Document::root);
        let entries: Vec<_> = entries.filter(|entry| entry.str_at(&["name"]) == name).collect();
        let values = [self.values.as_ref(), subchart.values.as_ref()];
        let is_on = entries.iter().any(|&entry| dependency::is_on(entry, values, &self.tags));
        subchart.is_off = self.is_off || !entries.is_empty() && !is_on;
        let key = entries.first().map_or(name, |&entry| dependency::key(entry));
        subchart.values = subchart.values.take().and_then(|own| self.values_for(key?, own));
        (subchart.is_subchart, subchart.tags) = (true, self.tags.clone());
    }

    fn values_for(&self, name: &str, mut own: Value) -> Option<Value> {
        let values = self.values.as_ref()?;
        let global = values.get("global").map(|global| json!({"global": global}));
        for given in values.get(name).into_iter().chain(&global).filter(|given| given.is_object()) {
            json_patch::merge(&mut own, given);
        }
        Some(own)
    }
}

/// Each folder that has `path` below its `templates` or its `crds`, nearest first, and which.
fn possible_homes(path: &Path) -> impl Iterator<Item = (&Path, bool)> {
    let folders = path
        .ancestors()
        .skip(1)
        .filter(|folder| folder.ends_with("templates") || folder.ends_with("crds"));
    folders.filter_map(|folder| Some((folder.parent()?, folder.ends_with("templates"))))
}

/// A subchart lies in `charts/`, or in a package there.
fn parent_of(folder: &Path) -> Option<&Path> {
    let above = folder.parent()?;
    let above = if is_package(above) { above.parent()? } else { above };
    above.parent().filter(|_| above.ends_with("charts"))
}

fn helmignore(files: &Files, folder: &Path) -> Option<Gitignore> {
    let (source, mut rules) =
        (files.open_for_build(&folder.join(".helmignore")).ok()?, GitignoreBuilder::new(""));
    for line in source.text.lines() {
        // Helm refuses a chart with a bad pattern, so that deletes nothing.
        rules.add_line(None, line.trim()).ok()?;
    }
    rules.build().ok()
}
