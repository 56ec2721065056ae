//! Walks a Go type beside the schema that should describe it.

use crdlint_manifest::{Path, Segment};
use crdlint_schema::{Pruning, Schema, Type};

use super::types::{Key, Resolved, Shape};

/// A walk stops here. The largest real CRDs have a few thousand.
pub(crate) const MOST_NODES: usize = 100_000;

/// A place in an object that the Go type has.
pub(crate) struct GoNode<'a> {
    pub path: Path,
    /// The Go field, unless this is the root, an item or a map's value.
    pub key: Option<Key<'a>>,
    /// What the server does here; `None` if it drops the key.
    pub pruning: Option<Pruning<'a>>,
    pub(super) ty: Resolved<'a>,
    /// No type above has a method of its own for it.
    pub is_encoded_plainly: bool,
    pub(super) is_decoded_plainly: bool,
}

impl<'a> GoNode<'a> {
    pub(super) fn root(ty: Resolved<'a>, pruning: Pruning<'a>) -> Self {
        let (path, pruning) = (Path::root(), Some(pruning));
        Self { path, key: None, pruning, ty, is_encoded_plainly: true, is_decoded_plainly: true }
    }

    pub fn schema(&self) -> Option<&'a Schema> {
        self.pruning?.schema()
    }

    /// This place, and each below it as far as the schema goes. That bounds a recursive type.
    pub(super) fn with_all_below(self) -> Vec<Self> {
        let (mut nodes, mut next) = (vec![self], 0);
        while let Some(node) = nodes.get(next).filter(|_| nodes.len() < MOST_NODES) {
            let below = node.below();
            nodes.extend(below);
            next += 1;
        }
        nodes
    }

    fn below(&self) -> Vec<Self> {
        let Some((pruning, schema)) = self.pruning.zip(self.schema()) else { return Vec::new() };
        let node = |step: Segment, key, pruning, ty| Self {
            path: self.path.child(step),
            key,
            pruning,
            ty,
            is_encoded_plainly: self.is_encoded_plainly && !self.ty.encodes_itself,
            is_decoded_plainly: self.is_decoded_plainly && !self.ty.decodes_itself,
        };
        match (self.ty.shape, schema.ty) {
            (Shape::List(item), Some(Type::Array)) => {
                vec![node(Segment::AnyItem, None, Some(pruning.item()), item.resolve())]
            }
            (Shape::Map(value), _) if schema.map_values().is_some() => {
                vec![node(Segment::AnyValue, None, pruning.other_key(), value.resolve())]
            }
            // Under a map's schema each key would walk the same values again.
            (Shape::Struct(it), Some(Type::Object)) if schema.map_values().is_none() => {
                let field = |key: Key<'a>| {
                    node(key.name.into(), Some(key), pruning.key(key.name), key.resolve())
                };
                it.keys().into_iter().map(field).collect()
            }
            _ => Vec::new(),
        }
    }
}
