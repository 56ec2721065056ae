//! A parsed file, and the choice of reader for it.

use std::fmt;

use std::sync::Arc;

use serde_json::Value;

use crate::arena::Arena;
use crate::error::{Error, Fault, Limit};
use crate::{Node, json, yaml};

/// The documents of one file. Cloning it is cheap.
#[derive(Clone)]
pub struct Tree {
    pub(crate) text: Arc<str>,
    pub(crate) arena: Arc<Arena>,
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
        self.overridden_entries().next().map(|(key, _)| key)
    }

    /// Every such key, with the value that was dropped.
    pub fn overridden_entries(&self) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
        let entries = self.arena.overridden.iter();
        entries.map(|&[key, value]| (Node::new(self, key), Node::new(self, value)))
    }
}

/// Like kubectl, tries JSON where the text opens like JSON, and YAML otherwise or afterwards.
fn read(text: &str) -> Result<Arena, Fault> {
    if text.len() > Limit::Size.most() {
        return Err(Fault::past(Limit::Size, 0));
    }
    if !text.trim_start().starts_with(['{', '[']) {
        return yaml::read(text);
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
