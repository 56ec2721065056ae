//! What Flux and Argo CD are told to deploy.

mod app;
mod argo;
mod field;
mod flux;
mod nested;
mod pin;
mod post_build;
mod repository;

use std::path::PathBuf;

use crdlint_manifest::Growth;

pub(crate) use self::app::{App, Apps, Steps};
pub(crate) use self::argo::{Destination, plain_folders};
use self::field::Field;
use self::flux::Flux;
pub(crate) use self::pin::Pin;
use super::files::{Files, normalize};
use super::helm::Charts;
use super::kustomize::Built;
use super::resource::Resource;
use crate::model::Document;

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

/// The values that a HelmRelease or an Application holds itself.
pub(crate) fn inline_values(document: &Document) -> Vec<Document> {
    let own = Field::of(document);
    let values = match Kind::of(document) {
        Some(Kind::HelmRelease) => Vec::from_iter(own.at(&["spec", "values"])),
        Some(Kind::Application) => {
            own.sources().iter().filter_map(|source| source.at(&["helm"])).collect()
        }
        _ => Vec::new(),
    };
    values.iter().filter_map(|values| document.part_at(&values.path)).collect()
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
