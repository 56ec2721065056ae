//! The values that a Go type cannot decode.

use std::sync::Arc;

use crdlint_manifest::Segment;
use crdlint_schema::{Additional, Crd, Schema, Type};
use serde_json::{Value, json};

use super::generated::root;
use super::kubernetes;
use super::scalars::Scalar;
use super::types::{Shape, Types};
use super::walk::GoNode;
use crate::crd::facts::CrdCopy;

/// Values that the Go type at some place cannot decode, and that its schema may accept.
pub(crate) struct Undecodable {
    /// What the type is called in a sentence.
    pub ty: String,
    pub values: Vec<Value>,
    /// The controller-gen marker that refuses them, if the type of JSON is the right one.
    pub marker: Option<&'static str>,
}

/// `old` as far as its Go types could decode what it took, in the places where `new` differs.
/// `None` if no type is known.
pub(crate) fn as_decoded(old: &CrdCopy, types: &Types, new: &Crd) -> Option<CrdCopy> {
    let mut crd = None;
    for (position, version) in old.crd.versions.iter().enumerate() {
        let next = new.version(&version.name).and_then(|next| next.schema.as_deref());
        if let Some((next, (_, ty))) = next.zip(root(types, old, &version.name)) {
            let narrowed = GoNode::root(ty, version.pruning()).narrowed(next, version.prunes);
            let crd = crd.get_or_insert_with(|| Crd::clone(&old.crd));
            crd.versions[position].schema = narrowed.map(Arc::new);
        }
    }
    Some(CrdCopy { crd: Arc::new(crd?), ..old.clone() })
}

impl GoNode<'_> {
    /// Whether the Go type here keeps anything of an object; `None` if that is not known.
    pub fn holds_data(&self) -> Option<bool> {
        match self.ty.shape {
            _ if !self.is_decoded_plainly || self.ty.decodes_itself => None,
            Shape::Scalar(Scalar::Raw) | Shape::Map(_) => Some(true),
            Shape::Struct(own) => {
                let fields = own.fields();
                let has_keys = fields.keys().any(|key| !key.is_gated);
                (has_keys || fields.unread.is_empty() && fields.keys().count() == 0)
                    .then_some(has_keys)
            }
            _ => None,
        }
    }

    /// The schema here, without the values that the Go type refuses.
    fn narrowed(mut self, next: &Schema, prunes: bool) -> Option<Schema> {
        if let Some(known) =
            self.ty.foreign.filter(|_| self.schema() != Some(next)).and_then(kubernetes::resolve)
        {
            self.ty.shape = known.shape;
        }
        let fitting = self.json_types().filter(|_| self.schema() != Some(next));
        let Some(fitting) = fitting.filter(|_| self.pruning.is_some()) else {
            return self.schema().cloned();
        };
        let mut schema = self.schema().cloned().unwrap_or_else(|| {
            let mut open = Schema::default();
            open.preserve_unknown_fields = true;
            open
        });
        schema.nullable |=
            schema.ty.is_none() && self.zero().is_some_and(|zero| zero.value.is_null());
        match fitting {
            [only] => (schema.ty, schema.int_or_string) = (Some(*only), false),
            [Type::Integer, Type::Number] => schema.ty = schema.ty.or(Some(Type::Number)),
            [Type::String, Type::Integer] => schema.int_or_string |= schema.ty.is_none(),
            _ => {}
        }
        let below =
            |step: Segment, next: Option<&Schema>| self.step(&step)?.narrowed(next?, prunes);
        match self.ty.shape {
            Shape::Scalar(scalar) => narrow(&mut schema, scalar),
            Shape::List(_) if let Some(items) = below(Segment::AnyItem, next.items.as_deref()) => {
                schema.items = Some(Box::new(items));
            }
            Shape::Map(_) if let Some(values) = below(Segment::AnyValue, next.map_values()) => {
                schema.additional_properties = Some(Additional::Schema(Box::new(values)));
            }
            Shape::Struct(own) => {
                // A marker says that someone reads the keys which the struct lacks.
                let is_open = |old: &Schema| {
                    old.preserve_unknown_fields || old.additional_properties.is_some()
                };
                let ignores_others = !prunes
                    && own.fields().unread.is_empty()
                    && !self.schema().is_some_and(is_open);
                let narrowed = next.properties.iter().filter_map(|(name, next)| {
                    let old = schema.properties.get(name);
                    let child = match self.step(&name.into()) {
                        Some(node) => node.narrowed(next, prunes),
                        None => old.or(Some(next).filter(|_| ignores_others)).cloned(),
                    };
                    Some((name, child?))
                });
                let dropped =
                    schema.properties.iter().filter(|(name, _)| !next.properties.contains(name));
                let all = narrowed.chain(dropped.map(|(name, old)| (name, old.clone()))).collect();
                schema.properties = all;
            }
            _ => {}
        }
        Some(schema)
    }

    /// The types of JSON of which it decodes some value.
    fn json_types(&self) -> Option<&'static [Type]> {
        match self.ty.shape {
            _ if !self.is_decoded_plainly || self.ty.decodes_itself => None,
            Shape::Unknown => None,
            Shape::Scalar(scalar) => Some(scalar.json_types()),
            Shape::List(_) => Some(&[Type::Array]),
            Shape::Map(_) | Shape::Struct(_) => Some(&[Type::Object]),
        }
    }

    /// Whether it is unsigned, and holds more than an `int32` does.
    pub fn is_wide_unsigned(&self) -> bool {
        matches!(self.ty.shape, Shape::Scalar(Scalar::Uint(32..))) && !self.ty.encodes_itself
    }

    pub fn undecodable(&self) -> Option<Undecodable> {
        let (schema, fitting) = self.schema().zip(self.json_types())?;
        let misfits =
            Type::KNOWN.into_iter().filter(|ty| allows(schema, *ty) && !fitting.contains(ty));
        let values: Vec<_> = misfits.flat_map(|ty| examples(schema, ty)).collect();
        if !values.is_empty() {
            let ty = format!("Go's {}", fitting.last()?);
            return Some(Undecodable { ty, values, marker: None });
        }
        let Shape::Scalar(scalar) = self.ty.shape else { return None };
        let (ty, values, marker) = scalar.pitfalls()?;
        let values = serde_json::from_str(values).ok()?;
        Some(Undecodable { ty: ty.to_owned(), values, marker: Some(marker) })
    }
}

fn narrow(schema: &mut Schema, scalar: Scalar) {
    let (own, (least, most)) = (schema.keywords_mut(), scalar.range());
    if least.is_some_and(|least| own.minimum.is_none_or(|old| old < least)) {
        (own.minimum, own.exclusive_minimum) = (least, false);
    }
    if most.is_some_and(|most| own.maximum.is_none_or(|old| old > most)) {
        (own.maximum, own.exclusive_maximum) = (most, false);
    }
    own.pattern = own.pattern.take().or(scalar.pattern().map(str::to_owned));
    if matches!(scalar, Scalar::Time | Scalar::MicroTime) {
        own.format.get_or_insert_with(|| "date-time".to_owned());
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
    let is_alike = |value: &&Value| {
        let is_fraction =
            |value: &Value| value.as_f64().is_some_and(|number| number.fract() != 0.0);
        std::mem::discriminant(*value) == std::mem::discriminant(&plain)
            && is_fraction(value) == is_fraction(&plain)
    };
    let named = own.default.iter().chain(&own.enumeration).filter(is_alike);
    named.chain([&plain]).cloned().collect()
}
