//! The values that a Go type cannot send or cannot decode.

use crdlint_schema::{Schema, Type};
use serde_json::{Value, json};

use super::scalars::Scalar;
use super::types::Shape;
use super::walk::GoNode;

/// Values that the Go type at some place cannot decode, and that its schema may accept.
pub(crate) struct Undecodable {
    /// What the type is called in a sentence.
    pub ty: String,
    pub values: Vec<Value>,
    /// The controller-gen marker that refuses them, if the type of JSON is the right one.
    pub marker: Option<&'static str>,
}

impl GoNode<'_> {
    /// The value that the field's tag leaves out, where a pointer would have sent it.
    pub fn omitted_zero(&self) -> Option<Value> {
        let key = self.key.filter(|it| it.has_option("omitempty") || it.has_option("omitzero"))?;
        Some(match self.ty.shape {
            _ if self.ty.is_pointer || self.ty.encodes_itself || !self.is_encoded_plainly => {
                return None;
            }
            Shape::Scalar(Scalar::Bool) => json!(false),
            Shape::Scalar(Scalar::Int | Scalar::Uint | Scalar::Float) => json!(0),
            Shape::Scalar(Scalar::String) => json!(""),
            // `omitzero` tells an empty one from a nil one.
            Shape::List(_) if key.has_option("omitempty") => json!([]),
            Shape::Map(_) if key.has_option("omitempty") => json!({}),
            _ => return None,
        })
    }

    pub fn undecodable(&self) -> Option<Undecodable> {
        let schema =
            self.schema().filter(|_| self.is_decoded_plainly && !self.ty.decodes_itself)?;
        let (fitting, pitfalls) = match self.ty.shape {
            Shape::Unknown => return None,
            Shape::Scalar(scalar) => (scalar.json_types(), scalar.pitfalls()),
            Shape::List(_) => (&[Type::Array][..], None),
            Shape::Map(_) | Shape::Struct(_) => (&[Type::Object][..], None),
        };
        let misfits =
            Type::KNOWN.into_iter().filter(|it| allows(schema, *it) && !fitting.contains(it));
        let values: Vec<_> = misfits.flat_map(|ty| examples(schema, ty)).collect();
        if !values.is_empty() {
            let ty = format!("Go's {}", fitting.last()?);
            return Some(Undecodable { ty, values, marker: None });
        }
        let (ty, values, marker) = pitfalls?;
        let values = serde_json::from_str(values).ok()?;
        Some(Undecodable { ty: ty.to_owned(), values, marker: Some(marker) })
    }
}

fn allows(schema: &Schema, ty: Type) -> bool {
    match schema.ty {
        _ if schema.int_or_string => matches!(ty, Type::Integer | Type::String),
        Some(Type::Number) => matches!(ty, Type::Number | Type::Integer),
        own => own.is_none_or(|own| own == ty),
    }
}

/// Values of exactly this type, among them those that the schema names.
fn examples(schema: &Schema, ty: Type) -> Vec<Value> {
    let own = schema.keywords();
    let least = own.minimum.unwrap_or(1.0).ceil();
    let plain = match ty {
        Type::String => json!("example"),
        Type::Integer => json!(least as i64),
        Type::Number => json!(own.minimum.unwrap_or(0.0).ceil() + 0.5),
        Type::Boolean => json!(true),
        Type::Array => json!([]),
        _ => json!({}),
    };
    let is_alike = |it: &&Value| {
        let is_fraction = |it: &Value| it.as_f64().is_some_and(|it| it.fract() != 0.0);
        std::mem::discriminant(*it) == std::mem::discriminant(&plain)
            && is_fraction(it) == is_fraction(&plain)
    };
    let named = own.default.iter().chain(&own.enumeration).filter(is_alike);
    named.chain([&plain]).cloned().collect()
}
