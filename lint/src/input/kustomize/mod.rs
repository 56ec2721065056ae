//! Builds each kustomize root alone: by our own reading, or with the real kustomize.

mod build;
mod images;
mod item;
mod loader;
mod merge;
mod patch;
mod render;
mod replacement;
mod roots;
mod select;
#[cfg(test)]
mod tests;
mod transform;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;

use self::build::Build;
use self::item::Item;
use self::loader::{Loader, Record, folder_of};
use self::roots::{Root, RootKind};
use super::files::Files;
use super::resource::{Resource, is_checked_as_built};
use super::{Input, Unreadable};
use crate::model::{Document, DocumentId, Unchecked};

pub(super) const FILE_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const FOLLOW: &str = "; --render runs the real kustomize";

/// What all the roots come to.
#[derive(Default)]
pub(crate) struct Built {
    /// Each object that is checked as built, once for each form in which some root emits it.
    pub emitted: Vec<Resource>,
    /// The documents that those were built from, and those that every root deletes.
    loaded: HashSet<DocumentId>,
    /// Files of patches, which look like the resources that they change.
    pub settings: HashSet<PathBuf>,
    pub unknowns: Vec<Unchecked>,
    pub kustomizations: Kustomizations,
    /// The patches that may change a remote CRD.
    pub stray_patches: Vec<Unchecked>,
    /// The steps that keep objects from being built as they are deployed.
    pub unfollowed: Vec<Unchecked>,
    /// The Secrets that some root emits, as written and as built.
    pub secrets: Vec<Document>,
    /// Each with a root that emits it.
    config_maps: Vec<(PathBuf, Item)>,
    /// The roots that the real kustomize refuses. Our own reading stands in for it.
    pub failures: Vec<Unchecked>,
}

/// Each is known by its folder.
#[derive(Clone, Default)]
pub(crate) struct Kustomizations {
    pub roots: HashSet<PathBuf>,
    pub included: HashSet<PathBuf>,
    /// The files of the apps that are roots.
    pub apps: HashSet<PathBuf>,
    /// For each app, the roots that deploy it, or else the folder that it is written in.
    pub parents: HashMap<PathBuf, BTreeSet<PathBuf>>,
    /// For each app, its Kustomization or Application.
    pub deployers: HashMap<PathBuf, Vec<Document>>,
    /// The entries that bring resources from elsewhere, and were not followed.
    pub remotes: Vec<Document>,
}

pub(crate) fn is_kustomization(path: &Path) -> bool {
    path.file_name().is_some_and(|name| FILE_NAMES.iter().any(|known| name == *known))
}

pub(crate) fn read(input: &Input<'_>) -> Result<Option<Document>, Unreadable> {
    Ok(loader::parse(&input.source()?)?.into_iter().next())
}

/// `by_file` holds the manifests that are parsed already.
pub(crate) fn build(
    files: &Files,
    kustomizations: &[Document],
    by_file: &BTreeMap<PathBuf, Vec<Resource>>,
    renders: bool,
) -> anyhow::Result<Built> {
    let loader = Loader { files, by_file, record: Mutex::default() };
    let roots = roots::build_all(&loader, kustomizations);
    let scratch = (renders && !roots.is_empty()).then(tempfile::tempdir).transpose()?;
    let cwd =
        scratch.as_ref().map(|scratch| files.checkout(scratch.path(), |_| true)).transpose()?;
    let outcomes = roots.par_iter().with_max_len(1).map(|(root, _)| {
        cwd.as_ref().map_or(Ok(None), |cwd| render::render(&root.kind, &loader, cwd))
    });

    let (mut built, mut forms) = (Built::default(), BTreeMap::<DocumentId, Vec<Item>>::new());
    for ((root, own), real) in roots.iter().zip(outcomes.collect::<anyhow::Result<Vec<_>>>()?) {
        let maps = own.iter().filter(|item| item.text("kind") == "ConfigMap");
        built.config_maps.extend(maps.map(|item| (root.name.clone(), item.clone())));
        let real = real.and_then(|real| real.map_err(|failure| built.failures.push(failure)).ok());
        let secrets =
            own.iter().chain(real.iter().flatten()).filter(|item| item.text("kind") == "Secret");
        for secret in secrets {
            built
                .secrets
                .extend([secret.resource.document.clone(), secret.clone().finish().document]);
        }
        let checked = real.as_ref().unwrap_or(own).iter().filter(|item| item.is_checked_as_built());
        // The real kustomize renames roles and their bindings, so those are of our own reading.
        let roles = own.iter().filter(|item| item.resource.document.is_rbac());
        for item in checked.chain(roles).filter(|item| !item.is_local_config()) {
            add_form(
                forms.entry(item.resource.document.id()).or_default(),
                item.clone(),
                &root.name,
            );
        }
    }
    built.emitted =
        forms.into_par_iter().flat_map_iter(|(_, forms)| forms).map(Item::finish).collect();
    let Record {
        loaded,
        settings,
        unknowns,
        mut remotes,
        mut stray_patches,
        missing_components: mut unfollowed,
        unfollowed_apps,
        ..
    } = std::mem::take(&mut *loader.record());
    let is_followed = renders && built.failures.is_empty();
    remotes.retain(|_| !is_followed);
    stray_patches.retain(|_| !remotes.is_empty());
    stray_patches.sort_by_cached_key(|patch| patch.place.to_string());
    remotes.sort_by_cached_key(Document::id);
    // The real kustomize has refused these itself.
    unfollowed.retain(|step| !renders || !is_kustomization(step.path()));
    unfollowed.extend(unfollowed_apps.iter().filter(|step| step.digest.is_some()).cloned());
    unfollowed.sort_by_cached_key(|step| step.place.to_string());
    unfollowed.dedup();
    let mut deployers = HashMap::<_, Vec<_>>::new();
    let (mut apps, mut parents) = (HashSet::new(), HashMap::<_, BTreeSet<_>>::new());
    for (Root { name, kind, parents: own }, _) in &roots {
        if let RootKind::App(app) = kind {
            apps.insert(app.entry.source.path.clone());
            deployers.entry(name.clone()).or_default().push(app.document.clone());
            parents.entry(name.clone()).or_default().extend(own.iter().cloned());
        }
    }
    let roots: HashSet<_> = roots.into_iter().map(|(root, _)| root.name).collect();
    let included = kustomizations.iter().map(folder_of).filter(|folder| !roots.contains(*folder));
    let included = included.map(Path::to_owned).collect();
    Ok(Built {
        stray_patches,
        unfollowed,
        kustomizations: Kustomizations { roots, included, apps, parents, deployers, remotes },
        loaded,
        settings,
        unknowns: [if is_followed { Vec::new() } else { unknowns }, unfollowed_apps].concat(),
        ..built
    })
}

/// `resources` after `patches`, which hold their own texts.
pub(crate) fn patched(
    files: &Files,
    resources: Vec<Resource>,
    patches: &[Document],
) -> Vec<Resource> {
    let loader = Loader { files, by_file: &BTreeMap::new(), record: Mutex::default() };
    let (mut build, mut items) =
        (Build::new(&loader), Vec::from_iter(resources.into_iter().map(Item::new)));
    patches.iter().for_each(|patch| build.patch(patch, patch, &mut items));
    items.into_iter().map(Item::finish).collect()
}

impl Built {
    /// Those that have or had this name, as each root emits them.
    pub fn config_maps<'s>(&'s self, name: &'s str) -> impl Iterator<Item = Resource> + 's {
        let named = self
            .config_maps
            .iter()
            .filter(move |(_, item)| item.ids.iter().any(|(own, _)| own == name));
        named.map(|(root, item)| {
            let mut resource = item.clone().finish();
            resource.install.roots = vec![root.clone()];
            resource
        })
    }

    pub fn has_loaded(&self, document: &Document) -> bool {
        self.loaded.contains(&document.id())
    }

    /// Whether `document` counts only as the roots emit it.
    pub fn replaces(&self, document: &Document) -> bool {
        (is_checked_as_built(document.group(), document.kind()) || document.is_rbac())
            && self.has_loaded(document)
    }
}

fn add_form(forms: &mut Vec<Item>, mut item: Item, root: &Path) {
    item.forget_cosmetics();
    let index = forms.iter().position(|form| form.is_alike(&item)).unwrap_or(forms.len());
    if index == forms.len() {
        forms.push(item);
    }
    forms[index].resource.install.roots.push(root.to_owned());
    if let [first, .., last] = &mut forms[..] {
        (first.resource.has_other_forms, last.resource.has_other_forms) = (true, true);
    }
}
