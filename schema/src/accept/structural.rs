//! Structural schemas: every value has one declared type, and junctors only add checks to what is
//! declared.

use std::collections::HashMap;

use super::Problems;
use crate::lazy_path::LazyPath;
use crate::model::{Node, Step};
use crate::pattern::{self, PatternError};
use crate::{Additional, Api, Keywords, Properties, Schema, Type};

pub(super) const ROOT_TYPE: &str = "the root must have `type: object`";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub(super) fn check(root: &Schema, api: Api, at: &LazyPath, problems: &mut Problems) {
    let mut review = Review { api, problems, patterns: HashMap::new() };
    review.root(root, at);
    root.walk(at, root, |node, outside| review.declaration(node, outside));
    root.walk(at, (), |node, ()| review.node(node));
}

struct Review<'a, 'p> {
    api: Api,
    problems: &'p mut Problems,
    patterns: HashMap<&'a str, Option<PatternError>>,
}

impl<'a> Review<'a, '_> {
    fn root(&mut self, root: &Schema, at: &LazyPath) {
        if root.ty.is_some_and(|ty| ty != Type::Object) {
            self.problems.add(&at.key("type"), ROOT_TYPE);
        }
        if root.additional_properties.is_some() {
            self.problems.add(
                &at.key("additionalProperties"),
                "the root cannot have `additionalProperties`",
            );
        }
        if root.properties.get("metadata").is_some_and(says_more_than_names) {
            self.problems.add_with_help(
                &at.key("properties").key("metadata"),
                "the root's `metadata` may declare only `name` and `generateName`, without even a description",
                "reduce it to `type: object`: the server knows the rest",
            );
        }
    }

    /// `None` if nothing inside the node counts.
    fn node(&mut self, node: &Node<'a, '_>) -> Option<()> {
        let Node { schema, at, .. } = *node;
        match node.parent {
            Some((parent, Step::Branch("anyOf", _)))
                if may_spell_int_or_string(parent) && spells_int_or_string(parent.schema) =>
            {
                return None;
            }
            Some((_, Step::Property("metadata"))) if node.is_in_junctor => {
                self.problems.add(
                    at,
                    "`metadata` cannot be named inside `allOf`, `anyOf`, `oneOf` or `not`",
                );
                return None;
            }
            _ => self.any_node(schema, at),
        }
        if node.is_in_junctor {
            self.nested(schema, at);
        } else {
            self.ty(schema, at);
            if node.is_root() || schema.embedded_resource {
                self.resource(schema, at);
            }
        }
        Some(())
    }

    fn any_node(&mut self, schema: &'a Schema, at: &LazyPath) {
        let Some(keywords) = &schema.keywords else { return };
        if keywords.unsupported.contains(&"$schema") {
            self.problems.add_with_help(
                &at.key("$schema"),
                "`$schema` is not allowed in a CRD",
                "remove it",
            );
        }
        let Some(text) = &keywords.pattern else { return };
        if let Some(error) =
            self.patterns.entry(text).or_insert_with(|| pattern::translate(text).err())
        {
            self.problems.add(
                &at.key("pattern"),
                format!("`pattern` is not a Go regular expression: {error}"),
            );
        }
    }

    fn ty(&mut self, schema: &Schema, at: &LazyPath) {
        let lacks_items =
            schema.items.is_none() && !schema.keywords().unsupported.contains(&"items");
        match schema.ty {
            Some(Type::Array) if lacks_items => {
                let help = format!("to allow any item, use `items: {{{PRESERVE}: true}}`");
                self.problems.add_with_help(&at.key("items"), "`type: array` needs `items`", help);
            }
            ty if schema.embedded_resource && ty != Some(Type::Object) => {
                self.problems.add(&at.key("type"), format!("`{EMBEDDED}` needs `type: object`"));
            }
            // A `$ref` is refused already, and stood for the type.
            None if !schema.int_or_string
                && !schema.preserve_unknown_fields
                && !schema.keywords().unsupported.contains(&"$ref") =>
            {
                self.problems.add_with_help(
                    &at.key("type"),
                    "`type` is missing",
                    missing_type_help(schema),
                );
            }
            _ => {}
        }
        for (key, is_set) in
            [(PRESERVE, schema.preserve_unknown_fields), (EMBEDDED, schema.embedded_resource)]
        {
            if is_set && schema.int_or_string {
                self.problems
                    .add(&at.key(key), format!("`{key}` cannot stand beside `{INT_OR_STRING}`"));
            }
        }
    }

    fn resource(&mut self, schema: &Schema, at: &LazyPath) {
        for (key, ty) in
            [("apiVersion", Type::String), ("kind", Type::String), ("metadata", Type::Object)]
        {
            if schema.properties.get(key).is_some_and(|declared| declared.ty != Some(ty)) {
                let message = format!("a resource's `{key}` must have `type: {ty}`");
                self.problems.add(&at.key("properties").key(key).key("type"), message);
            }
        }
        if !schema.embedded_resource {
            return;
        }
        if schema.additional_properties.is_some() {
            self.problems.add(
                &at.key("additionalProperties"),
                "an embedded resource cannot have `additionalProperties`",
            );
        } else if schema.properties.is_empty() && !schema.preserve_unknown_fields {
            self.problems.add(
                &at.key(EMBEDDED),
                format!("an embedded resource needs `properties`, or `{PRESERVE}: true`"),
            );
        }
    }

    /// A node inside a junctor.
    fn nested(&mut self, schema: &Schema, at: &LazyPath) {
        for key in shaping_keywords(schema, self.api) {
            let message =
                format!("`{key}` is not allowed inside `allOf`, `anyOf`, `oneOf` or `not`");
            let help = match key {
                "type" => format!(
                    "declare it outside; for several types, use `{INT_OR_STRING}` or `{PRESERVE}` there"
                ),
                _ => "move it outside".to_owned(),
            };
            self.problems.add_with_help(&at.key(key), message, help);
        }
    }

    /// What declares a node of the root's junctors, given what declares its parent. The server
    /// asks this of no other junctor.
    fn declaration(&mut self, node: &Node, outside: &'a Schema) -> Option<&'a Schema> {
        let (what, declared) = match node.parent {
            None | Some((_, Step::Branch(..) | Step::Not)) => return Some(outside),
            Some((parent, _)) if parent.is_root() => return None,
            Some((_, Step::Values)) => return None,
            Some((_, Step::Property(name))) => (name, outside.properties.get(name)),
            Some((_, Step::Items)) => ("items", outside.items.as_deref()),
        };
        if declared.is_none() {
            let message = format!(
                "`{what}` must also be declared outside `allOf`, `anyOf`, `oneOf` and `not`"
            );
            self.problems.add(node.at, message);
        }
        declared
    }
}

/// Only a node outside all junctors may, and the first schema of its `allOf`.
fn may_spell_int_or_string(node: &Node) -> bool {
    match node.parent {
        Some((parent, Step::Branch("allOf", 0))) => !parent.is_in_junctor,
        _ => !node.is_in_junctor,
    }
}

/// Exactly `anyOf: [{type: integer}, {type: string}]`, the one place where a junctor may name
/// types.
fn spells_int_or_string(schema: &Schema) -> bool {
    let branches = &schema.keywords().any_of;
    branches.iter().map(|branch| branch.ty).eq([Some(Type::Integer), Some(Type::String)])
        && branches.iter().cloned().all(says_only_its_type)
        && branches.iter().all(|branch| !branch.keywords().left_empty.contains(&"properties"))
}

fn says_only_its_type(mut schema: Schema) -> bool {
    let mut keywords = schema.keywords.take().unwrap_or_default();
    // The server loses the other empty lists before it looks.
    keywords.left_empty.retain(|key| *key == "required" || key.starts_with("x-"));
    *keywords == Keywords::default() && Schema { ty: None, ..schema } == Schema::default()
}

/// The keywords of a node that do more than check a value.
fn shaping_keywords(schema: &Schema, api: Api) -> impl Iterator<Item = &'static str> {
    let keywords = schema.keywords();
    let is_map = |more: &Additional| api == Api::V1beta1 || *more != Additional::Forbidden;
    let present = [
        ("type", schema.ty.is_some()),
        ("additionalProperties", schema.additional_properties.as_ref().is_some_and(is_map)),
        ("default", keywords.default.is_some()),
        ("title", keywords.titled),
        ("description", schema.described),
        ("nullable", schema.nullable),
        (PRESERVE, schema.preserve_unknown_fields),
        (EMBEDDED, schema.embedded_resource),
        (INT_OR_STRING, schema.int_or_string),
        ("x-kubernetes-list-map-keys", !keywords.list_map_keys.is_empty()),
        ("x-kubernetes-list-type", keywords.list_type.is_some()),
        ("x-kubernetes-map-type", keywords.map_type.is_some()),
        ("x-kubernetes-validations", !keywords.validations.is_empty()),
    ];
    present.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
}

fn says_more_than_names(metadata: &Schema) -> bool {
    let mut rest = Schema { properties: Properties::default(), ..metadata.clone() };
    // A default is refused with its own message.
    rest.keywords.get_or_insert_default().default = None;
    !says_only_its_type(rest)
        || metadata.properties.names().any(|name| name != "name" && name != "generateName")
}

fn missing_type_help(schema: &Schema) -> String {
    if !schema.properties.is_empty() || schema.additional_properties.is_some() {
        "add `type: object`".to_owned()
    } else if schema.items.is_some() {
        "add `type: array`".to_owned()
    } else if spells_int_or_string(schema) {
        format!("add `{INT_OR_STRING}: true`")
    } else {
        format!("add one, or `{PRESERVE}: true` to allow any value")
    }
}
