//! The interpreter's state, and the budget that bounds its work.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::Budget;
use ruff_text_size::Ranged;

use super::calls::Function;
use super::heap::{Heap, Role, add};
use super::notebook::Written;
use super::runs::Run;
use super::syntax::Block;
use super::value::{Id, Kind, Site, Value, Why};
use crate::gke::facts::Submission;
use crate::input::Input;
use crate::model::{Place, Source};

/// Steps allowed for any file, and more for each of its bytes.
const BASE_STEPS: usize = 300_000;
const STEPS_PER_BYTE: usize = 4;
const MOST_STEPS: usize = 3_000_000;
/// One step pays for this much of the code that it runs, whose names it may copy or compare.
const CODE_PER_STEP: usize = 4096;
/// Statements and expressions that may be open at once, across calls and imports.
const DEEPEST: usize = 120;

pub(super) struct Machine<'a> {
    pub heap: Heap,
    pub frame: Frame<'a>,
    pub functions: Vec<Function<'a>>,
    pub sources: Vec<Arc<Source>>,
    pub modules: Vec<Module>,
    /// The pipeline being built, and those that are finished.
    pub run: Run,
    pub runs: Vec<Run>,
    pub submissions: Vec<Submission>,
    /// `os.environ`, and absl's `FLAGS`.
    pub environment: Id,
    pub flags: Id,
    /// How many imports are under way.
    pub importing: usize,
    pub is_decorating: bool,
    pub input: &'a Input<'a>,
    pub written: &'a Written,
    /// Room for the syntax of imported modules.
    pub shelf: &'a [OnceCell<Arc<Vec<Block>>>],
    /// What an importer's dotted name was found to be.
    pub imports: HashMap<(Id, String), Option<Id>>,
    /// The text of each file that the code has written.
    pub made_files: HashMap<PathBuf, Value>,
    /// What the code added to `sys.path`.
    pub search_path: Vec<PathBuf>,
    pub budget: Budget,
    depth: usize,
}

pub(super) struct Module {
    pub path: PathBuf,
    pub scope: Id,
    name: String,
}

impl Module {
    pub const MAIN: &str = "__main__";

    /// It is what is being read, and not something that that imports.
    pub fn is_main(&self) -> bool {
        self.name == Self::MAIN
    }
}

/// One call, or one module's top level.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub scope: Id,
    pub module: Id,
    pub source: usize,
    /// The names declared `global` or `nonlocal`.
    pub outer_names: BTreeSet<&'a str>,
    /// For `super()`: the class that defines this method, and its first argument.
    pub method_of: Option<(Id, Value)>,
    pub returned: Vec<Value>,
    pub yielded: Vec<Value>,
}

impl<'a> Machine<'a> {
    pub fn new(
        input: &'a Input<'a>,
        written: &'a Written,
        shelf: &'a [OnceCell<Arc<Vec<Block>>>],
        size: usize,
    ) -> Self {
        let mut heap = Heap::default();
        Self {
            run: Run::new(&mut heap),
            environment: heap.blank(Role::Environment, None),
            flags: heap.blank(Role::Instance, None),
            heap,
            frame: Frame::default(),
            functions: Vec::new(),
            sources: Vec::new(),
            modules: Vec::new(),
            runs: Vec::new(),
            submissions: Vec::new(),
            importing: 0,
            is_decorating: false,
            input,
            written,
            shelf,
            imports: HashMap::new(),
            made_files: HashMap::new(),
            search_path: Vec::new(),
            budget: Budget::new(MOST_STEPS.min(BASE_STEPS + STEPS_PER_BYTE * size)),
            depth: 0,
        }
    }

    pub fn run_module(&mut self, path: &Path, name: &str, blocks: &'a [Block]) -> Id {
        let scope = self.heap.blank(Role::Scope, None);
        let module =
            add(&mut self.modules, Module { path: path.to_owned(), scope, name: name.to_owned() });
        let at = Site { source: self.sources.len(), ..Site::default() };
        let file = self.file_name(path);
        for (key, text) in [("__name__", name), ("__file__", &file)] {
            let value = self.heap.string(text, at);
            self.heap.set(scope, key, value);
        }
        for block in blocks {
            let source = add(&mut self.sources, Arc::clone(&block.source));
            let frame = Frame { scope, module, source, ..Frame::default() };
            self.within(frame, |machine| {
                if block.is_shell {
                    machine.shell_cell(&block.source.text);
                }
                machine.execute(&block.body)
            });
        }
        module
    }

    /// Does `work` in `frame`, and gives the frame back.
    pub fn within<T>(&mut self, frame: Frame<'a>, work: impl FnOnce(&mut Self) -> T) -> Frame<'a> {
        let outer = std::mem::replace(&mut self.frame, frame);
        work(self);
        std::mem::replace(&mut self.frame, outer)
    }

    /// Takes `cost` from the budget. False, and the run is marked, once that has run out.
    pub fn spend(&mut self, cost: usize, at: Site) -> bool {
        if self.budget.spend(cost).is_err() {
            self.cut_short("the budget for following Python ran out", at);
        }
        !self.budget.is_spent()
    }

    /// Pays for going over the code at `at`.
    pub fn spend_on_code(&mut self, at: Site) {
        self.spend(usize::from(at.range.len()) / CODE_PER_STEP, at);
    }

    /// Marks the run as not read whole.
    pub fn cut_short(&mut self, cause: &'static str, at: Site) {
        self.run.cut_short.get_or_insert(Why { cause, at });
    }

    /// Does `work` one level deeper, if the budget and the depth limit allow it.
    pub fn nested<T>(&mut self, at: Site, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= DEEPEST {
            self.cut_short("the code nests too deeply to follow", at);
            return None;
        }
        self.spend(1, at).then(|| {
            self.depth += 1;
            let result = work(self);
            self.depth -= 1;
            result
        })
    }

    /// Does `work` on each value that `value` may be.
    pub fn each(
        &mut self,
        value: Value,
        at: Site,
        mut work: impl FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        if !matches!(value.kind, Kind::Either(_)) {
            return work(self, value);
        }
        // Code that uses a value has usually made sure that it is not `None`.
        let alternatives =
            self.heap.alternatives(value).into_iter().filter(|value| value.kind != Kind::None);
        let results: Vec<_> = alternatives
            .filter_map(|alternative| self.nested(at, |this| work(this, alternative)))
            .collect();
        self.heap.either(results, at)
    }

    pub fn site(&self, node: &impl Ranged) -> Site {
        Site { source: self.frame.source, range: node.range() }
    }

    pub fn place(&self, site: Site) -> Place {
        self.sources[site.source].place(site.range.into())
    }

    pub fn source_text(&self, site: Site) -> &str {
        self.sources[site.source].text.get(std::ops::Range::from(site.range)).unwrap_or_default()
    }
}
