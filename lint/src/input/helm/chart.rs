//! Finds the chart that a file belongs to, and that chart's values.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::CHART_FILE;
use super::top::{InChart, TopChart, kube_version};
use crate::input::files::{Files, is_package};
use crate::input::manifest;
use crate::model::{Document, Source, Unchecked};

/// By folder.
#[derive(Default)]
pub(crate) struct Charts(BTreeMap<PathBuf, Chart>);

pub(super) struct Chart {
    /// Its `Chart.yaml`.
    pub document: Document,
    /// With those that its parent gives it. `None` if they cannot be read.
    values: Option<Value>,
    is_subchart: bool,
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
            let values = self.0.get(folder)?.values.as_ref();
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
            includes_files: printers.iter().any(|it| it.starts_with(folder)),
            is_rendered: rendered.iter().any(|it| it == folder),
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
        let member = source.part().filter(|_| is_package(&source.path));
        let path = &member.map_or_else(|| source.path.clone(), |it| source.path.join(it));
        let printed =
            path.parent().filter(|_| path.ends_with(CHART_FILE)).map(|it| (it, !is_literal));
        let (own, chart, is_template) = printed
            .into_iter()
            .chain(possible_homes(path))
            .find_map(|(folder, is_template)| Some((folder, self.0.get(folder)?, is_template)))?;
        let mut folders = std::iter::successors(Some(own), |it| parent_of(it));
        let top = folders.find_map(|folder| tops.iter().find(|it| it.folder == folder))?;
        Some(InChart {
            kube_version: kube_version(&top.document).or_else(|| kube_version(&chart.document)),
            top: Arc::clone(top),
            is_template,
            is_in_subchart: chart.is_subchart,
        })
    }

    /// Those that Helm can install: no subchart and no library.
    pub(super) fn installable(&self) -> impl Iterator<Item = (&Path, &Chart)> {
        let is_library = |chart: &Chart| chart.document.root().str_at(&["type"]) == Some("library");
        let charts = self.0.iter().map(|(folder, chart)| (folder.as_path(), chart));
        charts.filter(move |(_, chart)| !chart.is_subchart && !is_library(chart))
    }

    fn load(&mut self, files: &Files, folder: &Path) -> Option<&Chart> {
        if !self.0.contains_key(folder) {
            let document = first_document(files, &folder.join(CHART_FILE))??;
            let file = folder.join("values.yaml");
            let values =
                if files.is_file(&file) { first_document(files, &file) } else { Some(None) };
            let mut values =
                values.map(|it| it.map_or_else(|| json!({}), |it| it.root().to_json()));
            let parent = parent_of(folder).and_then(|parent| self.load(files, parent));
            if let Some(parent) = parent {
                values = values.and_then(|own| parent.values_for(&document, own));
            }
            let is_subchart = parent.is_some();
            self.0.insert(folder.to_owned(), Chart { document, values, is_subchart });
        }
        self.0.get(folder)
    }
}

impl Chart {
    fn values_for(&self, subchart: &Document, mut own: Value) -> Option<Value> {
        let name = subchart.root().str_at(&["name"])?;
        let mut dependencies = self.document.root().items_at(&["dependencies"]);
        let entry = dependencies.find(|entry| entry.str_at(&["name"]) == Some(name));
        let name = entry.and_then(|entry| entry.str_at(&["alias"])).unwrap_or(name);
        let values = self.values.as_ref()?;
        let global = values.get("global").map(|global| json!({"global": global}));
        for given in values.get(name).into_iter().chain(&global).filter(|it| it.is_object()) {
            json_patch::merge(&mut own, given);
        }
        Some(own)
    }
}

/// Each folder that has `path` below its `templates` or its `crds`, nearest first, and which.
fn possible_homes(path: &Path) -> impl Iterator<Item = (&Path, bool)> {
    let folders =
        path.ancestors().skip(1).filter(|it| it.ends_with("templates") || it.ends_with("crds"));
    folders.filter_map(|folder| Some((folder.parent()?, folder.ends_with("templates"))))
}

/// A subchart lies in `charts/`, or in a package there.
fn parent_of(folder: &Path) -> Option<&Path> {
    let above = folder.parent()?;
    let above = if is_package(above) { above.parent()? } else { above };
    above.parent().filter(|_| above.ends_with("charts"))
}

/// `None` if the file cannot be read.
fn first_document(files: &Files, path: &Path) -> Option<Option<Document>> {
    let source = files.open_for_build(path).ok()?;
    Some(manifest::parse(&source, source.text.clone()).ok()?.into_iter().next())
}
