//! The one kind of value that YAML, HCL, Jinja and command lines are all turned into.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use crdlint_manifest::{Content, Node, Path};

use crate::gke::facts::Text;
use crate::model::{Document, Place};

/// What one node adds to a value's size, besides its text.
pub(crate) const NODE_SIZE: usize = 16;

pub(crate) type Entries = BTreeMap<Text, Value>;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub data: Data,
    pub place: Place,
    /// In bytes, roughly, counting a shared part each time.
    pub size: usize,
    pub depth: usize,
    /// No part of it is unknown.
    pub is_fully_known: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Data {
    Null,
    /// What a lookup of something that is not there gives.
    Undefined,
    Bool(bool),
    Number(f64),
    Text(Text),
    /// Not known, or only in part. Equal texts are equal values.
    Unknown(Text),
    List(Rc<[Value]>),
    Map(Rc<Entries>),
}

impl Data {
    /// The unknown value of `expression`.
    pub fn unknown(expression: &str) -> Self {
        Self::Unknown(Text::value_of(expression))
    }

    /// Unknown if a part of it is.
    pub fn text(text: impl Into<Text>) -> Self {
        let text = text.into();
        if text.known().is_none_or(is_reminder) { Self::Unknown(text) } else { Self::Text(text) }
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(items.into_iter().collect())
    }

    /// A list with each scalar once.
    pub fn distinct(items: Vec<Value>) -> Self {
        let mut seen = HashSet::new();
        Self::list(
            items.into_iter().filter(|item| item.spelt().is_none_or(|text| seen.insert(text))),
        )
    }

    pub fn map<K: Into<Text>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Map(Rc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    pub fn at(self, place: &Place) -> Value {
        let is_fully_known = !matches!(self, Self::Unknown(_));
        let mut value = Value {
            data: Self::Null,
            place: place.clone(),
            size: NODE_SIZE,
            depth: 0,
            is_fully_known,
        };
        match &self {
            Self::Text(text) | Self::Unknown(text) => value.size += text.len(),
            Self::List(items) => items.iter().for_each(|item| value.count_in("", item)),
            Self::Map(map) => map.iter().for_each(|(key, item)| value.count_in(key, item)),
            _ => {}
        }
        value.data = self;
        value
    }
}

/// A word such as `SET_THE_ZONE`, which the reader of a sample is meant to replace.
fn is_reminder(text: &str) -> bool {
    let is_shouted = text.bytes().all(|byte| byte.is_ascii_uppercase() || b"_-".contains(&byte));
    let is_order = ["SET", "YOUR", "REPLACE", "INSERT", "CHANGE", "TODO"]
        .iter()
        .any(|order| text.starts_with(order));
    is_shouted && (is_order || text.ends_with("HERE") || text.ends_with("PLACEHOLDER"))
}

impl Value {
    /// A list or map in a map is placed at its key.
    pub fn from_yaml(node: Node<'_>, place: &impl Fn(Range<usize>) -> Place) -> Self {
        Self::from_yaml_in(&Text::default(), node, place)
    }

    /// For a node that was parsed from `whole`, whose holes it keeps.
    pub fn from_yaml_in(
        whole: &Text,
        node: Node<'_>,
        place: &impl Fn(Range<usize>) -> Place,
    ) -> Self {
        let text = |node: Node<'_>| whole.scalar(node.span(), node.as_str().unwrap_or_default());
        let entry = |(key, value): (Node<'_>, Node<'_>)| {
            let child = Self::from_yaml_in(whole, value, place);
            let is_scalar = !(value.is_map() || value.is_list() || value.is_null());
            let child = if is_scalar { child } else { child.moved(&place(key.span())) };
            (text(key), child)
        };
        let data = match node.value() {
            Content::Null => Data::Null,
            Content::Bool(value) => Data::Bool(value),
            Content::Int(value) => Data::Number(value as f64),
            Content::Float(value) => Data::Number(value),
            Content::Str(_) => Data::text(text(node)),
            Content::List => {
                Data::list(node.items().map(|item| Self::from_yaml_in(whole, item, place)))
            }
            Content::Map => Data::map(node.pairs().map(entry)),
        };
        data.at(&place(node.span()))
    }

    /// What kustomize makes of a document, with each part placed in the file or patch that has it.
    pub fn from_built(document: &Document) -> Self {
        fn walk(document: &Document, node: Node<'_>, path: &Path) -> Value {
            let place = document.place(path);
            let items =
                node.items().enumerate().map(|(at, item)| walk(document, item, &path.child(at)));
            let entries =
                node.entries().map(|(key, value)| (key, walk(document, value, &path.child(key))));
            match node.value() {
                Content::List => Data::list(items).at(&place),
                Content::Map => Data::map(entries).at(&place),
                _ => Value::from_yaml(node, &|_| place.clone()),
            }
        }
        walk(document, document.root(), &Path::root())
    }

    fn count_in(&mut self, key: &str, child: &Self) {
        self.size = self.size.saturating_add(key.len()).saturating_add(child.size);
        self.depth = self.depth.max(child.depth + 1);
        self.is_fully_known &= child.is_fully_known;
    }

    pub fn moved(self, place: &Place) -> Self {
        Self { place: place.clone(), ..self }
    }

    /// A copy with the [field](Self::field) at `path` set.
    pub fn with(&self, path: &[&str], value: Self) -> Self {
        let Some((&key, rest)) = path.split_first() else { return value };
        let block = self.items().first().unwrap_or(self);
        if block.is_unknown() {
            return self.clone();
        }
        let mut entries = block.as_map().cloned().unwrap_or_default();
        let below = entries.remove(key).unwrap_or_else(|| Data::Null.at(&value.place));
        entries.insert(key.into(), below.with(rest, value));
        Data::Map(Rc::new(entries)).at(&self.place)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self.data, Data::Undefined)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    /// The text, if all of it is known.
    pub fn as_str(&self) -> Option<&str> {
        if let Data::Text(text) = &self.data { Some(text) } else { None }
    }

    /// Like [`Self::as_str`].
    pub fn as_text(&self) -> Option<Text> {
        if let Data::Text(text) = &self.data { Some(text.clone()) } else { None }
    }

    /// A scalar as text, with holes for what is not known.
    pub fn spelt(&self) -> Option<Text> {
        match &self.data {
            Data::Text(text) | Data::Unknown(text) => Some(text.clone()),
            Data::Bool(value) => Some(value.to_string().into()),
            Data::Number(value) => Some(value.to_string().into()),
            _ => None,
        }
    }

    /// A boolean, or text that spells one.
    pub fn as_bool(&self) -> Option<bool> {
        match &self.data {
            Data::Bool(value) => Some(*value),
            Data::Text(text) => text.to_ascii_lowercase().parse().ok(),
            _ => None,
        }
    }

    /// A number, or text that spells one.
    pub fn as_number(&self) -> Option<f64> {
        match &self.data {
            Data::Number(value) => Some(*value),
            Data::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Value] {
        if let Data::List(items) = &self.data { items } else { &[] }
    }

    pub fn as_map(&self) -> Option<&Entries> {
        if let Data::Map(entries) = &self.data { Some(entries) } else { None }
    }

    /// The entries of a map, by key; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.as_map().into_iter().flatten()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// A setting that is not null, however the format spells it: `nodeConfig` is also
    /// `node_config`, and a block may be a list of one. Every field of an unknown is that unknown.
    pub fn field(&self, camel_case: &str) -> Option<&Value> {
        let block = self.items().first().unwrap_or(self);
        if block.is_unknown() || block.is_undefined() {
            return Some(block);
        }
        let value = block.get(camel_case).or_else(|| block.get(&snake_case(camel_case)))?;
        (!value.is_null()).then_some(value)
    }

    /// The [field](Self::field) below a chain of them.
    pub fn field_at(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(self, |value, name| value.field(name))
    }

    /// The first of several [fields](Self::field) that is set.
    pub fn any_field(&self, names: &[&str]) -> Option<&Value> {
        names.iter().find_map(|name| self.field(name))
    }

    /// Whether a field is true. `None` if that is not known.
    pub fn is_on(&self, path: &[&str]) -> Option<bool> {
        self.field_at(path).map_or(Some(false), Self::as_bool)
    }

    /// Everything in it that is not a list: itself, or the items of nested lists.
    pub fn flattened(&self) -> Vec<&Value> {
        let (mut leaves, mut pending) = (Vec::new(), vec![self]);
        while let Some(value) = pending.pop() {
            match &value.data {
                Data::List(items) => pending.extend(items.iter().rev()),
                _ => leaves.push(value),
            }
        }
        leaves
    }

    /// `None` if that is not known.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        (self.is_fully_known && other.is_fully_known).then(|| self.is_same(other))
    }

    /// Whether both are written alike, unknowns included.
    pub fn is_same(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::Null, Data::Null) | (Data::Undefined, Data::Undefined) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::Text(a), Data::Text(b)) | (Data::Unknown(a), Data::Unknown(b)) => a == b,
            (Data::List(a), Data::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_same(b))
            }
            (Data::Map(a), Data::Map(b)) => {
                a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| a.is_same(b))
            }
            _ => false,
        }
    }

    /// Whether a list holds `wanted`. `None` if that is not known.
    pub fn has_item(&self, wanted: &Self) -> Option<bool> {
        let is_there = self.items().iter().any(|item| item.is_same(wanted));
        (is_there || self.is_fully_known && wanted.is_fully_known).then_some(is_there)
    }
}

/// A scalar as text, which is unknown if there is none.
pub(crate) fn spelt(value: Option<&Value>) -> Text {
    value.and_then(Value::spelt).unwrap_or_else(|| Text::value_of("name"))
}

/// `volumeMounts` as `volume_mounts`.
pub(crate) fn snake_case(camel_case: &str) -> String {
    let mut snake = String::with_capacity(camel_case.len() + 4);
    for letter in camel_case.chars() {
        if letter.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
