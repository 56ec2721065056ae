//! The files that the code opens: components and configuration. Paths are relative to the file
//! being read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdlint_manifest::{Content, Node, Tree};
use ruff_text_size::{TextRange, TextSize};

use super::heap::{Role, add};
use super::machine::Machine;
use super::strings::{BYTES_PER_STEP, LONGEST};
use super::value::{Arguments, Id, Kind, Site, Str, Value};
use crate::input::files::{display, normalize, shared_depth};
use crate::model::Source;

/// How many folders above a script its working directory, or the root of its package, may be.
const MOST_PARENTS: usize = 5;

/// What it costs to look for a file in every folder that it may be in.
pub(super) const SEARCH_STEPS: usize = 50;

impl Machine<'_> {
    /// The `__file__` of the module at `path`.
    pub fn file_name(&self, path: &Path) -> String {
        let folder = self.input.folder();
        let shared = shared_depth(folder, path);
        let below: PathBuf = path.components().skip(shared).collect();
        "../".repeat(folder.components().count() - shared) + &display(&below)
    }

    pub fn parent_folder(&mut self, path: Value, at: Site) -> Value {
        self.join_texts(path, "/..", at)
    }

    pub fn join_texts(&mut self, start: Value, end: &str, at: Site) -> Value {
        let end = self.literal(end, at);
        self.concatenate(&[start, end], at)
    }

    /// Where a relative path or an import from a module in `folder` may lead, nearest first.
    pub fn search_folders(&self, folder: &Path) -> Vec<PathBuf> {
        let mut folders = vec![self.input.folder().to_owned()];
        folders.extend(self.search_path.iter().cloned());
        let above = (0..=MOST_PARENTS).map(|level| normalize(&folder.join("../".repeat(level))));
        folders.extend(above.filter(|folder| folder != self.input.folder()));
        folders
    }

    /// The file at `path`, or the notebook cells that would write it.
    pub fn sources_of(&self, path: &Path) -> Option<Vec<Arc<Source>>> {
        self.written.get(path).cloned().or_else(|| Some(vec![self.input.open(path).ok()?]))
    }

    pub fn file_text(&mut self, path: Value, at: Site) -> Value {
        self.each(path, at, |this, path| {
            let Some(name) = this.heap.text(path).filter(|name| !name.has_hole()) else {
                return Value::unknown("reads a file whose name is unknown", at);
            };
            if let Some(&text) = this.made_files.get(&normalize(Path::new(&*name))) {
                return text;
            }
            let folders = if this.spend(SEARCH_STEPS, at) {
                this.search_folders(this.input.folder())
            } else {
                Vec::new()
            };
            let found =
                folders.iter().find_map(|folder| this.sources_of(&normalize(&folder.join(&*name))));
            let Some(source) = found.and_then(|sources| sources.into_iter().next()) else {
                return Value::unknown(
                    "reads a file that is not among the paths being checked",
                    at,
                );
            };
            let text = Arc::clone(&source.text);
            if !this.spend(text.len() / 1024, at) || text.len() > LONGEST {
                return Value::unknown("reads a file that is too long to follow", at);
            }
            let whole = Site {
                source: add(&mut this.sources, source),
                range: TextRange::up_to(TextSize::of(&*text)),
            };
            this.literal(&*text, whole).kind.at(at)
        })
    }

    pub fn write_file(&mut self, path: Value, text: Value) {
        if let Some(name) = self.heap.text(path) {
            self.made_files.insert(normalize(Path::new(&*name)), text);
        }
    }

    pub fn open_file(&mut self, path: Value, at: Site) -> Value {
        self.heap.object(Role::TextHolder, [("path", path)], at)
    }

    pub fn text_holder_method(
        &mut self,
        holder: Id,
        name: &str,
        arguments: &Arguments,
        at: Site,
    ) -> Option<Value> {
        match name {
            "read" => Some(self.file_text(self.heap.get(holder, "path")?, at)),
            "substitute" | "safe_substitute" => {
                let template = self.heap.get(holder, "template")?;
                let values = self.heap.blank(Role::Dict, None);
                self.dict_method(values, "update", arguments, at);
                Some(
                    self.each(template, at, |this, template| this.substitute(template, values, at)),
                )
            }
            "write" => {
                self.write_file(self.heap.get(holder, "path")?, arguments.first()?);
                None
            }
            _ => None,
        }
    }

    /// The first document of the YAML or JSON in a string or an open file.
    pub fn parse_data(&mut self, text: Value, at: Site) -> Value {
        let text = self.heap.at(text, &["path"]).map_or(text, |path| self.file_text(path, at));
        self.each(text, at, |this, text| {
            let Kind::Str(id) = text.kind else { return text.obscured(at) };
            let whole = this.heap.strings[id].clone();
            let tree = this
                .spend(whole.text.len() / BYTES_PER_STEP, at)
                .then(|| Tree::parse(&*whole.text).ok())
                .flatten();
            let is_verbatim = this.source_text(whole.origin) == &*whole.text;
            match tree.as_ref().and_then(|tree| tree.documents().next()) {
                Some(root) => this.data(root, &whole, is_verbatim),
                None => Value::unknown("is not YAML or JSON", at),
            }
        })
    }

    fn data(&mut self, node: Node<'_>, whole: &Str, is_verbatim: bool) -> Value {
        let at = self.site_of(node, whole.origin, is_verbatim);
        let convert = |this: &mut Self| match node.value() {
            Content::Null => Kind::None.at(at),
            Content::Bool(holds) => Kind::Bool(holds).at(at),
            Content::Int(number) => Kind::Int(number).at(at),
            Content::Float(_) => Value::not_followed(at),
            Content::Str(text) => {
                this.spend(text.len() / BYTES_PER_STEP, at);
                let text = whole.text.scalar(node.span(), text);
                let gap = whole.gap.filter(|_| text.has_hole());
                this.heap.str(Str { text, origin: at, gap, ..*whole }, at)
            }
            Content::List => {
                let items: Vec<_> =
                    node.items().map(|item| this.data(item, whole, is_verbatim)).collect();
                this.heap.list(items, at)
            }
            Content::Map => {
                let text =
                    |key: Node<'_>| whole.text.scalar(key.span(), key.as_str().unwrap_or_default());
                let entries: Vec<_> = node
                    .pairs()
                    .map(|(key, value)| (text(key), this.data(value, whole, is_verbatim)))
                    .collect();
                this.heap.object(Role::Dict, entries, at)
            }
        };
        self.nested(at, convert).unwrap_or(Value::not_followed(at))
    }

    /// In a text that Python built, an image is looked for where the text was spelt out.
    fn site_of(&mut self, node: Node<'_>, text: Site, is_verbatim: bool) -> Site {
        let mut search = || {
            let wanted = node.as_str().filter(|text| text.contains('/') && text.len() < 256)?;
            self.spend_on_code(text);
            self.source_text(text).find(wanted).map(|start| start..start + wanted.len())
        };
        let within = if is_verbatim { Some(node.span()) } else { search() };
        let offset = |offset: usize| text.range.start() + TextSize::new(offset as u32);
        within.map_or(text, |part| Site {
            range: TextRange::new(offset(part.start), offset(part.end)),
            ..text
        })
    }
}
