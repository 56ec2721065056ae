//! Imports. A local module is read only when one of its names is used.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ruff_python_ast as ast;

use super::files::SEARCH_STEPS;
use super::heap::External;
use super::machine::Machine;
use super::runs::Run;
use super::syntax::Block;
use super::value::{Id, Kind, Site, Value};
use crate::input::files::normalize;

/// Packages that are modelled, or that cannot touch a step. Their source is never looked for.
const KNOWN_PACKAGES: &[&str] = &[
    "absl",
    "argparse",
    "click",
    "collections",
    "copy",
    "datetime",
    "functools",
    "json",
    "kfp",
    "kfp_tekton",
    "kubernetes",
    "logging",
    "os",
    "pathlib",
    "pprint",
    "re",
    "string",
    "sys",
    "textwrap",
    "tfx",
    "time",
    "typing",
    "yaml",
];

/// How many times a name may be passed on from module to module.
const MOST_HOPS: usize = 8;

/// A dotted name that is longer names no module.
const LONGEST_PATH: usize = 256;

impl External {
    pub fn is_known_package(&self) -> bool {
        KNOWN_PACKAGES.contains(&self.path.split('.').next().unwrap_or_default())
    }
}

impl<'a> Machine<'a> {
    pub fn import(&mut self, node: &'a ast::StmtImport) {
        self.spend(node.names.len(), self.site(node));
        for alias in &node.names {
            let top = alias.name.split('.').next().unwrap_or_default();
            let (name, path) = alias.asname.as_ref().map_or((top, top), |name| (name, &alias.name));
            let value = self.heap.external(path, Some(self.frame.module), self.site(alias));
            self.bind(name, value);
        }
    }

    pub fn import_from(&mut self, node: &'a ast::StmtImportFrom) {
        let module = ".".repeat(node.level as usize) + node.module.as_deref().unwrap_or_default();
        self.spend(node.names.len(), self.site(node));
        for alias in &node.names {
            let at = self.site(alias);
            if alias.name.as_str() != "*" {
                let value =
                    self.heap.external(&dotted(&module, &alias.name), Some(self.frame.module), at);
                self.bind(alias.asname.as_ref().unwrap_or(&alias.name), value);
            } else if let Some(found) = self.module(self.frame.module, &module, at) {
                let names = self.fields(self.modules[found].scope, at).into_iter();
                names
                    .filter(|(name, _)| !name.starts_with('_'))
                    .for_each(|(name, value)| self.bind(&name, value));
            }
        }
    }

    pub fn member_of_module(&mut self, module: Id, name: &str, at: Site) -> Value {
        let External { path, importer } = self.heap.externals[module].clone();
        if path.len() > LONGEST_PATH {
            return Value::not_followed(at);
        }
        let member = self.heap.external(&dotted(&path, name), importer, at);
        self.resolve(member)
    }

    /// What an imported name stands for, if a local module defines it.
    pub fn resolve(&mut self, mut value: Value) -> Value {
        for _ in 0..MOST_HOPS {
            let Kind::External(id) = value.kind else { break };
            let external = self.heap.externals[id].clone();
            match &*external.path {
                "os.environ" => return Kind::Object(self.environment).at(value.at),
                "absl.flags.FLAGS" => return Kind::Object(self.flags).at(value.at),
                _ => {}
            }
            let (Some(importer), Some(dot)) = (external.importer, external.path.rfind('.')) else {
                break;
            };
            let (module, name) = (&external.path[..dot], &external.path[dot + 1..]);
            // In `..name` the last dot belongs to the module.
            let module = if module.bytes().all(|byte| byte == b'.') {
                &external.path[..=dot]
            } else {
                module
            };
            let module = if external.is_known_package() {
                None
            } else {
                self.module(importer, module, value.at)
            };
            match module.and_then(|module| self.heap.get(self.modules[module].scope, name)) {
                Some(defined) if defined.kind != value.kind => value = defined,
                _ => break,
            }
        }
        value
    }

    fn module(&mut self, importer: Id, name: &str, at: Site) -> Option<Id> {
        let key = (importer, name.to_owned());
        if let Some(&found) = self.imports.get(&key) {
            return found;
        }
        let is_known = External { path: name.into(), importer: None }.is_known_package();
        let paths = if is_known || !self.spend(SEARCH_STEPS, at) {
            Vec::new()
        } else {
            self.candidates(importer, name)
        };
        let found = paths.iter().find_map(|path| self.load(path, name, at));
        self.imports.insert(key, found);
        found
    }

    fn candidates(&self, importer: Id, name: &str) -> Vec<PathBuf> {
        let absolute = name.trim_start_matches('.');
        let own = self.modules[importer].path.parent().unwrap_or(Path::new(""));
        let folders = match name.len() - absolute.len() {
            0 => self.search_folders(own),
            level => vec![own.join("../".repeat(level - 1))],
        };
        let stem = absolute.replace('.', "/");
        let files = |folder: PathBuf| {
            [folder.join(format!("{stem}.py")), folder.join(&stem).join("__init__.py")]
        };
        folders.into_iter().flat_map(files).map(|path| normalize(&path)).collect()
    }

    fn load(&mut self, path: &Path, name: &str, at: Site) -> Option<Id> {
        if let Some(loaded) = self.modules.iter().position(|module| module.path == path) {
            return Some(loaded);
        }
        let sources = self.sources_of(path)?;
        let Some(room) = self.shelf.get(self.modules.len()) else {
            self.cut_short("there are too many local imports to follow", at);
            return None;
        };
        let parse = || sources.iter().cloned().map(Block::parse).collect();
        let blocks = room.get_or_init(|| match self.written.contains_key(path) {
            true => Arc::new(parse()),
            false => self.input.parsed_once(path, parse),
        });
        let run = std::mem::replace(&mut self.run, Run::new(&mut self.heap));
        self.importing += 1;
        let module = self.run_module(path, name, blocks);
        self.importing -= 1;
        self.run = Run { cut_short: run.cut_short.or(self.run.cut_short), ..run };
        Some(module)
    }
}

fn dotted(module: &str, name: &str) -> String {
    let separator = if module.ends_with('.') { "" } else { "." };
    format!("{module}{separator}{name}")
}
