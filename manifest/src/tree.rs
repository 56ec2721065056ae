use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::error::{Error, Fault, Limit};
use crate::{Node, block, json, yaml};

/// The documents of one file. Cloning it is cheap.
#[derive(Clone)]
pub struct Tree {
    pub(crate) text: Arc<str>,
    pub(crate) arena: Arc<Arena>,
}

/// Nodes in flat storage. An alias shares its anchor's node, so nothing is expanded.
#[derive(Default)]
pub(crate) struct Arena {
    pub slots: Vec<Slot>,
    /// A list's items, or a map's keys and values in turn. After the entries of a [`WIDE`] map come
    /// their positions in it, sorted by key.
    pub children: Vec<Id>,
    /// The strings that are not in the source byte for byte.
    pub decoded: String,
    pub roots: Vec<Id>,
    pub repeated_key: Option<Id>,
}

pub(crate) type Id = u32;

/// A map with more entries than this is indexed, so that looking up each of its keys is not quadratic.
pub(crate) const WIDE: usize = 128;

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub span: Extent,
    pub data: Data,
}

#[derive(Clone, Copy)]
pub(crate) enum Data {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    SourceText(Extent),
    DecodedText(Extent),
    List { children: Extent, flow: bool },
    Map { children: Extent, flow: bool },
}

/// A range in half the space: the limits keep every offset far below 2^32.
#[derive(Clone, Copy)]
pub(crate) struct Extent(u32, u32);

impl Extent {
    pub fn of(range: Range<usize>) -> Self {
        Self(range.start as u32, range.end as u32)
    }

    pub fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

impl Arena {
    pub fn slot(&self, id: Id) -> Slot {
        self.slots[id as usize]
    }

    pub fn string<'a>(&'a self, source: &'a str, id: Id) -> Option<&'a str> {
        match self.slot(id).data {
            Data::SourceText(extent) => source.get(extent.range()),
            Data::DecodedText(extent) => self.decoded.get(extent.range()),
            _ => None,
        }
    }

    /// Indexes the entries of a map, which must be the last of the children.
    pub fn index(&mut self, source: &str, entries: Range<usize>) {
        let keys = self.children[entries].iter().step_by(2);
        let mut order: Vec<_> = keys.map(|&key| self.string(source, key)).zip(0..).collect();
        order.sort_unstable();
        let positions: Vec<Id> = order.into_iter().map(|(_, position)| position).collect();
        self.children.extend(positions);
    }

    /// The key and the value called `name` among a map's entries.
    pub fn entry(&self, source: &str, entries: Range<usize>, name: &str) -> Option<[Id; 2]> {
        let (pairs, _) = self.children[entries.clone()].as_chunks();
        let compare = |&[key, _]: &[Id; 2]| self.string(source, key).cmp(&Some(name));
        if pairs.len() <= WIDE {
            return pairs.iter().find(|&&[key, _]| self.string(source, key) == Some(name)).copied();
        }
        let index = &self.children[entries.end..][..pairs.len()];
        let found = index.binary_search_by(|&position| compare(&pairs[position as usize])).ok()?;
        Some(pairs[index[found] as usize])
    }
}

impl Tree {
    /// Reads a stream of YAML documents or JSON values.
    pub fn parse(text: impl Into<Arc<str>>) -> Result<Self, Error> {
        let text = text.into();
        let arena = read(&text).map_err(|fault| fault.within(&text))?;
        Ok(Self { text, arena: Arc::new(arena) })
    }

    /// A tree with `value` as its one document. Fails only past a [`Limit`].
    pub fn from_json(value: &Value) -> Result<Self, Error> {
        Self::parse(value.to_string())
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The root of each document that is not empty.
    pub fn documents(&self) -> impl Iterator<Item = Node<'_>> {
        self.arena.roots.iter().map(|&id| Node::new(self, id)).filter(|root| !root.is_null())
    }

    /// A key whose value was dropped because its map has that key again, and no `<<` to explain it.
    pub fn repeated_key(&self) -> Option<Node<'_>> {
        self.arena.repeated_key.map(|id| Node::new(self, id))
    }
}

/// Like kubectl, tries JSON where the text opens like JSON, and YAML otherwise or afterwards.
fn read(text: &str) -> Result<Arena, Fault> {
    if text.len() > Limit::Size.most() {
        return Err(Fault::past(Limit::Size, 0));
    }
    if !text.trim_start().starts_with(['{', '[']) {
        return block::read(text).map_or_else(|| yaml::read(text), Ok);
    }
    let as_json = match json::read(text) {
        Err(fault) if fault.limit.is_none() => fault,
        settled => return settled,
    };
    // Where both fail, the file was meant as YAML only if that reader got to a later line.
    yaml::read(text).map_err(|as_yaml| {
        let between = text.get(as_json.offset..as_yaml.offset).unwrap_or_default();
        if between.contains('\n') || as_yaml.limit.is_some() { as_yaml } else { as_json }
    })
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.documents()).finish()
    }
}
