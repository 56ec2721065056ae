//! What the server asks of every schema node, structural or not.

use serde_json::Value;

use super::{Problems, lists, rules};
use crate::lazy_path::LazyPath;
use crate::model::{Node, Step};
use crate::prune::RESOURCE_KEYS;
use crate::{Additional, Api, Schema, Type};

/// Other languages' names for a type, in lower case.
const TYPE_ALIASES: [(Type, &[&str]); 6] = [
    (Type::Integer, &["integer", "int", "int32", "int64", "long"]),
    (Type::Number, &["number", "float", "float32", "float64", "double"]),
    (Type::Boolean, &["boolean", "bool"]),
    (Type::String, &["string", "str", "text"]),
    (Type::Array, &["array", "list"]),
    (Type::Object, &["object", "map", "dict"]),
];

/// What the nodes around a node decide about it.
#[derive(Clone, Copy)]
struct Scope {
    api: Api,
    /// Inside the `apiVersion`, `kind` or `metadata` of a resource.
    in_resource_key: bool,
    /// Where this is, if no default may be here.
    no_defaults: Option<&'static str>,
}

pub(super) fn check(root: &Schema, api: Api, at: &LazyPath, problems: &mut Problems) {
    let no_defaults = (api == Api::V1beta1).then_some("in v1beta1");
    root.walk(at, Scope { api, in_resource_key: false, no_defaults }, |node, above| {
        let scope = above.of(node);
        check_node(node.schema, scope, node.at, problems);
        Some(scope)
    });
}

impl Scope {
    /// That of a node whose parent has this one.
    fn of(mut self, node: &Node) -> Self {
        match node.parent {
            Some((parent, Step::Property(name)))
                if (parent.is_root() || parent.schema.embedded_resource)
                    && RESOURCE_KEYS.contains(&name) =>
            {
                self.in_resource_key = true;
                let in_root =
                    parent.is_root().then_some("in the root's apiVersion, kind or metadata");
                self.no_defaults = self.no_defaults.or(in_root);
            }
            Some((_, Step::Values)) if self.in_resource_key => {
                self.no_defaults.get_or_insert("for the values of a map in metadata");
            }
            _ => {}
        }
        self
    }
}

fn check_node(schema: &Schema, scope: Scope, at: &LazyPath, problems: &mut Problems) {
    if !schema.properties.is_empty()
        && schema.additional_properties.as_ref().is_some_and(|more| *more != Additional::Allowed)
    {
        problems.add_with_help(
            &at.key("additionalProperties"),
            "`additionalProperties` cannot stand beside `properties`, unless it is `true`",
            "remove it: undeclared keys are pruned anyway, or kept by `x-kubernetes-preserve-unknown-fields: true`",
        );
    }
    if scope.in_resource_key && schema.embedded_resource {
        problems.add(
            &at.key("x-kubernetes-embedded-resource"),
            "a resource cannot be embedded in another's metadata",
        );
    }
    let Some(keywords) = &schema.keywords else { return };
    if schema.ty == Some(Type::Unknown) && (scope.api == Api::V1 || keywords.unknown_type == "null")
    {
        unknown_type(&keywords.unknown_type, &at.key("type"), problems);
    }
    if let Some(place) = scope.no_defaults.filter(|_| keywords.default.is_some()) {
        problems.add(&at.key("default"), format!("there cannot be a `default` {place}"));
    }
    if scope.api == Api::V1beta1 && keywords.enumeration.iter().any(Value::is_null) {
        problems.add_with_help(
            &at.key("enum"),
            "v1beta1 cannot decode an `enum` that lists null",
            "remove it: null matches no `enum`",
        );
    }
    keywords.unsupported.iter().for_each(|keyword| unsupported(keyword, at, problems));
    lists::check(schema, at, problems);
    rules::check(schema, at, problems);
}

fn unknown_type(name: &str, at: &LazyPath, problems: &mut Problems) {
    let message = format!("{name:?} is not a type");
    match TYPE_ALIASES.iter().find(|(_, aliases)| aliases.contains(&name.to_lowercase().as_str())) {
        Some((ty, _)) => problems.add_with_help(at, message, format!("did you mean `{ty}`?")),
        None if name == "null" => {
            problems.add_with_help(at, message, "use `nullable: true` beside another type")
        }
        None => problems.choice(at, "`type`", name, &Type::KNOWN.map(Type::name)),
    }
}

fn unsupported(keyword: &str, at: &LazyPath, problems: &mut Problems) {
    let (form, help) = match keyword {
        // Refused only in a structural schema.
        "$schema" => return,
        "$ref" | "definitions" => ("", "write the schema out in each place that uses it"),
        "patternProperties" => ("", "use `additionalProperties`, and a CEL rule for the keys"),
        "dependencies" => ("", "use a CEL rule, or `anyOf` with `required`"),
        "uniqueItems" => (": true", "use `x-kubernetes-list-type: set`"),
        "items" => (": [...]", "give one schema for all the items"),
        "x-kubernetes-preserve-unknown-fields" => (": false", "remove it: false is the default"),
        _ => ("", "remove it"),
    };
    problems.add_with_help(
        &at.key(keyword),
        format!("`{keyword}{form}` is not allowed in a CRD"),
        help,
    );
}
