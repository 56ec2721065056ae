//! Finds the files of a module, and tells quickly whether they matter.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::syntax::{self, Definition, Definitions};
use crate::gke::facts::Facts;
use crate::input::Input;
use crate::input::files::normalize;
use crate::source::Source;

const TELLTALES: &[&str] = &[
    "\"google_container_cluster\"",
    "\"google_container_node_pool\"",
    "google_container_cluster ",
    "google_container_node_pool ",
    "kubernetes-engine",
    "google_project_iam_",
    "google_artifact_registry_repository_iam_",
    "roles/artifactregistry.",
    "roles/editor",
    "roles/iam.serviceAccountActor",
    "roles/viewer",
];

/// How many folders of local modules one root may lead to.
const MOST_FOLDERS: usize = 500;

/// A file that does not parse is left out, so what it declares is unknown.
pub(super) struct Module {
    pub folder: PathBuf,
    /// By the words that refer to them: `var.x`, `local.x`, `module.x`, `output.x`, `TYPE.NAME`.
    pub declarations: HashMap<Arc<str>, Declaration>,
    /// The same addresses, in the order that they are written.
    pub order: Vec<Arc<str>>,
}

pub(super) struct Declaration {
    pub source: Arc<Source>,
    /// Whether its file is being checked, and is not only a neighbour of one that is.
    pub is_checked: bool,
    pub definition: Arc<Definition>,
}

pub(super) struct Modules<'a> {
    input: &'a Input<'a>,
    loaded: HashMap<PathBuf, Rc<Module>>,
    relevance: HashMap<PathBuf, bool>,
}

impl<'a> Modules<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        Self { input, loaded: HashMap::new(), relevance: HashMap::new() }
    }

    /// Whether a file, or a local module that it calls, may define a pool or a grant. Parses
    /// nothing.
    pub fn is_relevant(&mut self, source: &Source) -> bool {
        let text = &*source.text;
        let folder = source.path.parent().unwrap_or(Path::new(""));
        let is_google = text.contains("google") || text.contains("Google");
        is_google && TELLTALES.iter().any(|word| text.contains(word))
            || local_sources(text).any(|called| self.folder_is_relevant(&folder.join(called)))
    }

    pub fn folder_is_relevant(&mut self, folder: &Path) -> bool {
        let folder = normalize(folder);
        if let Some(&known) = self.relevance.get(&folder) {
            return known;
        }
        // Entered first, so that modules that call each other end.
        self.relevance.insert(folder.clone(), false);
        let is_relevant = self.relevance.len() <= MOST_FOLDERS
            && self.sources(&folder).iter().any(|source| self.is_relevant(source));
        self.relevance.insert(folder, is_relevant);
        is_relevant
    }

    fn sources(&self, folder: &Path) -> Vec<Arc<Source>> {
        let paths = self.input.list(folder).into_iter().filter(|path| is_terraform(path));
        paths.filter_map(|path| self.input.open(&path).ok()).collect()
    }

    /// The module that the input is in, given the input's `own` definitions.
    pub fn load_root(&mut self, source: &Arc<Source>, own: &Definitions) -> Rc<Module> {
        let folder = self.input.folder();
        let is_checked = |source: &Source| self.input.is_checked(&source.path);
        let mut sources = self.sources(folder);
        if sources.is_empty() {
            sources.push(Arc::clone(source));
        }
        sources.sort_by_key(|source| !is_checked(source));
        let mut module = Module::empty(folder);
        for file in sources {
            let definitions = if file.path == source.path {
                Arc::clone(own)
            } else {
                syntax::definitions(&file).unwrap_or_default()
            };
            module.declare(&definitions, &file, is_checked(&file));
        }
        self.keep(module)
    }

    pub fn load_called(&mut self, folder: &Path) -> Rc<Module> {
        let folder = normalize(folder);
        if let Some(module) = self.loaded.get(&folder) {
            return Rc::clone(module);
        }
        let mut module = Module::empty(&folder);
        for file in self.sources(&folder) {
            module.declare(&syntax::shared_definitions(&file), &file, true);
        }
        self.keep(module)
    }

    fn keep(&mut self, module: Module) -> Rc<Module> {
        let module = Rc::new(module);
        self.loaded.insert(module.folder.clone(), Rc::clone(&module));
        module
    }

    /// Says so if a module was passed over unread, in the search from `source`.
    pub fn report(&self, source: &Arc<Source>, facts: &mut Facts) {
        if self.relevance.len() > MOST_FOLDERS {
            let message = format!("only the first {MOST_FOLDERS} local modules are followed");
            facts.unknown(source.place(0..0), message);
        }
    }
}

impl Module {
    pub fn empty(folder: &Path) -> Self {
        Self { folder: normalize(folder), declarations: HashMap::new(), order: Vec::new() }
    }

    /// The first definition at an address counts.
    fn declare(&mut self, definitions: &Definitions, source: &Arc<Source>, is_checked: bool) {
        for (address, definition) in definitions.iter() {
            if let Entry::Vacant(free) = self.declarations.entry(Arc::clone(address)) {
                self.order.push(Arc::clone(address));
                let (source, definition) = (Arc::clone(source), Arc::clone(definition));
                free.insert(Declaration { source, is_checked, definition });
            }
        }
    }
}

pub(super) fn is_terraform(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tf"))
}

pub(super) fn is_local_source(source: &str) -> bool {
    source == "." || source == ".." || source.starts_with("./") || source.starts_with("../")
}

fn local_sources(text: &str) -> impl Iterator<Item = &str> {
    text.split("source").skip(1).filter_map(|rest| {
        let quoted = rest.trim_start().strip_prefix('=')?.trim_start().strip_prefix('"')?;
        quoted.split('"').next().filter(|source| is_local_source(source))
    })
}
