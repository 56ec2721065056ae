//! One Go file's types and constants, as written. Nothing here depends on another file.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde_json::Value;
use tree_sitter::Node;

use crate::input::grammar;

/// A type that is written deeper than this is unknown.
const DEEPEST_TYPE: usize = 32;
/// Each name of `A, B T` gets a copy of the type and the tag, each use of an import its path, and
/// each constant that has no value the one before.
const MOST_NAMES: usize = 64;
const LONGEST_TEXT: usize = 512;
/// Comments by which a generator leaves a field out of some of the CRDs that it writes.
const GATES: [&str; 3] = [":experimental>", "+openshift:enable:", "+featureGate"];

#[derive(Default)]
pub(super) struct File {
    pub package: String,
    /// From `+groupName` and `+versionName`.
    pub group: Option<String>,
    pub version: Option<String>,
    pub types: Vec<Declaration>,
    pub constants: Vec<Constant>,
    /// The types that have a method by which they encode or decode themselves.
    pub encoders: Vec<String>,
    pub decoders: Vec<String>,
    /// The packages that its types and its typed constants refer to.
    pub imports: Vec<String>,
}

pub(super) struct Declaration {
    pub name: String,
    pub span: Range<usize>,
    /// `type A = B`, which has the methods of `B`.
    pub is_alias: bool,
    pub ty: Type,
}

pub(super) struct Constant {
    pub name: String,
    pub span: Range<usize>,
    /// Unknown if it has none.
    pub ty: Type,
    /// A literal, or else the name of another constant, with the import path of its package.
    pub value: Result<Value, (Option<String>, String)>,
}

pub(super) enum Type {
    Unknown,
    /// With the import path of its package, unless it is of this one or built in.
    Named(Option<String>, String),
    Pointer(Box<Type>),
    Slice(Box<Type>),
    Map(Box<Type>),
    Struct(Struct),
}

#[derive(Default)]
pub(super) struct Struct {
    /// That of the declaration that it is all of.
    pub name: Option<String>,
    pub fields: Vec<Field>,
    /// The positions of the fields that may have each key, and of the embedded ones.
    pub by_key: BTreeMap<String, Vec<usize>>,
    pub embedded: Vec<usize>,
}

pub(super) struct Field {
    pub name: String,
    pub span: Range<usize>,
    pub ty: Type,
    pub is_embedded: bool,
    /// The value of `json` in its tag.
    pub tag: String,
    pub is_gated: bool,
}

impl Field {
    /// The key that its tag gives it.
    pub fn tagged(&self) -> Option<&str> {
        self.tag.split(',').next().filter(|key| !key.is_empty())
    }
}

/// Where a file stops making sense, and why.
pub(super) type Fault = (usize, &'static str);

pub(super) fn parse(text: &str) -> Result<File, Fault> {
    let tree = grammar::parse(&tree_sitter_go::LANGUAGE.into(), text.as_bytes())
        .ok_or((0, "it takes too long to parse"))?;
    let mut reader = Reader { text, imports: HashMap::new(), file: File::default() };
    for node in children(tree.root_node()) {
        // Go gains expressions sooner than the grammar does, and none of those is read.
        let is_harmless = |fault: &Node| {
            let body = node.child_by_field_name("body");
            ["var_declaration", "const_declaration"].contains(&node.kind())
                || body.is_some_and(|body| {
                    body.start_byte() < fault.start_byte() && fault.end_byte() < body.end_byte()
                })
        };
        if let Some(fault) = first_fault(node).filter(|fault| !is_harmless(fault)) {
            return Err((fault.start_byte(), "this is not valid Go"));
        }
        reader.declaration(node);
    }
    if tree.root_node().is_error() || reader.file.package.is_empty() {
        return Err((0, "this is not valid Go"));
    }
    Ok(reader.file)
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn first_fault(node: Node<'_>) -> Option<Node<'_>> {
    let inner = |node: &Node<'_>| !node.is_error() && node.has_error();
    let faults = std::iter::successors(Some(node).filter(Node::has_error), |node| {
        inner(node).then(|| node.children(&mut node.walk()).find(Node::has_error))?
    });
    faults.last()
}

struct Reader<'t> {
    text: &'t str,
    /// Each import path, by the name that the file knows it by.
    imports: HashMap<&'t str, &'t str>,
    file: File,
}

impl<'t> Reader<'t> {
    fn text(&self, node: Node<'_>) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn part(&self, node: Node<'_>, field: &str) -> Option<&'t str> {
        node.child_by_field_name(field).map(|part| self.text(part))
    }

    fn declaration(&mut self, node: Node<'_>) -> Option<()> {
        match node.kind() {
            "comment" => {
                let marker = self.text(node).strip_prefix("//")?.trim().strip_prefix('+')?;
                let (name, value) = marker.split_once('=')?;
                let value = Some(value.trim_matches('"').to_owned());
                match name.trim_end_matches(':') {
                    "groupName" => self.file.group = value,
                    "versionName" => self.file.version = value,
                    _ => {}
                }
            }
            "package_clause" => self.file.package = self.text(node.named_child(0)?).to_owned(),
            "import_declaration" | "import_spec_list" | "type_declaration" => {
                children(node).into_iter().for_each(|child| _ = self.declaration(child));
            }
            "import_spec" => {
                let path = self.part(node, "path").filter(|path| path.len() <= LONGEST_TEXT)?;
                let path = path.trim_matches(['"', '`']);
                self.imports.insert(self.part(node, "name").or(path.rsplit('/').next())?, path);
            }
            "type_spec" | "type_alias" => {
                let name = node.child_by_field_name("name")?;
                let is_generic = node.child_by_field_name("type_parameters").is_some();
                let mut ty = self.ty(node.child_by_field_name("type").filter(|_| !is_generic), 0);
                if let Type::Struct(declared) = &mut ty {
                    declared.name = Some(self.text(name).into());
                }
                let (span, is_alias) = (name.byte_range(), node.kind() == "type_alias");
                self.file.types.push(Declaration {
                    name: self.text(name).into(),
                    span,
                    is_alias,
                    ty,
                });
            }
            "const_declaration" => {
                let (specs, mut latest) = (children(node).into_iter(), None);
                for (iota, spec) in specs.filter(|spec| spec.kind() == "const_spec").enumerate() {
                    // One with no value repeats the one before.
                    latest =
                        spec.child_by_field_name("value").map(|values| (spec, values)).or(latest);
                    let ((typed, values), mut cursor) = (latest?, spec.walk());
                    let names =
                        spec.children_by_field_name("name", &mut cursor).filter(Node::is_named);
                    for (name, value) in names.zip(values.named_children(&mut values.walk())) {
                        let constant = self.constant(name, self.part(typed, "type"), value, iota);
                        self.file
                            .constants
                            .extend(constant.filter(|constant| constant.name != "_"));
                    }
                }
            }
            "method_declaration" => {
                let receiver = node.child_by_field_name("receiver")?.named_child(0)?;
                let receiver = self.part(receiver, "type")?.trim_start_matches('*').to_owned();
                match self.part(node, "name")? {
                    "MarshalJSON" | "MarshalText" => self.file.encoders.push(receiver),
                    "UnmarshalJSON" | "UnmarshalText" => self.file.decoders.push(receiver),
                    _ => {}
                }
            }
            _ => {}
        }
        Some(())
    }

    /// `A T = "a"` or `A = T("a")`.
    fn constant(
        &mut self,
        name: Node<'_>,
        ty: Option<&str>,
        value: Node<'_>,
        iota: usize,
    ) -> Option<Constant> {
        let (ty, literal) = match value.child_by_field_name("arguments") {
            Some(arguments) => (self.part(value, "function"), arguments.named_child(0)?),
            None => (ty, value),
        };
        let text = Some(self.text(literal)).filter(|text| text.len() <= LONGEST_TEXT)?;
        let value =
            match (literal.kind(), text.strip_prefix("iota").map(|rest| rest.replace(' ', ""))) {
                ("raw_string_literal", _) => Ok(text.trim_matches('`').into()),
                ("iota", _) => Ok(iota.into()),
                ("binary_expression", Some(step)) => {
                    Ok(step.parse::<i64>().ok()?.checked_add(iota as i64)?.into())
                }
                _ => match serde_json::from_str(text) {
                    Ok(literal) => Ok(literal),
                    Err(_) => Err(self.name(ty.and(Some(text))?)?),
                },
            };
        let ty = ty.and_then(|ty| self.name(ty));
        let ty = ty.map_or(Type::Unknown, |(path, name)| Type::Named(path, name));
        Some(Constant { name: self.text(name).into(), span: name.byte_range(), ty, value })
    }

    /// `Name` or `package.Name`, with the import path of that package.
    fn name(&mut self, text: &str) -> Option<(Option<String>, String)> {
        let text = Some(text).filter(|text| text.len() <= LONGEST_TEXT)?;
        let Some((package, name)) = text.split_once('.') else { return Some((None, text.into())) };
        let path = *self.imports.get(package.trim())?;
        self.file.imports.push(path.to_owned());
        Some((Some(path.to_owned()), name.trim().to_owned()))
    }

    fn ty(&mut self, node: Option<Node<'_>>, depth: usize) -> Type {
        let Some(node) = node.filter(|_| depth < DEEPEST_TYPE) else { return Type::Unknown };
        let mut inner = |node| Box::new(self.ty(node, depth + 1));
        match node.kind() {
            "pointer_type" => Type::Pointer(inner(node.named_child(0))),
            "slice_type" => Type::Slice(inner(node.child_by_field_name("element"))),
            "map_type" => Type::Map(inner(node.child_by_field_name("value"))),
            "type_identifier" | "qualified_type" => {
                let name = self.name(self.text(node));
                name.map_or(Type::Unknown, |(path, name)| Type::Named(path, name))
            }
            "struct_type" => {
                let list = children(node).pop();
                Type::Struct(self.fields(list.map(children).unwrap_or_default(), depth + 1))
            }
            _ => Type::Unknown,
        }
    }

    fn fields(&mut self, nodes: Vec<Node<'_>>, depth: usize) -> Struct {
        let (mut found, mut is_gated) = (Struct::default(), false);
        for node in nodes {
            if node.kind() == "comment" {
                is_gated |= GATES.iter().any(|gate| self.text(node).contains(gate));
                continue;
            }
            let written = node.child_by_field_name("type");
            let tag = self.part(node, "tag").and_then(json_tag).unwrap_or_default();
            let mut names: Vec<_> =
                node.children_by_field_name("name", &mut node.walk()).take(MOST_NAMES).collect();
            let is_embedded = names.is_empty();
            if is_embedded {
                names.extend(written.map(|ty| ty.child_by_field_name("name").unwrap_or(ty)));
            }
            for (index, name) in names.into_iter().enumerate() {
                // Each of `A, B struct{…}` would read the struct again, and those nest.
                let is_repeat = index > 0 && self.text(node).contains('{');
                let mut ty = self.ty(written.filter(|_| !is_repeat), depth);
                if self.text(node).starts_with('*') {
                    ty = Type::Pointer(Box::new(ty));
                }
                let start = if is_embedded { node.start_byte() } else { name.start_byte() };
                let (span, name) = (start..node.end_byte(), self.text(name).to_owned());
                let field = Field { name, span, ty, is_embedded, tag: tag.clone(), is_gated };
                let position = found.fields.len();
                found.embedded.extend(is_embedded.then_some(position));
                if tag != "-" {
                    let key = field.tagged().unwrap_or(&field.name);
                    found.by_key.entry(key.to_owned()).or_default().push(position);
                }
                found.fields.push(field);
            }
            is_gated = false;
        }
        found
    }
}

/// The value of `json` in a tag, as `reflect` finds it: what follows a malformed pair is lost.
fn json_tag(literal: &str) -> Option<String> {
    let tag = match literal.strip_prefix('`') {
        Some(raw) => raw.to_owned(),
        None => serde_json::from_str(literal).ok()?,
    };
    let mut rest = tag.as_str();
    loop {
        let (key, after) = rest.trim_start_matches(' ').split_once(":\"")?;
        let is_end = |&(at, _): &(usize, &str)| !after[..at].ends_with('\\');
        let (end, _) =
            after.match_indices('"').find(is_end).filter(|_| !key.contains([' ', ':']))?;
        if key == "json" {
            return Some(after[..end].to_owned());
        }
        rest = &after[end + 1..];
    }
}
