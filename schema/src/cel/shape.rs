//! A schema as a rule sees it: which fields it has, under what names, and how large they can be.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::types::Type;
use crate::{ApiServer, Feature, Schema, Type as SchemaType};

/// The largest request that the server reads, which bounds whatever a schema leaves unbounded.
pub(super) const MAX_REQUEST_BYTES: u64 = 3 * 1024 * 1024;

const ESCAPES: [(&str, &str); 4] =
    [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

static STRING: LazyLock<Schema> =
    LazyLock::new(|| Schema { ty: Some(SchemaType::String), ..Schema::default() });

/// All that a rule sees of a resource's metadata.
static METADATA: LazyLock<Schema> = LazyLock::new(|| Schema {
    ty: Some(SchemaType::Object),
    properties: ["name", "generateName"].map(|name| (name, STRING.clone())).into_iter().collect(),
    ..Schema::default()
});

#[derive(Clone, Copy)]
pub(crate) struct Shape<'s> {
    pub schema: &'s Schema,
    /// Whether `apiVersion`, `kind` and `metadata` are the server's rather than the schema's.
    pub implicit_meta: bool,
}

/// Two objects have one type only if they are the same node of the schema.
impl PartialEq for Shape<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.schema, other.schema)
    }
}

impl<'s> Shape<'s> {
    #[inline]
    pub fn new(schema: &'s Schema, is_resource: bool) -> Self {
        Self { schema, implicit_meta: is_resource && !declares_meta(schema) }
    }

    #[inline]
    pub fn nested(schema: &'s Schema) -> Self {
        Self::new(schema, schema.embedded_resource)
    }

    /// The property with this name, as the object spells it.
    pub fn property(self, name: &str) -> Option<Self> {
        let schema = match name {
            "apiVersion" | "kind" if self.implicit_meta => &STRING,
            "metadata" if self.implicit_meta => &METADATA,
            _ => self.schema.properties.get(name)?,
        };
        Some(Self::nested(schema))
    }

    /// The property with this name, as a rule spells it.
    pub fn field(self, name: &str) -> Option<Self> {
        self.property(&unescape(name))
    }

    /// A list's items or a map's values.
    pub fn element(self) -> Option<Self> {
        self.schema.items.as_deref().or(self.schema.map_values()).map(Self::nested)
    }

    pub fn is_map(self) -> bool {
        self.schema.map_values().is_some()
    }

    fn format(self) -> &'s str {
        self.schema.keywords().format.as_deref().unwrap_or_default()
    }

    /// None for a node that rules cannot see: one without a type, or a collection of such.
    pub fn ty(self) -> Option<Type<'s>> {
        if self.schema.int_or_string {
            return Some(Type::Dyn);
        }
        Some(match (self.schema.ty?, self.format()) {
            (SchemaType::Boolean, _) => Type::BOOL,
            (SchemaType::Integer, _) => Type::INT,
            (SchemaType::Number, _) => Type::DOUBLE,
            (SchemaType::String, "byte") => Type::BYTES,
            (SchemaType::String, "duration") => Type::DURATION,
            (SchemaType::String, "date" | "date-time") => Type::TIMESTAMP,
            (SchemaType::String, _) => Type::STRING,
            (SchemaType::Array, _) => Type::list(self.element()?.ty()?),
            (SchemaType::Object, _) if self.is_map() => {
                Type::map(Type::STRING, self.element()?.ty()?)
            }
            (SchemaType::Object, _) => Type::Object(self),
            (SchemaType::Unknown, _) => return None,
        })
    }

    /// The most bytes of a resource's `name` or `generateName`, if the estimate knows of a limit.
    pub fn max_name_size(self, server: &ApiServer, key: &str) -> Option<u64> {
        let longest = match key {
            "name" if self.implicit_meta => 253,
            "generateName" if self.implicit_meta => 252,
            _ => return None,
        };
        let own = self
            .schema
            .properties
            .get("metadata")
            .and_then(|metadata| metadata.properties.get(key));
        let own = own.and_then(|field| bound(field.keywords().max_length));
        server.has(Feature::BoundedNameCost).then(|| 4 * own.unwrap_or(longest).min(longest))
    }

    /// The most bytes, items or entries that the cost estimate reckons with. Zero for anything
    /// else.
    pub fn max_size(self, server: &ApiServer) -> u64 {
        let keywords = self.schema.keywords();
        let room = MAX_REQUEST_BYTES - 2;
        let characters = bound(keywords.max_length);
        let bytes = characters.map(|characters| characters.saturating_mul(4));
        let that_fit = |overhead| room / (self.element().map_or(0, Self::min_json_size) + overhead);
        let longest_choice = || {
            let lengths =
                keywords.enumeration.iter().map(|choice| choice.as_str().map_or(0, str::len));
            lengths.max().map(|length| length as u64)
        };
        match (self.schema.ty, self.format()) {
            _ if self.schema.int_or_string => {
                bytes.filter(|_| server.has(Feature::BoundedIntOrStringCost)).unwrap_or(room)
            }
            (Some(SchemaType::String), "byte") => characters.unwrap_or(room),
            (Some(SchemaType::String), "duration" | "date-time") => 32,
            (Some(SchemaType::String), "date") => 12,
            (Some(SchemaType::String), _) => bytes.or_else(longest_choice).unwrap_or(room),
            (Some(SchemaType::Array), _) => {
                bound(keywords.max_items).unwrap_or_else(|| that_fit(1))
            }
            _ if self.is_map() => bound(keywords.max_properties).unwrap_or_else(|| that_fit(6)),
            _ => 0,
        }
    }

    /// The fewest bytes of JSON that a value takes.
    pub fn min_json_size(self) -> u64 {
        match (self.schema.ty, self.format()) {
            _ if self.schema.int_or_string => 1,
            (Some(SchemaType::Integer | SchemaType::Number), _) => 1,
            (Some(SchemaType::Boolean), _) => 4,
            (Some(SchemaType::String), "duration") => 3,
            (Some(SchemaType::String), "date") => 12,
            (Some(SchemaType::String), "date-time") => 21,
            (Some(SchemaType::Object), _) if !self.is_map() => 2 + self.required_json_size(),
            _ => 2,
        }
    }

    fn required_json_size(self) -> u64 {
        let mut names: Vec<_> = self.schema.required.iter().collect();
        names.sort_unstable();
        names.dedup();
        let size = |name: &String| {
            let field = self.property(name)?;
            let is_sent = field.schema.keywords().default.is_none() && field.ty().is_some();
            is_sent.then(|| name.len() as u64 + field.min_json_size() + 4)
        };
        names.into_iter().filter_map(size).sum()
    }
}

/// A `max…` keyword as a count.
pub(super) fn bound(keyword: Option<i64>) -> Option<u64> {
    keyword.map(|most| most.max(0).unsigned_abs())
}

/// Whether a resource's schema spells out all that the server would add, and so is taken as it is.
fn declares_meta(schema: &Schema) -> bool {
    let has_strings = |schema: &Schema, names: [&str; 2]| {
        let ty = |name| schema.properties.get(name).and_then(|property| property.ty);
        names.into_iter().all(|name| ty(name) == Some(SchemaType::String))
    };
    let metadata = schema.properties.get("metadata");
    has_strings(schema, ["apiVersion", "kind"])
        && metadata.is_some_and(|metadata| has_strings(metadata, ["name", "generateName"]))
}

pub(super) fn is_reserved(word: &str) -> bool {
    const WORDS: [&str; 21] = [
        "as",
        "break",
        "const",
        "continue",
        "else",
        "false",
        "for",
        "function",
        "if",
        "import",
        "in",
        "let",
        "loop",
        "namespace",
        "null",
        "package",
        "return",
        "true",
        "var",
        "void",
        "while",
    ];
    WORDS.contains(&word)
}

/// How a rule spells a property's name.
pub(super) fn escape(name: &str) -> Cow<'_, str> {
    if is_reserved(name) {
        return format!("__{name}__").into();
    }
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return name.into();
    }
    let escapes = ESCAPES.iter().filter(|(plain, _)| name.contains(plain));
    escapes.fold(name.into(), |name, (plain, escaped)| name.replace(plain, escaped).into())
}

/// The property that a rule means by `field`.
pub(crate) fn unescape(field: &str) -> Cow<'_, str> {
    if !field.as_bytes().contains(&b'_') {
        return field.into();
    }
    let inner = field.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = inner.filter(|word| is_reserved(word)) {
        return word.into();
    }
    let (mut name, mut rest) = (String::new(), field);
    while let Some(character) = rest.chars().next() {
        let escape = ESCAPES.into_iter().find(|(_, escaped)| rest.starts_with(escaped));
        let (itself, _) = rest.split_at(character.len_utf8());
        let (plain, spelling) = escape.unwrap_or((itself, itself));
        name.push_str(plain);
        rest = rest.split_at(spelling.len()).1;
    }
    name.into()
}
