//! A resource's JSON as values, typed by its schema.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use crdlint_manifest::Budget;
use serde_json::{Map, Value as Json};

use super::library::Timestamp;
use super::outcome::{Outcome, Stop, text_steps};
use super::shape::{self, Shape};
use super::value::{Order, Value, every};
use crate::json::field;
use crate::wording::brief;
use crate::{ListType, Schema, Type, Unknowns, format};

/// An object or a map, whose values are converted only when a rule reads them.
#[derive(Clone, Copy)]
pub(crate) struct Object<'s> {
    pub shape: Shape<'s>,
    pub fields: &'s Map<String, Json>,
    pub unknowns: &'s Unknowns,
}

const MISTYPED: Stop = Stop::Unknown("it reads a value that does not have its schema's type");

pub(super) fn convert<'s>(
    json: &'s Json,
    shape: Shape<'s>,
    unknowns: &'s Unknowns,
    budget: &Budget,
) -> Outcome<'s> {
    budget.spend(1)?;
    let schema = shape.schema;
    match (json, schema.ty) {
        _ if unknowns.is_value() => Ok(Value::Unknown),
        (Json::Null, _) if schema.nullable => Ok(Value::Null),
        (Json::Bool(value), Some(Type::Boolean)) => Ok(Value::Bool(*value)),
        (Json::Number(number), Some(Type::Number)) => {
            number.as_f64().map(Value::Double).ok_or(MISTYPED)
        }
        (Json::Number(number), ty) if ty == Some(Type::Integer) || schema.int_or_string => {
            number.as_i64().map(Value::Int).ok_or_else(|| mistyped(json, schema))
        }
        (Json::String(text), ty) if ty == Some(Type::String) || schema.int_or_string => {
            budget.spend(text_steps(text.len()))?;
            match schema.keywords.as_ref().and_then(|keywords| keywords.format.as_ref()) {
                Some(format) if !schema.int_or_string => formatted(text, format),
                _ => Ok(Value::borrowed(text)),
            }
        }
        (Json::Array(items), Some(Type::Array)) => list(items, shape, unknowns, budget),
        (Json::Object(fields), Some(Type::Object)) => {
            Ok(Value::Object(Object { shape, fields, unknowns }))
        }
        _ => Err(mistyped(json, schema)),
    }
}

#[inline(never)]
fn list<'s>(
    items: &'s [Json],
    shape: Shape<'s>,
    unknowns: &'s Unknowns,
    budget: &Budget,
) -> Outcome<'s> {
    let item_shape = shape.element().ok_or(MISTYPED)?;
    let mut stopped = None;
    // An iterator that cannot stop early is collected in one allocation.
    let items = items.iter().enumerate().map(|(at, item)| {
        convert(item, item_shape, unknowns.item(at), budget).unwrap_or_else(|stop| {
            stopped.get_or_insert(stop);
            Value::Null
        })
    });
    let items = items.collect();
    match stopped {
        None => Ok(Value::List(items, order(shape))),
        // The server converts an item only when the rule reaches it, and may not.
        Some(Stop::Error(_)) => Err(MISTYPED),
        Some(unknown) => Err(unknown),
    }
}

/// Ratcheting lets such a value reach a rule.
#[cold]
fn mistyped(json: &Json, schema: &Schema) -> Stop {
    Stop::error(match (json, schema.ty) {
        (Json::Null, _) => return MISTYPED,
        (Json::Number(number), ty) if ty == Some(Type::Integer) || schema.int_or_string => {
            format!("{number} is not written as an integer")
        }
        _ if schema.int_or_string => "the value is neither an integer nor a string".to_owned(),
        (_, Some(ty)) => format!("invalid data, expected {ty}, got {}", brief(json)),
        (_, None) => return MISTYPED,
    })
}

/// The server unwraps an optional `oldSelf` to its JSON, so a list or an object in it has no
/// schema: no list type, no formats, and no hidden keys.
pub(super) fn untyped<'s>(json: &'s Json, budget: &Budget) -> Outcome<'s> {
    budget.spend(1)?;
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => {
            number.as_i64().map_or(Value::Double(number.as_f64().unwrap_or_default()), Value::Int)
        }
        Json::String(text) => Value::borrowed(text),
        Json::Array(items) => {
            items.iter().map(|item| untyped(item, budget)).collect::<Outcome>()?
        }
        Json::Object(fields) => {
            let entries = fields
                .iter()
                .map(|(key, field)| Ok((Value::borrowed(key), untyped(field, budget)?)));
            Value::Map(entries.collect::<Result<_, Stop>>()?)
        }
    })
}

fn order(list: Shape) -> Order {
    let keywords = list.schema.keywords();
    match keywords.list_type {
        Some(ListType::Set) => Order::Set,
        Some(ListType::Map) => Order::Keyed(&keywords.list_map_keys),
        _ => Order::Sequence,
    }
}

#[inline(never)]
fn formatted<'s>(text: &'s str, format: &str) -> Outcome<'s> {
    const UNUSUAL: Stop = Stop::Unknown("it reads a time or a duration in an unusual spelling");
    match format {
        "duration" => format::parse_duration(text).map(Value::Duration).ok_or(UNUSUAL),
        "date" => Timestamp::from_date(text).map(Value::Timestamp).ok_or(UNUSUAL),
        "date-time" => Timestamp::parse(text).map(Value::Timestamp).ok_or(UNUSUAL),
        // The schema check wants the standard alphabet, yet rules decode the URL-safe one.
        "byte" => match URL_SAFE.decode(text) {
            Ok(bytes) => Ok(Value::Bytes(bytes.into())),
            Err(_) if text.contains(['+', '/']) => Err(Stop::malformed(text, "URL-safe base64")),
            Err(_) => Err(Stop::Unknown("it reads base64 in an unusual spelling")),
        },
        _ => Ok(Value::borrowed(text)),
    }
}

impl<'s> Object<'s> {
    pub fn len(self) -> usize {
        self.fields.len()
    }

    /// The value for a map's key or an object's field. A null field counts as absent.
    pub fn get(self, key: &str, budget: &Budget) -> Result<Option<Value<'s>>, Stop> {
        if self.shape.is_map() {
            self.read(key, budget)
        } else {
            self.read(&shape::unescape(key), budget)
        }
    }

    fn shape_of(self, name: &str) -> Option<Shape<'s>> {
        if self.shape.is_map() { self.shape.element() } else { self.shape.property(name) }
    }

    fn read(self, name: &str, budget: &Budget) -> Result<Option<Value<'s>>, Stop> {
        let found = self.written(name, self.shape_of(name))?;
        found.map(|(json, shape, unknowns)| convert(json, shape, unknowns, budget)).transpose()
    }

    /// What [`convert`] needs of a field that has this `shape`, by its name in the object.
    #[inline(always)]
    pub fn written(
        &self,
        name: &str,
        shape: Option<Shape<'s>>,
    ) -> Result<Option<(&'s Json, Shape<'s>, &'s Unknowns)>, Stop> {
        let json = field(self.fields, name).filter(|json| !json.is_null() || self.shape.is_map());
        let unknowns = self.unknowns.field(name);
        match (json, shape) {
            (Some(json), Some(shape)) => Ok(Some((json, shape, unknowns))),
            (None, _) if unknowns.is_value() => Err(Stop::UNFILLED),
            _ => Ok(None),
        }
    }

    pub fn entries(self, budget: &Budget) -> Result<Rc<[(Value<'s>, Value<'s>)]>, Stop> {
        if !self.shape.is_map() {
            return Err(Stop::Unknown("it treats an object as a map"));
        }
        let entry = |key: &'s String| {
            let name =
                if self.unknowns.has_key(key) { Value::Unknown } else { Value::borrowed(key) };
            Ok((name, self.read(key, budget)?.unwrap_or(Value::Null)))
        };
        self.fields.keys().map(entry).collect()
    }

    /// Compares it with a map that has no schema, such as an optional `oldSelf`.
    pub fn equals_untyped(self, map: &Value<'s>, budget: &Budget) -> Result<bool, Stop> {
        if Some(self.len()) != map.size() {
            return Ok(false);
        }
        every(self.fields.keys(), |name| {
            self.shape_of(name).ok_or_else(|| Stop::error("no such overload"))?;
            let mine = self.read(name, budget)?.unwrap_or(Value::Null);
            map.find(&Value::borrowed(name), budget)?
                .map_or(Ok(false), |theirs| mine.equals(&theirs, budget))
        })
    }

    /// Compares two objects of one shape. What rules cannot see is compared as JSON.
    pub fn equals(self, other: Self, budget: &Budget) -> Result<bool, Stop> {
        if self.len() != other.len() {
            return Ok(false);
        }
        every(self.fields, |(name, json)| {
            if self.shape_of(name).and_then(Shape::ty).is_none() {
                if [self, other].iter().any(|object| !object.unknowns.field(name).is_empty()) {
                    return Err(Stop::UNFILLED);
                }
                budget.spend(text_steps(json.to_string().len()))?;
                return Ok(other.fields.get(name).is_none_or(|theirs| theirs == json));
            }
            match (self.read(name, budget)?, other.read(name, budget)?) {
                (Some(mine), Some(theirs)) => mine.equals(&theirs, budget),
                (mine, theirs) => Ok(mine.is_none() && theirs.is_none()),
            }
        })
    }
}
