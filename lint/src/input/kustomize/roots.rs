//! Finds the roots: each app of Flux or Argo CD, and each kustomization that nothing includes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::build::{Build, entries};
use super::item::Item;
use super::loader::{Loader, beside, folder_of};
use crate::input::files::{display, normalize};
use crate::input::gitops::{App, Apps, Kind};
use crate::model::{Cause, Document, Hides, Unchecked};

/// An app may patch the apps that it deploys, and those theirs.
const MOST_ROUNDS: usize = 12;
/// How many more apps than are written. Apps that deploy each other grow as a power.
const MOST_FORMS: usize = 2_000;

pub(super) struct Root {
    /// Its folder. Where several apps have the same one, also which of them this is.
    pub name: PathBuf,
    pub kind: RootKind,
    /// The roots that deploy it, or else the folder that its app is written in.
    pub parents: BTreeSet<PathBuf>,
}

pub(super) enum RootKind {
    Plain(Document),
    App(Box<App>),
}

/// An app, the root that deploys it, and the folder of that root.
type Deployed = (App, PathBuf, PathBuf);

/// Each root with what it emits. An app counts as other roots emit it, so this builds until the
/// apps stay the same.
pub(super) fn build_all(
    loader: &Loader<'_>,
    kustomizations: &[Document],
) -> Vec<(Root, Arc<Vec<Item>>)> {
    let reader = Apps::among(loader.files, loader.by_file);
    let (apps, _) = deployed(&reader, loader, &[]);
    let (most, mut round) = (apps.len() + MOST_FORMS, 0);
    let mut roots = roots_of(apps, kustomizations);
    loop {
        let emit = |root: Root| {
            let items = Build::new(loader).root(&root.kind);
            (root, items)
        };
        let mut built: Vec<_> = roots.into_par_iter().with_max_len(1).map(emit).collect();
        if reader.written.is_empty() {
            return built;
        }
        let (apps, mut unknowns) = deployed(&reader, loader, &built);
        round += 1;
        let is_past_limit = round == MOST_ROUNDS || apps.len() > most;
        roots = roots_of(apps, kustomizations);
        if roots.iter().map(Root::essence).eq(built.iter().map(|(root, _)| root.essence())) {
            built.iter_mut().zip(roots).for_each(|((old, _), new)| old.parents = new.parents);
        } else if is_past_limit {
            let message = format!(
                "what apps do to each other is past the limit of {MOST_ROUNDS} levels, or {MOST_FORMS} forms"
            );
            let place = reader.written[0].place(&["kind"].into());
            unknowns.push(Unchecked::new(place, Cause::Budget, Hides::Anything, message));
        } else {
            *loader.record() = Default::default();
            continue;
        }
        loader.record().unfollowed_apps = unknowns;
        return built;
    }
}

/// The apps that the roots emit and those that none loads, and what of them is not followed.
fn deployed(
    reader: &Apps<'_>,
    loader: &Loader<'_>,
    built: &[(Root, Arc<Vec<Item>>)],
) -> (Vec<Deployed>, Vec<Unchecked>) {
    let (mut apps, mut unknowns) = (Vec::new(), Vec::new());
    let mut add = |document: &Document, parent: &Path, folder: &Path| {
        for app in reader.read(document) {
            match app {
                Ok(app) => apps.push((app, parent.to_owned(), folder.to_owned())),
                Err(unknown) => unknowns.push(unknown),
            }
        }
    };
    for document in &reader.written {
        if !loader.record().loaded.contains(&document.id()) && !loader.is_patch(document) {
            add(document, folder_of(document), folder_of(document));
        }
    }
    for (root, items) in built {
        for item in items.iter() {
            let kind = Kind::named(item.group_version().0, item.text("kind"));
            if matches!(kind, Some(Kind::Kustomization | Kind::Application)) {
                add(&item.clone().finish().document, &root.name, root.folder());
            }
        }
    }
    (apps, unknowns)
}

fn roots_of(apps: Vec<Deployed>, kustomizations: &[Document]) -> Vec<Root> {
    let mut included = HashSet::new();
    for owner in kustomizations {
        let named =
            entries(owner, &["resources", "bases", "components", "transformers", "generators"]);
        let folders = named.filter_map(|entry| Some(beside(owner, entry.root().as_str()?)));
        included.extend(folders.filter(|folder| folder != folder_of(owner)));
    }
    let mut distinct = BTreeMap::<_, (App, BTreeSet<_>)>::new();
    for (app, parent, parent_folder) in apps {
        let components = app.steps.components.iter().filter_map(|entry| entry.root().as_str());
        included.extend(components.map(|name| normalize(&app.folder.join(name))));
        included.extend(app.steps.resources.iter().chain([&app.folder]).cloned());
        let key = (app.folder.clone(), app.name.clone(), parent_folder, app.essence());
        distinct.entry(key).or_insert_with(|| (app, BTreeSet::new())).1.insert(parent);
    }
    let mut sharing = HashMap::<_, usize>::new();
    distinct.keys().for_each(|(folder, ..)| *sharing.entry(folder.clone()).or_default() += 1);
    let apps = distinct.into_iter().map(|((folder, name, home, _), (app, parents))| {
        let name = match sharing[&folder] {
            1 => folder,
            _ => format!("{} for {name} of ./{}", display(&folder), display(&home)).into(),
        };
        Root { name, kind: RootKind::App(Box::new(app)), parents }
    });
    let plain = kustomizations.iter().filter(|owner| !included.contains(folder_of(owner)));
    let plain = plain.map(|owner| Root {
        name: folder_of(owner).to_owned(),
        kind: RootKind::Plain(owner.clone()),
        parents: BTreeSet::new(),
    });
    plain.chain(apps).collect()
}

impl Root {
    fn folder(&self) -> &Path {
        match &self.kind {
            RootKind::Plain(kustomization) => folder_of(kustomization),
            RootKind::App(app) => &app.folder,
        }
    }

    fn essence(&self) -> (&Path, Option<String>) {
        match &self.kind {
            RootKind::Plain(_) => (&self.name, None),
            RootKind::App(app) => (&self.name, Some(app.essence())),
        }
    }
}
