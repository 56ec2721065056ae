//! Builds one root: gathers its resources, and runs its steps in kustomize's order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::{Budget, Growth, Node};
use serde_json::{Map, Value, json};

use super::item::Item;
use super::loader::{Loader, beside, folder_of, parse};
use super::roots::RootKind;
use super::{FILE_NAMES, FOLLOW};
use crate::input::Unreadable;
use crate::input::gitops::Steps;
use crate::input::resource::Resource;
use crate::model::{Document, Unchecked};

/// Kustomizations that include each other twice over grow as a power.
const MOST_KUSTOMIZATIONS: usize = 10_000;
const MOST_ITEMS: usize = 100_000;
const MOST_LEVELS: usize = 64;

pub(super) struct Build<'a> {
    pub loader: &'a Loader<'a>,
    pub growth: Growth,
    /// A kustomization of this build has given an `openapi` schema.
    pub has_schema: bool,
    /// The kustomizations that are being built, outermost first.
    open: Vec<PathBuf>,
    /// A step is one kustomization.
    budget: Budget,
}

/// The items of some lists in a document, each as a document.
pub(super) fn entries<'d>(
    owner: &'d Document,
    keys: &'d [&str],
) -> impl Iterator<Item = Document> + 'd {
    keys.iter().flat_map(|key| owner.root().items_at(&[key])).map(|node| owner.part(node))
}

fn is_remote(entry: &Document) -> bool {
    let name = entry.root().as_str().unwrap_or_default();
    name.starts_with("github.com/") || ["//", "@", "?"].iter().any(|sign| name.contains(sign))
}

fn missing_component(entry: &Document) -> Unchecked {
    let message = "this component is no folder of the project, so kustomize builds nothing";
    Unchecked::step(entry.place_of(entry.root()), message, entry.root().as_str())
}

impl<'a> Build<'a> {
    pub fn new(loader: &'a Loader<'a>) -> Self {
        let budget = Budget::new(MOST_KUSTOMIZATIONS + 1);
        Self { loader, growth: Growth::default(), has_schema: false, open: Vec::new(), budget }
    }

    pub fn root(&mut self, root: &RootKind) -> Arc<Vec<Item>> {
        let app = match root {
            RootKind::Plain(kustomization) => return self.emit(kustomization).unwrap_or_default(),
            RootKind::App(app) => app,
        };
        let own = self.loader.kustomization(&app.folder).and_then(Result::ok);
        Arc::new(self.with_steps(own, &app.folder, &app.entry, &app.steps))
    }

    /// What `steps` make of a kustomization, or of an empty one in `folder`. `entry` asks for it.
    pub fn with_steps(
        &mut self,
        kustomization: Option<Document>,
        folder: &Path,
        entry: &Document,
        steps: &Steps,
    ) -> Vec<Item> {
        let mut items = Vec::new();
        for path in &steps.resources {
            let loaded = match self.loader.kustomization(path) {
                Some(inner) => inner.and_then(|inner| self.emit(&inner)),
                None => self.loader.resources(path).map(Arc::new),
            };
            self.add(entry, loaded, &mut items);
        }
        let empty = || {
            let file = folder.join(FILE_NAMES[0]);
            parse(&self.loader.files.source(&file, "{}", Default::default())).ok()?.pop()
        };
        if let Some(Err(why)) =
            kustomization.or_else(empty).map(|own| self.run(&own, steps, &mut items))
        {
            self.doubt_all(&mut items, entry, format!("this was not built: {why}"));
        }
        items
    }

    pub fn emit(&mut self, kustomization: &Document) -> Result<Arc<Vec<Item>>, Unreadable> {
        let folder = folder_of(kustomization);
        if let Some(known) = self.loader.record().built.get(folder) {
            return Ok(Arc::clone(known));
        }
        let mut items = Vec::new();
        self.run(kustomization, &Steps::default(), &mut items)?;
        Ok(Arc::clone(
            self.loader.record().built.entry(folder.to_owned()).or_insert(Arc::new(items)),
        ))
    }

    /// A component works on the items of its user, and any other kustomization starts with none.
    fn run(
        &mut self,
        kustomization: &Document,
        steps: &Steps,
        items: &mut Vec<Item>,
    ) -> Result<(), Unreadable> {
        let folder = folder_of(kustomization).to_owned();
        if self.open.contains(&folder) {
            return Err(Unreadable("it includes itself".into()));
        } else if self.budget.spend(1).is_err() || self.open.len() == MOST_LEVELS {
            let limits = format!("{MOST_KUSTOMIZATIONS} kustomizations, or {MOST_LEVELS} levels");
            return Err(Unreadable(format!("the build is past the limit of {limits}")));
        }
        self.open.push(folder);
        self.has_schema |= kustomization.root().get("openapi").is_some();
        for entry in entries(kustomization, &["resources", "bases"]) {
            let loaded = self.load(kustomization, &entry);
            self.add(&entry, loaded, items);
        }
        entries(kustomization, &["configMapGenerator"])
            .for_each(|generator| self.generate(kustomization, generator, items));
        for entry in entries(kustomization, &["generators", "helmCharts"]) {
            self.loader.unknown(
                &entry,
                "what this generates was not read, and --render turns on no plugin".into(),
            );
            self.loader.record().remotes.push(entry.clone());
            // So that its settings are not taken for objects.
            drop(self.loader.settings(kustomization, &entry, entry.root()));
        }
        for entry in entries(kustomization, &["components"]).chain(steps.components.clone()) {
            let component = self.kustomization_at(kustomization, &entry).unwrap_or_else(|| {
                if !is_remote(&entry) {
                    self.loader.record().missing_components.push(missing_component(&entry));
                }
                Err(Unreadable("it is no folder of this project".into()))
            });
            if let Err(why) =
                component.and_then(|component| self.run(&component, &Steps::default(), items))
            {
                self.doubt_all(
                    items,
                    &entry,
                    format!("this component was not read: {why}{FOLLOW}"),
                );
            }
        }
        self.transform(kustomization, steps, items);
        self.open.pop();
        Ok(())
    }

    fn add(
        &self,
        entry: &Document,
        loaded: Result<Arc<Vec<Item>>, Unreadable>,
        items: &mut Vec<Item>,
    ) {
        match loaded {
            Ok(loaded) if items.len() + loaded.len() <= MOST_ITEMS => {
                items.extend(loaded.iter().cloned())
            }
            Ok(_) => self
                .loader
                .unknown(entry, format!("the build is past the limit of {MOST_ITEMS} resources")),
            Err(why) => {
                self.loader.unknown(entry, format!("this resource was not read: {why}{FOLLOW}"))
            }
        }
    }

    pub fn kustomization_at(
        &self,
        owner: &Document,
        entry: &Document,
    ) -> Option<Result<Document, Unreadable>> {
        self.loader.kustomization(&beside(owner, entry.root().as_str()?))
    }

    fn load(&mut self, owner: &Document, entry: &Document) -> Result<Arc<Vec<Item>>, Unreadable> {
        let name = entry.root().as_str().unwrap_or_default();
        let listed = |mut items: Vec<Item>| {
            let place = entry.place_of(entry.root());
            items.iter_mut().for_each(|item| item.resource.install.listed_at = Some(place.clone()));
            Arc::new(items)
        };
        match self.kustomization_at(owner, entry) {
            Some(inner) => self.emit(&inner?),
            None => self.loader.resources(&beside(owner, name)).map(listed).map_err(|why| {
                let is_remote = is_remote(entry);
                self.loader.record().remotes.extend(is_remote.then(|| entry.clone()));
                if is_remote { Unreadable("it is remote".into()) } else { why }
            }),
        }
    }

    pub fn doubt_all(&self, items: &mut [Item], entry: &Document, reason: String) {
        let step = entry.place_of(entry.root());
        items.iter_mut().for_each(|item| item.pass_over(&step, &reason));
        self.loader.unknown(entry, reason);
    }

    /// A ConfigMap matters only as the source of a replacement or of a chart's values, so of its
    /// `files` only YAML is read.
    fn generate(&self, kustomization: &Document, entry: Document, items: &mut Vec<Item>) {
        let root = entry.root();
        let texts = |key| root.items_at(&[key]).filter_map(Node::as_str);
        let files: Result<Vec<_>, _> = (texts("envs").chain(root.str_at(&["env"])))
            .map(|name| self.loader.files.open_for_build(&beside(kustomization, name)))
            .collect();
        let lines = files.iter().flatten().flat_map(|file| file.text.lines().map(str::trim_start));
        let from_files =
            lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        let literals = texts("literals").filter_map(|literal| literal.split_once('='));
        let literals = literals.map(|(key, value)| (key, value.trim_matches(['"', '\''])));
        let mut data: Map<_, _> =
            from_files.chain(literals).map(|(key, value)| (key.into(), value.into())).collect();
        let mut is_whole = files.is_ok();
        for given in texts("files") {
            let path = beside(kustomization, given.rsplit('=').next().unwrap_or(given));
            let key =
                given.split_once('=').map(|(key, _)| key).or_else(|| path.file_name()?.to_str());
            match key.zip(self.loader.files.open_values(&path)) {
                Some((key, file)) => _ = data.insert(key.into(), (*file.text).into()),
                None => is_whole = false,
            }
        }

        let name = root.str_at(&["name"]).unwrap_or_default();
        let is_same = |item: &Item| {
            item.text("kind") == "ConfigMap" && item.ids.iter().any(|(known, _)| known == name)
        };
        let behavior = root.str_at(&["behavior"]).unwrap_or("create");
        let earlier = items
            .iter()
            .position(is_same)
            .filter(|_| behavior != "create")
            .map(|at| items.remove(at));
        let mut item = earlier.unwrap_or_else(|| {
            let mut item = Item::new(Resource::new(entry.clone()));
            let metadata = json!({"name": name, "namespace": root.str_at(&["namespace"])});
            item.ids.clear();
            item.set_entries(
                &["apiVersion", "kind", "metadata"],
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}),
            );
            item
        });
        if let (Some(Value::Object(earlier)), "merge") = (item.get("data").as_deref(), behavior) {
            data = earlier.clone().into_iter().chain(data).collect();
        }
        item.set_entries(&["data"], json!({"data": data}));
        if !is_whole {
            item.doubt(["data"].into(), &entry.place_of(root), "");
        }
        items.push(item);
    }
}
