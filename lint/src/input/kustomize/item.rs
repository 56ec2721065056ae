//! One resource on its way through a build.

use std::collections::BTreeMap;
use std::sync::Arc;

use crdlint_manifest::{Node, Path, Tree};
use serde_json::{Map, Value};

use crate::input::resource::{Resource, is_checked_as_built, is_custom_group};
use crate::model::{Cause, Document, Hides, Overwrite, Place, Unchecked};

#[derive(Clone)]
pub(super) struct Item {
    pub resource: Resource,
    /// The top-level entries that were changed, or `None` if removed. A large `spec` is copied only
    /// if a step touches it.
    changed: BTreeMap<String, Option<Arc<Value>>>,
    pub overwrites: Vec<Overwrite>,
    /// Each name and namespace that it has had, the present ones last.
    pub ids: Vec<(String, String)>,
    /// The fields that a configuration says are images too, such as `spec/templates/script/image`.
    pub image_fields: Vec<String>,
}

impl Item {
    pub fn new(resource: Resource) -> Self {
        let (changed, overwrites, ids) = Default::default();
        let mut item = Self { resource, changed, overwrites, ids, image_fields: Vec::new() };
        item.record_id();
        item
    }

    fn written(&self, key: &str) -> Option<Node<'_>> {
        self.resource.document.root().get(key)
    }

    /// A top-level entry.
    pub fn get(&self, key: &str) -> Option<Arc<Value>> {
        let written = || self.written(key).map(|node| Arc::new(node.to_json()));
        self.changed.get(key).cloned().unwrap_or_else(written)
    }

    /// `apiVersion` or `kind`.
    pub fn text(&self, key: &str) -> &str {
        let text = match self.changed.get(key) {
            Some(changed) => changed.as_deref().and_then(Value::as_str),
            None => self.written(key).and_then(Node::as_str),
        };
        text.unwrap_or_default()
    }

    /// Unlike [`Self::get`], it converts nothing.
    pub fn has(&self, keys: &[&str]) -> bool {
        let Some((top, below)) = keys.split_first() else { return true };
        match self.changed.get(*top) {
            Some(value) => value
                .as_deref()
                .and_then(|value| below.iter().try_fold(value, |value, key| value.get(key)))
                .is_some(),
            None => self.resource.document.root().at(keys).is_some(),
        }
    }

    pub fn group_version(&self) -> (&str, &str) {
        self.text("apiVersion").rsplit_once('/').unwrap_or(("", self.text("apiVersion")))
    }

    pub fn is_crd(&self) -> bool {
        self.text("kind") == "CustomResourceDefinition"
    }

    pub fn is_crd_or_custom(&self) -> bool {
        self.is_crd() || is_custom_group(self.group_version().0)
    }

    pub fn is_checked_as_built(&self) -> bool {
        is_checked_as_built(self.group_version().0, self.text("kind"))
    }

    /// kustomize builds with it, and does not print it.
    pub fn is_local_config(&self) -> bool {
        const KEY: &str = "config.kubernetes.io/local-config";
        self.has(&["metadata", "annotations", KEY])
            && self.get("metadata").is_some_and(|metadata| metadata["annotations"][KEY] != "false")
    }

    /// A map of these top-level entries alone.
    pub fn entries(&self, keys: &[&str]) -> Value {
        keys.iter().filter_map(|&key| Some((key, Arc::unwrap_or_clone(self.get(key)?)))).collect()
    }

    /// Takes these top-level entries from `edited`.
    pub fn set_entries(&mut self, keys: &[&str], mut edited: Value) {
        for &key in keys {
            self.changed
                .insert(key.to_owned(), edited.get_mut(key).map(|value| Arc::new(value.take())));
        }
        self.record_id();
    }

    pub fn edit_metadata(&mut self, edit: impl FnOnce(&mut Map<String, Value>)) {
        let mut edited = self.entries(&["metadata"]);
        if let Some(Value::Object(metadata)) = edited.get_mut("metadata") {
            edit(metadata);
            self.set_entries(&["metadata"], edited);
        }
    }

    /// Takes what the real kustomize printed for it.
    pub fn become_as(&mut self, printed: Node<'_>) {
        let written = self.resource.document.root();
        self.changed = written.entries().map(|(key, _)| (key.to_owned(), None)).collect();
        for (key, value) in printed.entries().map(|(key, value)| (key, value.to_json())) {
            if written.get(key).is_some_and(|node| node.to_json() == value) {
                self.changed.remove(key);
            } else {
                self.changed.insert(key.to_owned(), Some(Arc::new(value)));
            }
        }
        self.resource.doubts.clear();
    }

    fn record_id(&mut self) {
        let metadata = self.get("metadata").unwrap_or_default();
        let [name, namespace] =
            ["name", "namespace"].map(|key| metadata[key].as_str().map(str::to_owned));
        let id = (name.unwrap_or_default(), namespace.unwrap_or_else(|| "default".into()));
        if self.ids.last() != Some(&id) {
            self.ids.push(id);
        }
    }

    pub fn doubt(&mut self, at: Path, step: &Place, reason: impl Into<String>) {
        let doubt = Unchecked::new(step.clone(), Cause::Unfollowed, Hides::Values, reason);
        self.resource.doubts.push(Unchecked { at, ..doubt });
    }

    /// For a step that may do anything or nothing.
    pub fn pass_over(&mut self, step: &Place, reason: &str) {
        let doubt = Unchecked::new(step.clone(), Cause::Unfollowed, Hides::Anything, reason);
        self.resource.doubts.push(doubt);
    }

    /// Forgets the labels and annotations that a CRD was given, which are not worth a copy of it.
    /// A role keeps its written name too, which is the one that its bindings have.
    pub fn forget_cosmetics(&mut self) {
        if self.resource.document.is_rbac() {
            self.changed.remove("metadata");
        }
        if !self.is_crd() {
            return;
        }
        let essence = |metadata: &Value| {
            [&metadata["name"], &metadata["annotations"]["api-approved.kubernetes.io"]]
                .map(Value::clone)
        };
        let written = self.written("metadata").map(Node::to_json).unwrap_or_default();
        if self.get("metadata").is_some_and(|now| essence(&now) == essence(&written)) {
            self.changed.remove("metadata");
        }
    }

    /// For two items that come from one document.
    pub fn is_alike(&self, other: &Self) -> bool {
        self.changed == other.changed && self.resource.doubts == other.resource.doubts
    }

    pub fn finish(mut self) -> Resource {
        if self.changed.is_empty() {
            return self.resource;
        }
        let document: Document = self.resource.document.clone();
        let added =
            self.changed.keys().map(String::as_str).filter(|key| self.written(key).is_none());
        let keys: Vec<_> = document.root().entries().map(|(key, _)| key).chain(added).collect();
        match Tree::from_json(&self.entries(&keys)) {
            Ok(tree) => {
                let built =
                    tree.documents().next().map(|root| document.built_as(root, &self.overwrites));
                self.resource.document = built.unwrap_or(document);
            }
            Err(error) => {
                let reason = format!("once it is patched, this is {}", error.cause);
                self.doubt(Path::root(), &document.place(&["kind"].into()), reason);
            }
        }
        self.resource
    }
}
