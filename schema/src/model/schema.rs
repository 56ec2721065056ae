//! A node of an `openAPIV3Schema`.

use std::fmt;
use std::sync::LazyLock;

use serde_json::Value;

/// One schema node. Equality ignores the order of properties and the text of descriptions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Schema {
    /// `type`.
    pub ty: Option<Type>,
    /// `nullable`.
    pub nullable: bool,
    /// `x-kubernetes-preserve-unknown-fields`.
    pub preserve_unknown_fields: bool,
    /// `x-kubernetes-embedded-resource`.
    pub embedded_resource: bool,
    /// `x-kubernetes-int-or-string`.
    pub int_or_string: bool,
    /// Whether there is a `description`. Its text is most of a CRD, and is not kept.
    pub described: bool,
    /// `properties`.
    pub properties: Properties,
    /// `additionalProperties`.
    pub additional_properties: Option<Additional>,
    /// `items`.
    pub items: Option<Box<Schema>>,
    /// `required`.
    pub required: Vec<String>,
    pub(crate) keywords: Option<Box<Keywords>>,
}

// No bound is NaN. With this, an `Arc` is equal to itself without a walk.
impl Eq for Schema {}

/// The keywords that most nodes lack, each named as in the document.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Keywords {
    /// Any name, whether or not the server enforces it.
    pub format: Option<String>,
    /// Never null: the server takes a null default as none.
    pub default: Option<Value>,
    /// `enum`. Empty allows anything.
    pub enumeration: Vec<Value>,
    /// The lower bound of a number.
    pub minimum: Option<f64>,
    /// Whether `minimum` itself is refused.
    pub exclusive_minimum: bool,
    /// The upper bound of a number.
    pub maximum: Option<f64>,
    /// Whether `maximum` itself is refused.
    pub exclusive_maximum: bool,
    /// What a number must be divisible by.
    pub multiple_of: Option<f64>,
    /// The fewest code points in a string.
    pub min_length: Option<i64>,
    /// The most code points in a string.
    pub max_length: Option<i64>,
    /// An unanchored regular expression in Go's syntax.
    pub pattern: Option<String>,
    /// The fewest items in a list.
    pub min_items: Option<i64>,
    /// The most items in a list.
    pub max_items: Option<i64>,
    /// The fewest keys in an object.
    pub min_properties: Option<i64>,
    /// The most keys in an object.
    pub max_properties: Option<i64>,
    /// Schemas that must all match.
    pub all_of: Vec<Schema>,
    /// Schemas of which at least one must match.
    pub any_of: Vec<Schema>,
    /// Schemas of which exactly one must match.
    pub one_of: Vec<Schema>,
    /// A schema that must not match.
    pub not: Option<Box<Schema>>,
    /// `x-kubernetes-list-type`.
    pub list_type: Option<ListType>,
    /// `x-kubernetes-list-map-keys`.
    pub list_map_keys: Vec<String>,
    /// `x-kubernetes-map-type`.
    pub map_type: Option<MapType>,
    /// `x-kubernetes-validations`. Always empty in `v1beta1`, whose servers predate it.
    pub validations: Vec<ValidationRule>,
    /// Whether there is a `title`.
    pub(crate) titled: bool,
    /// The text of a [`Type::Unknown`].
    pub(crate) unknown_type: String,
    /// Keywords that the server decodes only to refuse: `$ref`, `uniqueItems: true`, a list of
    /// `items`.
    pub(crate) unsupported: Vec<&'static str>,
    /// Keywords written as `[]` or `{}`. They mean nothing, but in two places the server refuses
    /// them anyway.
    pub(crate) left_empty: Vec<&'static str>,
    pub(crate) compiled: super::compiled::Compiled,
}

/// The value of `type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    /// `object`.
    Object,
    /// `array`.
    Array,
    /// `string`.
    String,
    /// `integer`.
    Integer,
    /// `number`.
    Number,
    /// `boolean`.
    Boolean,
    /// Any other word. `v1beta1` accepts it in a CRD, and then no value matches it.
    Unknown,
}

/// The value of `additionalProperties`.
#[derive(Debug, Clone, PartialEq)]
pub enum Additional {
    /// `true`: any key is kept, but objects below it are emptied.
    Allowed,
    /// `false`: an undeclared key is refused rather than pruned.
    Forbidden,
    /// The schema of a map's values.
    Schema(Box<Schema>),
}

/// The value of `x-kubernetes-list-type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListType {
    /// Items may repeat.
    Atomic,
    /// Items are unique.
    Set,
    /// Items are unique by their map keys.
    Map,
    /// Any other word, which the server refuses.
    Unknown,
}

/// The value of `x-kubernetes-map-type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MapType {
    /// Each key has its own owner.
    Granular,
    /// The object is replaced whole.
    Atomic,
    /// Any other word, which the server refuses.
    Unknown,
}

/// One entry of `x-kubernetes-validations`. A string that is left out is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ValidationRule {
    /// The CEL expression that must hold.
    pub rule: String,
    /// What to say when it does not.
    pub message: String,
    /// A CEL expression for what to say.
    pub message_expression: String,
    /// The machine-readable reason.
    pub reason: Option<String>,
    /// The field to blame, relative to the rule's node.
    pub field_path: String,
    /// Whether a rule that names `oldSelf` also runs on create.
    pub optional_old_self: Option<bool>,
}

/// The declared keys of an object, sorted by name.
#[derive(Debug, Clone, Default)]
pub struct Properties {
    entries: Box<[(Box<str>, Schema)]>,
    /// The positions of those with a default, so that defaulting an object does not visit the rest.
    defaulted: Box<[usize]>,
}

impl Schema {
    /// The rest of the node's keywords.
    #[inline]
    pub fn keywords(&self) -> &Keywords {
        static NONE: LazyLock<Keywords> = LazyLock::new(Keywords::default);
        self.keywords.as_deref().unwrap_or_else(|| &NONE)
    }

    /// The same, to change them in a copy.
    pub fn keywords_mut(&mut self) -> &mut Keywords {
        let keywords = self.keywords.get_or_insert_default();
        keywords.compiled = Default::default();
        keywords
    }

    pub(crate) fn has_rules(&self) -> bool {
        self.keywords.as_ref().is_some_and(|keywords| !keywords.validations.is_empty())
    }

    /// Whether `required` lists `key`.
    pub fn requires(&self, key: &str) -> bool {
        self.required.iter().any(|name| name == key)
    }

    /// The schema that `additionalProperties` gives to undeclared keys.
    pub fn map_values(&self) -> Option<&Schema> {
        match &self.additional_properties {
            Some(Additional::Schema(values)) => Some(values),
            _ => None,
        }
    }

    /// The schema of the value under `key`: the property's, or else the map's.
    pub fn child(&self, key: &str) -> Option<&Schema> {
        self.properties.get(key).or_else(|| self.map_values())
    }
}

impl ValidationRule {
    pub(crate) fn has_optional_old_self(&self) -> bool {
        self.optional_old_self == Some(true)
    }
}

impl Properties {
    /// The schema of a declared key.
    pub fn get(&self, name: &str) -> Option<&Schema> {
        // Most keys differ in length, which is quicker to see than their order.
        if self.entries.len() <= 16 {
            return self.entries.iter().find(|(key, _)| **key == *name).map(|(_, schema)| schema);
        }
        let index = self.entries.binary_search_by(|(key, _)| (**key).cmp(name)).ok()?;
        self.entries.get(index).map(|(_, schema)| schema)
    }

    /// Whether the key is declared.
    pub fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The keys with their schemas.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Schema)> + Clone {
        self.entries.iter().map(|(name, schema)| (&**name, schema))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Schema)> {
        self.entries.iter_mut().map(|(name, schema)| (&**name, schema))
    }

    /// The keys.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.iter().map(|(name, _)| name)
    }

    /// The keys that have a default.
    pub(crate) fn defaulted(&self) -> impl Iterator<Item = &str> {
        let entries = self.defaulted.iter().filter_map(|&position| self.entries.get(position));
        entries.map(|(name, _)| &**name)
    }

    /// Whether no key is declared.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl PartialEq for Properties {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.entries == other.entries
    }
}

impl<'a> FromIterator<(&'a str, Schema)> for Properties {
    fn from_iter<I: IntoIterator<Item = (&'a str, Schema)>>(entries: I) -> Self {
        let mut entries: Box<[(Box<str>, Schema)]> =
            entries.into_iter().map(|(name, schema)| (name.into(), schema)).collect();
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let schemas = entries.iter().map(|(_, schema)| schema).enumerate();
        let defaulted = schemas.filter(|(_, schema)| schema.keywords().default.is_some());
        Self { defaulted: defaulted.map(|(position, _)| position).collect(), entries }
    }
}

impl Type {
    /// The types that the server knows.
    pub const KNOWN: [Self; 6] =
        [Self::String, Self::Object, Self::Integer, Self::Array, Self::Boolean, Self::Number];

    /// The word for it in a schema.
    pub fn name(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
