//! Makes a schema structural, and marks the objects that were free-form.

use crdlint_manifest::Path;
use crdlint_schema::Crd;
use serde_json::{Map, Value, json};

use super::layout::insert_after;
use super::{Choices, Options, junctors};
use crate::crd::edit::MARKER;

pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const RESOURCE_KEYS: [(&str, &str); 3] =
    [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")];

pub(super) type Node = Map<String, Value>;

/// Which objects go on keeping undeclared keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Openness {
    /// The old CRD pruned already.
    AsMarked,
    FreeForm,
    All,
}

impl Openness {
    pub fn of(old: &Crd, options: &Options<'_>) -> Self {
        match (old.preserve_unknown_fields, options.keep_unlisted) {
            (false, _) => Self::AsMarked,
            (true, false) => Self::FreeForm,
            (true, true) => Self::All,
        }
    }
}

/// Mends the root schema at `at`. Mending it again changes nothing.
pub(super) fn repair(root: &mut Value, at: &Path, openness: Openness, choices: &mut Choices) {
    let Some(node) = root.as_object_mut() else { return };
    let mut mender = Mender { openness, choices };
    mender.root(node, at);
    mender.node(root, at, true);
}

pub(super) fn is_on(node: &Node, key: &str) -> bool {
    node.get(key) == Some(&Value::Bool(true))
}

pub(super) fn type_of(node: &Node) -> Option<&str> {
    node.get("type").and_then(Value::as_str).filter(|ty| !ty.is_empty())
}

/// Adds the preserve marker, and says whether it was missing.
pub(super) fn mark(node: &mut Node) -> bool {
    let was_missing = !is_on(node, MARKER);
    if was_missing {
        insert_after(node, "type", MARKER, true.into());
    }
    was_missing
}

fn properties(node: &mut Node) -> Option<&mut Node> {
    node.get_mut("properties")?.as_object_mut().filter(|properties| !properties.is_empty())
}

struct Mender<'c> {
    openness: Openness,
    choices: &'c mut Choices,
}

impl Mender<'_> {
    fn root(&mut self, root: &mut Node, at: &Path) {
        self.set_type(root, "object", at);
        let is_marked = is_on(root, MARKER);
        let Some(fields) = properties(root) else { return };
        let at = at.child("properties");
        if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
            let written = metadata.clone();
            if let Some(names) = properties(metadata) {
                names.retain(|name, _| name == "name" || name == "generateName");
            }
            let has_names = properties(metadata).is_some();
            metadata.retain(|key, _| key == "type" || key == "properties" && has_names);
            if *metadata != written {
                self.choices.record(
                    &at.child("metadata"),
                    "removed all but the name, since the server knows the rest",
                );
            }
        }
        // Hand-written schemas often cover only one half of the object.
        let has_body = fields
            .keys()
            .any(|name| name != "status" && RESOURCE_KEYS.iter().all(|(key, _)| key != name));
        for name in ["spec", "status"].into_iter().skip(has_body.into()) {
            if self.openness == Openness::FreeForm && !is_marked && !fields.contains_key(name) {
                fields.insert(name.into(), json!({MARKER: true}));
                self.choices.record(&at.child(name), "was undeclared, and now keeps anything");
            }
        }
    }

    fn node(&mut self, value: &mut Value, at: &Path, is_root: bool) {
        if value.is_null() {
            *value = json!({});
        }
        let Some(node) = value.as_object_mut() else { return };
        self.infer_type(node, at);
        self.open(node, at);
        junctors::declare_what_they_name(node, at, self.choices);
        if type_of(node) == Some("array") && !node.get("items").is_some_and(Value::is_object) {
            node.insert("items".into(), json!({MARKER: true}));
            self.choices.record(at, "had no schema for its items, and now keeps any");
        }
        let is_resource = is_root || is_on(node, "x-kubernetes-embedded-resource");
        for (name, property) in properties(node).into_iter().flatten() {
            let at = at.child("properties").child(name.as_str());
            match RESOURCE_KEYS.iter().find(|(key, _)| is_resource && key == name) {
                Some((_, ty)) => self.resource_key(property, ty, &at),
                None => self.node(property, &at, false),
            }
        }
        for key in ["items", "additionalProperties"] {
            if let Some(child) = node.get_mut(key).filter(|child| child.is_object()) {
                self.node(child, &at.child(key), false);
            }
        }
        junctors::strip_what_is_repeated(node, at, self.choices);
    }

    /// The server keeps these whole without being told.
    fn resource_key(&mut self, value: &mut Value, ty: &str, at: &Path) {
        if !value.is_object() {
            *value = json!({});
        }
        let Some(node) = value.as_object_mut() else { return };
        self.set_type(node, ty, at);
        Mender { openness: Openness::AsMarked, choices: self.choices }.node(value, at, false);
    }

    fn set_type(&mut self, node: &mut Node, ty: &str, at: &Path) {
        if type_of(node) != Some(ty) {
            node.shift_remove("type");
            node.shift_insert(0, "type".into(), ty.into());
            self.choices.record(at, format!("set `type: {ty}`"));
        }
    }

    fn infer_type(&mut self, node: &mut Node, at: &Path) {
        if type_of(node).is_some() || is_on(node, INT_OR_STRING) || is_on(node, MARKER) {
            return;
        }
        let types = junctors::types(node);
        match types.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [only] => self.set_type(node, only, at),
            ["integer", "string"] => {
                junctors::spell_int_or_string(node);
                self.choices.record(
                    at,
                    format!("takes an integer or a string, so it now has `{INT_OR_STRING}`"),
                );
            }
            [] if properties(node).is_some() || node.contains_key("additionalProperties") => {
                self.set_type(node, "object", at);
            }
            [] if node.contains_key("items") => self.set_type(node, "array", at),
            _ => {
                mark(node);
                self.choices.record(at, "had no single type, and now keeps any value");
            }
        }
    }

    /// Marks an object that was meant to keep undeclared keys.
    fn open(&mut self, node: &mut Node, at: &Path) {
        self.choices.closed.remove(at);
        if self.openness == Openness::AsMarked || type_of(node) != Some("object") {
            return;
        }
        let lists_properties = properties(node).is_some();
        let choice = match node.get("additionalProperties") {
            Some(Value::Bool(true)) => {
                node.shift_remove("additionalProperties");
                mark(node);
                let choice = "has the preserve marker for `additionalProperties: true`, which would empty the objects in it";
                return self.choices.record(at, choice);
            }
            Some(Value::Bool(false) | Value::Object(_)) => return,
            _ if !lists_properties => "was free-form, and now has the preserve marker",
            _ if self.openness == Openness::All => "keeps unlisted keys",
            _ => {
                self.choices.closed.extend((!is_on(node, MARKER)).then(|| at.clone()));
                return;
            }
        };
        if mark(node) {
            self.choices.record(at, choice);
        }
    }
}
