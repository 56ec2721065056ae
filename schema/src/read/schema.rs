//! Reading an `openAPIV3Schema`.

use crdlint_manifest::{Content, Node};

use super::Reader;
use crate::lazy_path::LazyPath;
use crate::{
    Additional, Api, Keywords, ListType, MapType, MisreadKind, Properties, Schema, Type,
    ValidationRule,
};

/// The keywords worth suggesting for a misspelt one: those that a CRD may use.
const KEYWORDS: &[&str] = &[
    "additionalProperties",
    "allOf",
    "anyOf",
    "default",
    "description",
    "enum",
    "example",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "externalDocs",
    "format",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "nullable",
    "oneOf",
    "pattern",
    "properties",
    "required",
    "title",
    "type",
    "uniqueItems",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-validations",
];
const COLLECTIONS: [&str; 10] = [
    "allOf",
    "anyOf",
    "definitions",
    "enum",
    "oneOf",
    "patternProperties",
    "properties",
    "required",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-validations",
];
const RULE_KEYS: &[&str] =
    &["rule", "message", "messageExpression", "reason", "fieldPath", "optionalOldSelf"];

impl Reader {
    pub(super) fn schema(&mut self, node: Node, at: &LazyPath) -> Schema {
        self.object(node, at);
        let mut schema = Schema::default();
        for (key, value) in node.entries() {
            self.keyword(&mut schema, key, value, &at.key(key));
            if (value.is_list() || value.is_map())
                && value.items().len() + value.entries().len() == 0
            {
                let collection = COLLECTIONS.iter().filter(|&&name| name == key);
                schema.keywords.get_or_insert_default().left_empty.extend(collection);
            }
        }
        schema.keywords.take_if(|keywords| **keywords == Keywords::default());
        schema
    }

    fn keyword(&mut self, schema: &mut Schema, key: &str, node: Node, at: &LazyPath) {
        match key {
            "type" => self.ty(schema, node, at),
            "description" => schema.described = self.word(node, at).is_some(),
            "properties" => schema.properties = self.properties(node, at),
            "required" => schema.required = self.strings(node, at),
            "items" => match node.value() {
                Content::Map => schema.items = Some(Box::new(self.schema(node, at))),
                // The server takes any other scalar, or an empty list, for no schema.
                _ => refuse(schema, "items", node.items().next().is_some()),
            },
            "additionalProperties" => schema.additional_properties = self.additional(node, at),
            "nullable" => schema.nullable = self.flag(node, at),
            "x-kubernetes-embedded-resource" => schema.embedded_resource = self.flag(node, at),
            "x-kubernetes-int-or-string" => schema.int_or_string = self.flag(node, at),
            "x-kubernetes-preserve-unknown-fields" => {
                let preserve = self.boolean(node, at);
                schema.preserve_unknown_fields = preserve == Some(true);
                refuse(schema, "x-kubernetes-preserve-unknown-fields", preserve == Some(false));
            }
            "example" => {}
            "externalDocs" => {
                let docs = self.record(node, at, &["description", "url"]);
                self.field(docs, "description", Self::string);
                self.field(docs, "url", Self::string);
            }
            "id" => refuse(schema, "id", self.word(node, at).is_some()),
            "$schema" => refuse(schema, "$schema", self.word(node, at).is_some()),
            "$ref" => refuse(schema, "$ref", self.text(node, at).is_some()),
            "uniqueItems" => refuse(schema, "uniqueItems", self.flag(node, at)),
            "additionalItems" => refuse(schema, "additionalItems", !node.is_null()),
            "dependencies" => refuse(schema, "dependencies", self.object(node, at).is_some()),
            "definitions" => refuse(schema, "definitions", !self.properties(node, at).is_empty()),
            "patternProperties" => {
                refuse(schema, "patternProperties", !self.properties(node, at).is_empty())
            }
            _ => self.rare_keyword(schema.keywords.get_or_insert_default(), key, node, at),
        }
    }

    fn rare_keyword(&mut self, into: &mut Keywords, key: &str, node: Node, at: &LazyPath) {
        match key {
            "format" => into.format = self.word(node, at).map(str::to_owned),
            "default" => into.default = (!node.is_null()).then(|| node.to_json()),
            "enum" => into.enumeration = self.list(node, at, |_, item, _| item.to_json()),
            "minimum" => into.minimum = self.number(node, at),
            "maximum" => into.maximum = self.number(node, at),
            "exclusiveMinimum" => into.exclusive_minimum = self.flag(node, at),
            "exclusiveMaximum" => into.exclusive_maximum = self.flag(node, at),
            "multipleOf" => into.multiple_of = self.number(node, at),
            "minLength" => into.min_length = self.integer(node, at),
            "maxLength" => into.max_length = self.integer(node, at),
            "pattern" => into.pattern = self.word(node, at).map(str::to_owned),
            "minItems" => into.min_items = self.integer(node, at),
            "maxItems" => into.max_items = self.integer(node, at),
            "minProperties" => into.min_properties = self.integer(node, at),
            "maxProperties" => into.max_properties = self.integer(node, at),
            "allOf" => into.all_of = self.list(node, at, Self::schema),
            "anyOf" => into.any_of = self.list(node, at, Self::schema),
            "oneOf" => into.one_of = self.list(node, at, Self::schema),
            "not" => into.not = (!node.is_null()).then(|| Box::new(self.schema(node, at))),
            "title" => into.titled = self.word(node, at).is_some(),
            "x-kubernetes-list-map-keys" => into.list_map_keys = self.strings(node, at),
            "x-kubernetes-list-type" => into.list_type = self.text(node, at).map(list_type),
            "x-kubernetes-map-type" => into.map_type = self.text(node, at).map(map_type),
            "x-kubernetes-validations" if self.api == Api::V1 => {
                into.validations = self.list(node, at, Self::rule)
            }
            _ => self.note(at, MisreadKind::UnknownKeyword { known: KEYWORDS }),
        }
    }

    /// A string whose emptiness the server takes for absence.
    fn word<'t>(&mut self, node: Node<'t>, at: &LazyPath) -> Option<&'t str> {
        self.text(node, at).filter(|text| !text.is_empty())
    }

    fn ty(&mut self, schema: &mut Schema, node: Node, at: &LazyPath) {
        let Some(name) = self.word(node, at) else { return };
        let known = Type::KNOWN.into_iter().find(|ty| ty.name() == name);
        if known.is_none() {
            name.clone_into(&mut schema.keywords.get_or_insert_default().unknown_type);
        }
        schema.ty = known.or(Some(Type::Unknown));
    }

    fn properties(&mut self, node: Node, at: &LazyPath) -> Properties {
        self.object(node, at);
        node.entries().map(|(name, value)| (name, self.schema(value, &at.key(name)))).collect()
    }

    fn additional(&mut self, node: Node, at: &LazyPath) -> Option<Additional> {
        if node.is_map() {
            return Some(Additional::Schema(Box::new(self.schema(node, at))));
        }
        let allowed = self.expect(node, at, "a schema, true or false", node.as_bool())?;
        Some(if allowed { Additional::Allowed } else { Additional::Forbidden })
    }

    fn rule(&mut self, node: Node, at: &LazyPath) -> ValidationRule {
        let rule = self.record(node, at, RULE_KEYS);
        ValidationRule {
            rule: self.field(rule, "rule", Self::string),
            message: self.field(rule, "message", Self::string),
            message_expression: self.field(rule, "messageExpression", Self::string),
            reason: self.optional(rule, "reason", Self::string),
            field_path: self.field(rule, "fieldPath", Self::string),
            optional_old_self: self.field(rule, "optionalOldSelf", Self::boolean),
        }
    }
}

fn refuse(schema: &mut Schema, keyword: &'static str, is_set: bool) {
    if is_set {
        schema.keywords.get_or_insert_default().unsupported.push(keyword);
    }
}

fn list_type(name: &str) -> ListType {
    match name {
        "atomic" => ListType::Atomic,
        "set" => ListType::Set,
        "map" => ListType::Map,
        _ => ListType::Unknown,
    }
}

fn map_type(name: &str) -> MapType {
    match name {
        "atomic" => MapType::Atomic,
        "granular" => MapType::Granular,
        _ => MapType::Unknown,
    }
}
