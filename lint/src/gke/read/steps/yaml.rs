//! YAML nodes as [`Field`]s, with a workflow engine's parameters filled in.

use std::collections::BTreeMap;

use crdlint_manifest::{Content, Node, Path, Segment, Tree};

use super::field::{Field, Placed};
use crate::gke::facts::Text;
use crate::input::digest::hash;
use crate::model::{Document, Overwrite, Place};

/// Longer values are no image or name, and would let nested parameters grow without bound.
const LONGEST_PARAMETER: usize = 4096;

/// The values of the expressions between `open` and `close`, such as `{{inputs.parameters.image}}`.
#[derive(Clone, Debug)]
pub(super) struct Parameters {
    open: &'static str,
    close: &'static str,
    values: BTreeMap<String, Placed>,
}

static NO_PARAMETERS: Parameters = Parameters::between("{{", "}}");

impl Parameters {
    pub const fn between(open: &'static str, close: &'static str) -> Self {
        Self { open, close, values: BTreeMap::new() }
    }

    pub fn set(&mut self, expression: String, value: Placed) {
        if value.value.len() <= LONGEST_PARAMETER {
            self.values.insert(expression, value);
        }
    }

    pub fn get(&self, expression: &str) -> Option<&Placed> {
        self.values.get(expression)
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// What tells one set of parameters from another.
    pub fn fingerprint(&self) -> u64 {
        hash(Vec::from_iter(self.values.iter().map(|(name, text)| (name, &text.value))))
    }

    /// An expression with no value stays as it is written, which is a placeholder.
    fn fill(&self, template: Text, place: Place) -> Placed {
        let (mut parts, mut length, mut origin) = (Vec::new(), 0, None);
        let mut rest = &*template;
        while let Some((before, opened)) = rest.split_once(self.open)
            && let Some((expression, after)) = opened.split_once(self.close)
            && length <= template.len() + 16 * LONGEST_PARAMETER
        {
            let filled = match self.values.get(expression.trim()) {
                Some(given) => {
                    if length + before.len() == 0 {
                        origin = Some(given.origin.as_ref().unwrap_or(&given.place).clone());
                    }
                    given.value.clone()
                }
                None => template.part(&rest[before.len()..rest.len() - after.len()]),
            };
            length += before.len() + filled.len();
            parts.extend([template.part(before), filled]);
            rest = after;
        }
        if parts.is_empty() {
            return Placed::new(template, place);
        }
        parts.push(template.part(rest));
        Placed { origin, ..Placed::new(Text::concat(parts), place) }
    }
}

/// Tells a node from every other that was read.
pub(super) type NodeId = (*const u8, usize);

#[derive(Clone, Copy)]
pub(super) struct Yaml<'a> {
    pub node: Node<'a>,
    document: &'a Document,
    parameters: &'a Parameters,
    /// The string that this node was parsed from, if it was not parsed from the source itself.
    quoted_in: Option<Node<'a>>,
    /// That string, with its parameters filled in.
    quoted: Option<&'a Text>,
}

impl<'a> Yaml<'a> {
    pub fn of(document: &'a Document) -> Self {
        Self {
            node: document.root(),
            document,
            parameters: &NO_PARAMETERS,
            quoted_in: None,
            quoted: None,
        }
    }

    pub fn with<'b>(self, parameters: &'b Parameters) -> Yaml<'b>
    where
        'a: 'b,
    {
        Yaml { parameters, ..self }
    }

    /// The string for a key, as it is written.
    pub fn str(self, key: &str) -> Option<&'a str> {
        self.node.get(key)?.as_str()
    }

    pub fn place(self) -> Place {
        if self.document.is_built() {
            return self.document.value_place(&self.path());
        }
        let source = &self.document.source;
        source.place(self.quoted_in.map_or(self.node.span(), |outer| {
            let span = outer.span();
            let written = source.text.get(span.clone()).unwrap_or_default();
            let found = self.node.as_str().and_then(|text| Some((written.find(text)?, text.len())));
            found.map_or(span.clone(), |(at, length)| span.start + at..span.start + at + length)
        }))
    }

    /// In its document. What is built has no spans in the source, so this is what places it.
    fn path(self) -> Path {
        let wanted = self.quoted_in.unwrap_or(self.node).span();
        let holds = |(_, node): &(Segment, Node<'a>)| node.span().contains(&wanted.start);
        let (mut path, mut node) = (Path::root(), self.document.root());
        while node.span() != wanted {
            let entries = node.entries().map(|(key, value)| (key.into(), value));
            let items = node.items().enumerate().map(|(index, item)| (index.into(), item));
            let Some((segment, child)) = entries.chain(items).find(holds) else { break };
            path.push(segment);
            node = child;
        }
        path
    }

    /// For an object inside another.
    pub fn to_document(self) -> Document {
        if !self.document.is_built() {
            return self.document.part(self.node);
        }
        let whole = Overwrite { at: Path::root(), patch: self.document.clone(), from: self.path() };
        self.document
            .part(self.document.written().locate(&whole.from).value)
            .built_as(self.node, &[whole])
    }

    pub fn id(self) -> NodeId {
        (self.node.tree().text().as_ptr(), self.node.span().start)
    }

    /// Hands each document of the YAML in this string to `read`. False if it does not parse.
    pub fn read_quoted(self, mut read: impl FnMut(Yaml<'_>)) -> bool {
        let written = self.text().value;
        let text = written.rewritten(&bare_expressions(&written));
        let Ok(tree) = Tree::parse(&*text) else { return false };
        let (quoted_in, quoted) = (self.quoted_in.or(Some(self.node)), Some(&text));
        let mut documents = tree.documents().peekable();
        let is_map = documents.peek().is_some_and(|root| root.is_map());
        documents
            .for_each(|node| read(Yaml { node, quoted_in, quoted, ..self.with(&NO_PARAMETERS) }));
        is_map
    }
}

/// YAML takes an unquoted `{{x}}` for a map; `$(x)` is a string, and as much a placeholder.
fn bare_expressions(text: &str) -> String {
    let mut pieces = text.split("{{");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + "$(" + &piece.replacen("}}", ")", 1))
}

impl Field for Yaml<'_> {
    fn get(&self, key: &str) -> Option<Self> {
        self.node.get(key).filter(|node| !node.is_null()).map(|node| Self { node, ..*self })
    }

    fn entries(&self) -> Option<Vec<(Text, Self)>> {
        let child = |node| Self { node, ..*self };
        let entries = self.node.pairs().map(|(key, value)| (child(key).text().value, child(value)));
        self.node.is_map().then(|| entries.collect())
    }

    fn items(&self) -> Option<Vec<Self>> {
        self.node.is_list().then(|| self.node.items().map(|node| Self { node, ..*self }).collect())
    }

    fn children(&self) -> Vec<Self> {
        let nodes = self.node.items().chain(self.node.pairs().map(|(_, value)| value));
        nodes
            .filter(|node| node.is_map() || node.is_list())
            .map(|node| Self { node, ..*self })
            .collect()
    }

    fn text(&self) -> Placed {
        match self.node.value() {
            Content::Str(written) => {
                let template = self.quoted.map_or_else(
                    || written.into(),
                    |whole| whole.scalar(self.node.span(), written),
                );
                self.parameters.fill(template, self.place())
            }
            Content::Null => Placed::new("", self.place()),
            Content::List | Content::Map => Placed::new(Text::unknown(), self.place()),
            _ => Placed::new(self.node.to_json().to_string(), self.place()),
        }
    }
}
