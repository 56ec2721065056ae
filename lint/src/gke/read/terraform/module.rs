//! Finds the files of a module, and tells quickly whether they matter.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use regex::regex;

use super::syntax::{self, Definition, Definitions};
use super::unfollowed::may_make_pools;
use crate::gke::facts::Facts;
use crate::input::Input;
use crate::input::files::normalize;
use crate::model::{Place, Source};

const POOL_TELLTALES: &[&str] = &[
    "\"google_container_cluster\"",
    "\"google_container_node_pool\"",
    "google_container_cluster ",
    "google_container_node_pool ",
];

const OTHER_TELLTALES: &[&str] = &[
    "\"google_service_account\"",
    "artifact-registry",
    "kubernetes-engine",
    "service-accounts",
    "google-modules/iam",
    "terraform-google-iam",
    "google_folder_iam_",
    "google_organization_iam_",
    "google_project_iam_",
    "google_artifact_registry_repository",
    "roles/artifactregistry.",
    "roles/editor",
    "roles/iam.serviceAccountActor",
    "roles/viewer",
];

const NETWORK_TELLTALES: &[&str] = &[
    "\"google_compute_network\"",
    "\"google_compute_route",
    "cloud-nat",
    "cloud-router",
    "cloudnat",
    "google-modules/network",
];

/// The most that some Terraform may define.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relevance {
    Nothing,
    Networks,
    Grants,
    Pools,
}

/// How many folders of local modules one root may lead to.
const MOST_FOLDERS: usize = 500;

/// A file that does not parse is left out, so what it declares is unknown.
pub(super) struct Module {
    pub folder: PathBuf,
    /// By the words that refer to them: `var.x`, `local.x`, `module.x`, `output.x`, `TYPE.NAME`.
    pub declarations: HashMap<Arc<str>, Declaration>,
    /// The same addresses, in the order that they are written.
    pub order: Vec<Arc<str>>,
    /// Where override files amend each address.
    pub overrides: HashMap<Arc<str>, Vec<Place>>,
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
    relevance: HashMap<PathBuf, Option<Relevance>>,
}

impl<'a> Modules<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        Self { input, loaded: HashMap::new(), relevance: HashMap::new() }
    }

    pub fn is_relevant(&mut self, source: &Source) -> bool {
        self.of_file(source) > Relevance::Nothing
    }

    /// What a file, or a module that it calls, may define. Parses nothing.
    fn of_file(&mut self, source: &Source) -> Relevance {
        let text = &*source.text;
        let folder = source.path.parent().unwrap_or(Path::new(""));
        let is_google = text.contains("google") || text.contains("Google");
        let mentions = |words: &[&str]| is_google && words.iter().any(|word| text.contains(word));
        if mentions(POOL_TELLTALES) {
            return Relevance::Pools;
        }
        let own = match mentions(OTHER_TELLTALES) {
            true => Relevance::Grants,
            false if mentions(NETWORK_TELLTALES) => Relevance::Networks,
            false => Relevance::Nothing,
        };
        let called = calls(text).map(|(label, block)| {
            let source = settings(block, "source").next().map_or("", |(_, source)| source);
            self.of_call(folder, label, source, |argument| block.contains(argument))
        });
        called.fold(own, Relevance::max)
    }

    /// For a module that `folder` calls, with the arguments that it `has`.
    pub fn of_call(
        &mut self,
        folder: &Path,
        label: &str,
        source: &str,
        has: impl Fn(&str) -> bool,
    ) -> Relevance {
        let seen = is_local_source(source).then(|| self.of_folder(&folder.join(source))).flatten();
        let by_name = || may_make_pools(label, source, has).then_some(Relevance::Pools);
        seen.or_else(by_name).unwrap_or(Relevance::Nothing)
    }

    /// `None` if the project has no Terraform there.
    pub fn of_folder(&mut self, folder: &Path) -> Option<Relevance> {
        let folder = normalize(folder);
        if let Some(&known) = self.relevance.get(&folder) {
            return known;
        }
        // Entered first, so that modules that call each other end.
        self.relevance.insert(folder.clone(), Some(Relevance::Nothing));
        if self.relevance.len() > MOST_FOLDERS {
            return Some(Relevance::Nothing);
        }
        let found =
            self.input.peek(&folder, is_terraform).iter().map(|file| self.of_file(file)).max();
        self.relevance.insert(folder, found);
        found
    }

    /// Whether `folder` has Terraform, within the paths being checked.
    pub fn can_load(&self, folder: &Path) -> bool {
        self.loaded.contains_key(&normalize(folder))
            || self.input.list(folder).iter().any(|path| is_terraform(path))
    }

    fn sources(&self, folder: &Path) -> Vec<Arc<Source>> {
        let mut paths = self.input.list(folder);
        paths.retain(|path| is_terraform(path));
        paths.sort_by_key(|path| is_override(path));
        paths.iter().filter_map(|path| self.input.open(path).ok()).collect()
    }

    /// The module that the input is in, given the input's `own` definitions.
    pub fn load_root(&mut self, source: &Arc<Source>, own: &Definitions) -> Rc<Module> {
        let folder = self.input.folder();
        let is_checked = |source: &Source| self.input.is_checked(&source.path);
        let mut sources = self.sources(folder);
        if sources.is_empty() {
            sources.push(Arc::clone(source));
        }
        sources.sort_by_key(|source| (is_override(&source.path), !is_checked(source)));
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
            facts.out_of_budget(source.place(0..0), message);
        }
    }
}

impl Module {
    pub fn empty(folder: &Path) -> Self {
        let (declarations, order, overrides) = Default::default();
        Self { folder: normalize(folder), declarations, order, overrides }
    }

    /// The first definition at an address counts.
    fn declare(&mut self, definitions: &Definitions, source: &Arc<Source>, is_checked: bool) {
        let amends = is_checked && is_override(&source.path);
        for (address, definition) in definitions.iter() {
            if amends {
                let place = source.place(definition.span().unwrap_or_default());
                self.overrides.entry(Arc::clone(address)).or_default().push(place);
            }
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

pub(super) fn is_override(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    regex!(r"(^|_)override\.tf(\.json)?$").is_match(&name)
}

pub(super) fn is_local_source(source: &str) -> bool {
    source == "." || source == ".." || source.starts_with("./") || source.starts_with("../")
}

/// The label of each `module` block, and the text from there to the next.
fn calls(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let start = regex!(r#"(?m)^[ \t]*module[ \t]+"?"#);
    let blocks = start.split(text).skip(1);
    blocks.map(|block| (block.split(['"', ' ', '{']).next().unwrap_or_default(), block))
}

/// What is between the outer quotes of each `key = …` that is no comment, and where that starts.
pub(super) fn settings<'t>(text: &'t str, key: &'t str) -> impl Iterator<Item = (usize, &'t str)> {
    let mut next = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        next += line.len();
        let (name, value) = line.split_once('=')?;
        let (_, quoted) = value.split_once('"')?;
        let is_key = name.trim_end().rsplit([' ', '\t', '{']).next() == Some(key);
        let (inside, _) = quoted.split(" #").next()?.rsplit_once('"')?;
        (is_key && !name.contains(['#', '/'])).then_some((next - quoted.len(), inside))
    })
}
