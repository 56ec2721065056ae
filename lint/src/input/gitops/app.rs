//! A Flux Kustomization, or a source of an Argo CD Application, that names a folder of the project.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::pin::json;
use super::{Field, Kind, below_top, repository};
use crate::input::files::{Files, Filter, normalize};
use crate::input::helm::CHART_FILE;
use crate::input::kustomize::{FILE_NAMES, is_kustomization};
use crate::input::manifest::is_yaml_name;
use crate::input::resource::Resource;
use crate::model::{Cause, Document, Hides, Unchecked};

#[derive(Clone)]
pub(crate) struct App {
    pub name: String,
    pub folder: PathBuf,
    /// Its Kustomization or Application.
    pub document: Document,
    /// Where it names the folder.
    pub entry: Document,
    pub steps: Steps,
}

/// What it adds to the kustomization of its folder.
#[derive(Clone, Default)]
pub(crate) struct Steps {
    /// The files and kustomizations that Flux finds in a folder that has no kustomization.
    pub resources: Vec<PathBuf>,
    pub components: Vec<Document>,
    pub patches: Vec<Document>,
    pub images: Vec<Document>,
    /// Each takes the place of the kustomization's own.
    pub settings: BTreeMap<&'static str, String>,
}

impl App {
    /// All that it does, and to which cluster, wherever that is written.
    pub fn essence(&self) -> String {
        essence(&self.steps, &self.document)
    }
}

fn essence(steps: &Steps, owner: &Document) -> String {
    let entries = steps.components.iter().chain(&steps.patches).chain(&steps.images);
    let rest = ["postBuild", "destination"].map(|key| Field::of(owner).scalar(&["spec", key]));
    let entries: Vec<_> = entries.map(|entry| json(entry.root())).chain(rest).collect();
    format!("{entries:?} {:?}", steps.settings)
}

/// Why an app is not built.
enum Unbuilt {
    /// What it deploys is shown to be none of the project's kustomizations.
    Elsewhere(&'static str),
    /// Nothing shows that, so a change to what it adds must not pass.
    InDoubt(&'static str),
}

/// Reads the apps of one side.
pub(crate) struct Apps<'a> {
    files: &'a Files,
    by_file: &'a BTreeMap<PathBuf, Vec<Resource>>,
    /// The addresses of the GitRepositories of each name.
    addresses: HashMap<&'a str, Vec<&'a str>>,
    /// The addresses from which some app deploys its own file, as after `flux bootstrap`.
    own: HashSet<&'a str>,
    /// The documents that may hold apps, before any patch.
    pub written: Vec<&'a Document>,
}

impl<'a> Apps<'a> {
    pub fn among(files: &'a Files, by_file: &'a BTreeMap<PathBuf, Vec<Resource>>) -> Self {
        let (addresses, own, written) = Default::default();
        let mut apps = Self { files, by_file, addresses, own, written };
        for Resource { document, .. } in by_file.values().flatten() {
            match (Kind::of(document), document.name()) {
                (Some(Kind::Kustomization | Kind::Application), _) => apps.written.push(document),
                (Some(Kind::Source), Some(name)) if document.kind() == "GitRepository" => {
                    let address = document.root().str_at(&["spec", "url"]);
                    apps.addresses.entry(name).or_default().extend(address);
                }
                _ => {}
            }
        }
        let deploys_itself = |app: &Field<'_>| {
            let (named, file) = (below_top(&app.scalar(&["path"])), &app.document.source.path);
            named.file_name().is_some()
                && files.find_from_top(file, &named, |folder| file.starts_with(folder)).is_some()
        };
        let own =
            apps.written.iter().flat_map(|&document| each_in(document)).filter(deploys_itself);
        apps.own = own.flat_map(|app| apps.addresses_of(&app)).collect();
        apps
    }

    /// An error is an app that adds something which is not followed.
    pub fn read(&self, document: &Document) -> Vec<Result<App, Unchecked>> {
        each_in(document).iter().filter_map(|app| self.one(app)).collect()
    }

    fn one(&self, app: &Field<'_>) -> Option<Result<App, Unchecked>> {
        let (document, is_flux) = (app.document, app.document.kind() == "Kustomization");
        let own = if is_flux { Some(app.clone()) } else { app.at(&["kustomize"]) };
        let mut steps = own.as_ref().map(|own| steps(own, is_flux)).unwrap_or_default();
        let entry = document.part_at(&app.at(&["path"]).as_ref().unwrap_or(app).path)?;
        let has_edits = [&steps.patches, &steps.components, &steps.images]
            .iter()
            .any(|edits| !edits.is_empty())
            || app.at(&["postBuild"]).is_some();
        let folder = match self.folder(app, is_flux, has_edits) {
            Ok(folder) => folder,
            Err(_) if !has_edits => return None,
            Err(unbuilt @ (Unbuilt::Elsewhere(why) | Unbuilt::InDoubt(why))) => {
                let message = format!("what this app adds was not applied: {why}");
                let place = entry.place_of(entry.root());
                return Some(Err(match unbuilt {
                    Unbuilt::Elsewhere(_) => {
                        Unchecked::new(place, Cause::Unfollowed, Hides::Fault, message)
                    }
                    Unbuilt::InDoubt(_) => Unchecked::step(
                        place,
                        message,
                        (app.text(&["path"]), essence(&steps, document)),
                    ),
                }));
            }
        };
        if !self.has_kustomization(&folder) {
            steps.resources = self.scan(&folder);
        }
        if own.is_some_and(|own| own.is_on(&["ignoreMissingComponents"])) {
            steps.components.retain(|component| {
                let name = component.root().as_str().unwrap_or_default();
                self.has_kustomization(&normalize(&folder.join(name)))
            });
        }
        let name = document.root().str_at(&["metadata", "name"]).unwrap_or_default().to_owned();
        Some(Ok(App { name, folder, document: document.clone(), entry, steps }))
    }

    /// Those that its git repository may have.
    fn addresses_of<'f>(&self, app: &Field<'f>) -> Vec<&'f str>
    where
        'a: 'f,
    {
        let source = app.text(&["sourceRef", "name"]).filter(|_| is_from_git(app));
        let listed = source.and_then(|name| self.addresses.get(name)).into_iter().flatten();
        listed.copied().chain(app.text(&["repoURL"])).collect()
    }

    fn folder(&self, app: &Field<'_>, is_flux: bool, has_edits: bool) -> Result<PathBuf, Unbuilt> {
        const NO_FOLDER: &str = "its path has nothing to build in this repository";
        const NO_REMOTE: &str = "its source is not known to be this repository; if it is, add its address as a git remote";
        if ["chart", "helm", "directory", "plugin"].iter().any(|key| app.at(&[key]).is_some()) {
            return Err(Unbuilt::Elsewhere("it is not built with kustomize"));
        }
        let named = &below_top(app.text(&["path"]).unwrap_or_default());
        let is_there = |folder: &Path| {
            let has_files = || {
                self.below(folder).next().is_some() || has_edits && !self.unread(folder).is_empty()
            };
            self.has_kustomization(folder) || is_flux && has_files()
        };
        let folder = self.files.find_from_top(&app.document.source.path, named, is_there);
        let addresses = self.addresses_of(app);
        let is_own = |address: &&str| {
            self.own
                .contains(address)
                .then_some(true)
                .or_else(|| repository::is_a_remote(self.files, address))
        };
        // Every repository has a top, so to find that one proves nothing. A GitRepository that is
        // not in git is the one that Flux was started from.
        let is_likely = named.file_name().is_some()
            || is_flux && is_from_git(app) && addresses.is_empty()
            || !is_flux && app.text(&["path"]).is_some();
        match (folder, addresses.iter().filter_map(is_own).max()) {
            (Some(folder), is_own) if is_own.unwrap_or(is_likely) => Ok(folder),
            (Some(_), _) => Err(Unbuilt::InDoubt(NO_REMOTE)),
            (None, Some(true)) => Err(Unbuilt::InDoubt(NO_FOLDER)),
            (None, _) => Err(Unbuilt::Elsewhere(NO_FOLDER)),
        }
    }

    fn has_kustomization(&self, folder: &Path) -> bool {
        FILE_NAMES.iter().any(|name| self.files.may_build_from(&folder.join(name)))
    }

    fn below<'s>(
        &'s self,
        folder: &'s Path,
    ) -> impl Iterator<Item = (&'s PathBuf, &'s Vec<Resource>)> {
        let from_there = self.by_file.range(folder.to_owned()..);
        from_there.take_while(move |(file, _)| file.starts_with(folder))
    }

    /// The files of a folder in which none was read, such as `vendor`.
    fn unread(&self, folder: &Path) -> Vec<PathBuf> {
        let has_reader = |file: &Path| is_yaml_name(file) || is_kustomization(file);
        match self.below(folder).next() {
            Some(_) => Vec::new(),
            None => self.files.discover(folder, &Filter { has_reader, is_excluded: &|_| false }),
        }
    }

    /// Flux would fail on a chart's templates, so a `.sourceignore` must be keeping it from those.
    fn scan(&self, folder: &Path) -> Vec<PathBuf> {
        let unread = self.unread(folder);
        let has = |inner: &Path, name: &str| {
            let file = inner.join(name);
            self.files.has(&file) || unread.binary_search(&file).is_ok()
        };
        let resource = |(file, is_empty): (&PathBuf, bool)| {
            let between = || file.ancestors().skip(1).take_while(|&inner| inner != folder);
            let built = between().filter(|inner| FILE_NAMES.iter().any(|name| has(inner, name)));
            let is_plain = || {
                is_yaml_name(file) && !is_empty && !between().any(|inner| has(inner, CHART_FILE))
            };
            built.last().map(Path::to_owned).or_else(|| is_plain().then(|| file.clone()))
        };
        let read = self.below(folder).map(|(file, resources)| (file, resources.is_empty()));
        let files = read.chain(unread.iter().map(|file| (file, false)));
        let mut resources: Vec<_> = files.filter_map(resource).collect();
        resources.dedup();
        resources
    }
}

/// The `spec` of a Kustomization, or the sources of an Application.
fn each_in(document: &Document) -> Vec<Field<'_>> {
    match Kind::of(document) {
        Some(Kind::Kustomization) => Vec::from_iter(Field::of(document).at(&["spec"])),
        _ => Field::of(document).sources(),
    }
}

fn is_from_git(app: &Field<'_>) -> bool {
    app.text(&["sourceRef", "kind"]) == Some("GitRepository")
}

fn steps(own: &Field<'_>, is_flux: bool) -> Steps {
    let keys = ["namespace", "namePrefix", "nameSuffix"];
    let setting = |key: &'static str| {
        let own_key = if is_flux && key == "namespace" { "targetNamespace" } else { key };
        Some((key, own.text(&[own_key])?.to_owned()))
    };
    Steps {
        resources: Vec::new(),
        components: own.parts(&["components"]),
        patches: own.patches(),
        images: own.parts(&["images"]),
        settings: keys.into_iter().filter_map(setting).collect(),
    }
}
