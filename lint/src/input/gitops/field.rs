//! A part of a document as it is built, which knows where it is written.

use crdlint_manifest::{Node, Path};

use super::pin;
use crate::model::{Document, Place};

#[derive(Clone)]
pub(super) struct Field<'a> {
    pub document: &'a Document,
    pub path: Path,
    pub node: Node<'a>,
}

impl<'a> Field<'a> {
    /// The object, or the Application that an ApplicationSet makes.
    pub fn of(document: &'a Document) -> Self {
        let whole = Self { document, path: Path::root(), node: document.root() };
        let is_set = document.kind() == "ApplicationSet";
        whole.at(&["spec", "template"]).filter(|_| is_set).unwrap_or(whole)
    }

    pub fn at(&self, keys: &[&str]) -> Option<Self> {
        let node = self.node.at(keys).filter(|node| !node.is_null())?;
        Some(Self { document: self.document, path: self.path_to(keys), node })
    }

    pub fn items(&self, keys: &[&str]) -> Vec<Self> {
        let Some(Self { document, path, node }) = self.at(keys) else { return Vec::new() };
        let item = |(index, node): (usize, _)| Self { document, path: path.child(index), node };
        node.items().enumerate().map(item).collect()
    }

    /// `None` if it is empty, too.
    pub fn text(&self, keys: &[&str]) -> Option<&'a str> {
        self.node.str_at(keys).filter(|text| !text.is_empty())
    }

    /// A version such as `1.2` is a number to YAML.
    pub fn scalar(&self, keys: &[&str]) -> String {
        let text = |Self { node, .. }| node.as_str().map_or_else(|| pin::json(node), str::to_owned);
        self.at(keys).map(text).unwrap_or_default()
    }

    pub fn place(&self, keys: &[&str]) -> Place {
        self.document.place(&self.path_to(keys))
    }

    pub fn path_to(&self, keys: &[&str]) -> Path {
        keys.iter().fold(self.path.clone(), |path, &key| path.child(key))
    }

    pub fn patches(&self) -> Vec<Document> {
        let lists = ["patchesStrategicMerge", "patches", "patchesJson6902"];
        lists.iter().flat_map(|key| self.parts(&[key])).collect()
    }

    pub fn is_on(&self, keys: &[&str]) -> bool {
        self.node.at(keys).and_then(Node::as_bool) == Some(true)
    }

    pub fn parts(&self, keys: &[&str]) -> Vec<Document> {
        self.items(keys).iter().filter_map(|item| self.document.part_at(&item.path)).collect()
    }

    /// Those of an Application, where a list wins over a single one.
    pub fn sources(&self) -> Vec<Self> {
        let listed = self.items(&["spec", "sources"]);
        if listed.is_empty() { Vec::from_iter(self.at(&["spec", "source"])) } else { listed }
    }
}
