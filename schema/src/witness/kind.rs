//! The kinds of JSON value, with whole numbers apart from the rest.

use serde_json::Value;

use crate::{Schema, Type};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    String,
    Integer,
    Object,
    Array,
    Boolean,
    Fraction,
    Null,
}

impl Kind {
    /// From the most natural in a witness to the least.
    pub const ALL: [Self; 7] = [
        Self::String,
        Self::Integer,
        Self::Object,
        Self::Array,
        Self::Boolean,
        Self::Fraction,
        Self::Null,
    ];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Fraction,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    /// Whether the schema's own `type` lets this kind through.
    pub fn has_type(self, schema: &Schema) -> bool {
        match (self, schema.ty) {
            (Self::Null, _) if schema.nullable => true,
            _ if schema.int_or_string => matches!(self, Self::Integer | Self::String),
            (_, None)
            | (Self::String, Some(Type::String))
            | (Self::Integer, Some(Type::Integer | Type::Number))
            | (Self::Fraction, Some(Type::Number))
            | (Self::Boolean, Some(Type::Boolean))
            | (Self::Array, Some(Type::Array))
            | (Self::Object, Some(Type::Object)) => true,
            _ => false,
        }
    }

    /// Whether the schema may accept some value of this kind. `false` is certain; `true` is not.
    pub fn may_pass(self, schema: &Schema) -> bool {
        let keywords = schema.keywords();
        let listed = &keywords.enumeration;
        if self == Self::Null {
            // The server shows null to no junctor, and no enum accepts it.
            return self.has_type(schema) && listed.is_empty();
        }
        let passes = |branch: &Schema| self.may_pass(branch);
        let passes_any = |branches: &[Schema]| branches.is_empty() || branches.iter().any(passes);
        self.has_type(schema)
            && (listed.is_empty() || listed.iter().any(|value| Self::of(value) == self))
            && keywords.all_of.iter().all(passes)
            && passes_any(&keywords.any_of)
            && passes_any(&keywords.one_of)
    }
}
