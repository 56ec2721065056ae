//! What Flux and Argo CD are told to deploy.

mod app;
mod argo;
mod flux;
mod nested;
mod pin;
mod post_build;
mod repository;

use std::path::PathBuf;

use crdlint_manifest::{Growth, Node, Path};

pub(crate) use self::app::{App, Apps, Steps};
pub(crate) use self::argo::{Destination, plain_folders};
use self::flux::Flux;
pub(crate) use self::pin::Pin;
use super::files::{Files, normalize};
use super::helm::Charts;
use super::kustomize::Built;
use super::resource::Resource;
use crate::model::{Document, Place};

/// The kinds that say what to deploy, and from where.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Kustomization,
    /// Or the template of an ApplicationSet.
    Application,
    HelmRelease,
    /// A repository, or a chart in one.
    Source,
}

impl Kind {
    pub fn named(group: &str, kind: &str) -> Option<Self> {
        match (group, kind) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Kustomization),
            ("argoproj.io", "Application" | "ApplicationSet") => Some(Self::Application),
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("source.toolkit.fluxcd.io", _) => Some(Self::Source),
            _ => None,
        }
    }

    pub fn of(document: &Document) -> Option<Self> {
        Self::named(document.group(), document.kind())
    }
}

/// The charts that `resources` install, once for each root that deploys one.
pub(crate) fn pins(
    files: &Files,
    resources: &[Resource],
    built: &Built,
    charts: &Charts,
    kustomizations: &[Document],
) -> Vec<Pin> {
    let (mut pins, mut flux) = (nested::dependencies(charts), None);
    pins.extend(kustomizations.iter().flat_map(|owner| nested::helm_charts(files, owner)));
    for resource @ Resource { document, role, .. } in resources {
        let Some(kind) = Kind::of(document).filter(|&kind| kind != Kind::Source) else { continue };
        for root in roots(resource).filter(|_| role.test_use.is_none()) {
            let found = match kind {
                Kind::Application => argo::pins(files, document),
                _ => flux
                    .get_or_insert_with(|| Flux::among(files, resources, built))
                    .pins(document, root),
            };
            pins.extend(found.into_iter().map(|pin| Pin { root: root.cloned(), ..pin }));
        }
    }
    pins
}

/// Gives `resources` the variables of the Kustomizations that deploy them.
pub(crate) fn substitute(files: &Files, resources: &mut Vec<Resource>, built: &Built) {
    let mut apps = built.kustomizations.deployers.values().flatten();
    if !apps.any(|app| app.root().at(&["spec", "postBuild"]).is_some()) {
        return;
    }
    let (flux, mut growth) = (Flux::among(files, resources, built), Growth::default());
    let forms = resources.iter().flat_map(|resource| {
        post_build::forms(&flux, resource, &mut growth).unwrap_or_else(|| vec![resource.clone()])
    });
    *resources = forms.collect();
}

/// `None` once, if it has none.
fn roots(Resource { install, .. }: &Resource) -> impl Iterator<Item = Option<&PathBuf>> {
    install.roots.iter().map(Some).chain(install.roots.is_empty().then_some(None))
}

/// Neither Flux nor Argo CD lets a path climb out of its repository.
fn below_top(path: &str) -> PathBuf {
    normalize(&std::path::Path::new("/").join(path)).components().skip(1).collect()
}

/// A part of a document as it is built, which knows where it is written.
#[derive(Clone)]
struct Field<'a> {
    document: &'a Document,
    path: Path,
    node: Node<'a>,
}

impl<'a> Field<'a> {
    /// The object, or the Application that an ApplicationSet makes.
    fn of(document: &'a Document) -> Self {
        let whole = Self { document, path: Path::root(), node: document.root() };
        let is_set = document.kind() == "ApplicationSet";
        whole.at(&["spec", "template"]).filter(|_| is_set).unwrap_or(whole)
    }

    fn at(&self, keys: &[&str]) -> Option<Self> {
        let node = self.node.at(keys).filter(|node| !node.is_null())?;
        Some(Self { document: self.document, path: self.path_to(keys), node })
    }

    fn items(&self, keys: &[&str]) -> Vec<Self> {
        let Some(Self { document, path, node }) = self.at(keys) else { return Vec::new() };
        let item = |(index, node): (usize, _)| Self { document, path: path.child(index), node };
        node.items().enumerate().map(item).collect()
    }

    /// `None` if it is empty, too.
    fn text(&self, keys: &[&str]) -> Option<&'a str> {
        self.node.str_at(keys).filter(|text| !text.is_empty())
    }

    /// A version such as `1.2` is a number to YAML.
    fn scalar(&self, keys: &[&str]) -> String {
        let text = |Self { node, .. }| node.as_str().map_or_else(|| pin::json(node), str::to_owned);
        self.at(keys).map(text).unwrap_or_default()
    }

    fn place(&self, keys: &[&str]) -> Place {
        self.document.place(&self.path_to(keys))
    }

    fn path_to(&self, keys: &[&str]) -> Path {
        keys.iter().fold(self.path.clone(), |path, &key| path.child(key))
    }

    fn patches(&self) -> Vec<Document> {
        let lists = ["patchesStrategicMerge", "patches", "patchesJson6902"];
        lists.iter().flat_map(|key| self.parts(&[key])).collect()
    }

    fn is_on(&self, keys: &[&str]) -> bool {
        self.node.at(keys).and_then(Node::as_bool) == Some(true)
    }

    fn parts(&self, keys: &[&str]) -> Vec<Document> {
        self.items(keys).iter().filter_map(|item| self.document.part_at(&item.path)).collect()
    }

    /// Those of an Application, where a list wins over a single one.
    fn sources(&self) -> Vec<Self> {
        let listed = self.items(&["spec", "sources"]);
        if listed.is_empty() { Vec::from_iter(self.at(&["spec", "source"])) } else { listed }
    }
}
