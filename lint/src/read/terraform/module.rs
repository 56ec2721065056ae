//! Finds and parses the files of a module, and tells quickly whether they matter.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};

use crate::files::normalize;
use crate::read::{Input, Unreadable};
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

#[derive(Default)]
pub(super) struct Module {
    pub folder: PathBuf,
    /// By the words that refer to them: `var.x`, `local.x`, `module.x`, `output.x`, `TYPE.NAME`.
    pub declarations: HashMap<String, Declaration>,
    /// The addresses of its resources and module calls, as they are written.
    pub order: Vec<String>,
}

pub(super) struct Declaration {
    pub source: Arc<Source>,
    /// Whether its file is being checked, and is not only a neighbour of one that is.
    pub is_checked: bool,
    pub definition: Definition,
}

pub(super) enum Definition {
    Local(Expression),
    Block(Block),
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

    /// Whether a file, or a local module that it calls, may define a pool or a grant. Parses nothing.
    pub fn is_relevant(&mut self, source: &Source) -> bool {
        let text = &*source.text;
        let folder = source.path.parent().unwrap_or(Path::new(""));
        let is_google = text.contains("google") || text.contains("Google");
        is_google && TELLTALES.iter().any(|word| text.contains(word))
            || local_sources(text).any(|called| self.folder_is_relevant(&folder.join(called)))
    }

    pub fn folder_is_relevant(&mut self, folder: &Path) -> bool {
        const MOST_FOLDERS: usize = 500;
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

    /// A file that does not parse is left out, so what it declares is unknown.
    pub fn load(&mut self, folder: &Path) -> Rc<Module> {
        let folder = normalize(folder);
        if let Some(module) = self.loaded.get(&folder) {
            return Rc::clone(module);
        }
        let is_called = folder != self.input.folder();
        let is_checked = |source: &Source| is_called || self.input.is_checked(&source.path);
        let mut sources = self.sources(&folder);
        if !is_called && sources.is_empty() {
            sources.extend(self.input.source());
        }
        sources.sort_by_key(|source| !is_checked(source));
        let mut module = Module { folder: folder.clone(), ..Module::default() };
        for source in sources {
            for block in parse(&source).into_iter().flat_map(Body::into_blocks) {
                module.declare(block, &source, is_checked(&source));
            }
        }
        Rc::clone(self.loaded.entry(folder).or_insert(Rc::new(module)))
    }
}

impl Module {
    fn declare(&mut self, block: Block, source: &Arc<Source>, is_checked: bool) {
        let mut add = |address: String, definition| {
            let declaration = Declaration { source: Arc::clone(source), is_checked, definition };
            if let Entry::Vacant(free) = self.declarations.entry(address) {
                self.order.push(free.key().clone());
                free.insert(declaration);
            }
        };
        let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
        let address = match (block.ident.as_str(), &labels[..]) {
            ("locals", []) => {
                for local in block.body.into_attributes() {
                    add(format!("local.{}", local.key.as_str()), Definition::Local(local.value));
                }
                return;
            }
            ("variable", [name]) => format!("var.{name}"),
            (kind @ ("module" | "output"), [name]) => format!("{kind}.{name}"),
            ("resource", [kind, name]) => format!("{kind}.{name}"),
            ("data", ["google_iam_policy", name]) => format!("google_iam_policy.{name}"),
            _ => return,
        };
        add(address, Definition::Block(block));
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

pub(super) fn parse(source: &Source) -> Result<Body, Unreadable> {
    // The syntax tree is many times the size of the text.
    const LARGEST: usize = 8 << 20;
    if source.text.len() > LARGEST {
        return Err(Unreadable(format!("larger than the limit of {} MB for HCL", LARGEST >> 20)));
    }
    hcl_edit::parser::parse_body(&source.text).map_err(|error| {
        let at = error.location();
        Unreadable(format!("line {}, column {}: {}", at.line(), at.column(), error.message()))
    })
}
