//! The server decodes `metadata` into its ObjectMeta type and writes it back, whatever the schema
//! says.

use crdlint_manifest::Path;
use serde_json::{Map, Value};

use crate::checks::Checks;
use crate::format::normalise_timestamp;
use crate::lazy_path::LazyPath;

enum Shape {
    Text,
    /// A string that is written back even when it is empty or was absent.
    FixedText,
    /// An integer for which zero is the same as absent.
    Count,
    Integer,
    Flag,
    Time,
    Anything,
    TextMap,
    List(&'static Shape),
    Record(&'static [(&'static str, Shape)]),
}

const OBJECT_META: Shape = Shape::Record(&[
    ("name", Shape::Text),
    ("generateName", Shape::Text),
    ("namespace", Shape::Text),
    ("selfLink", Shape::Text),
    ("uid", Shape::Text),
    ("resourceVersion", Shape::Text),
    ("generation", Shape::Count),
    ("creationTimestamp", Shape::Time),
    ("deletionTimestamp", Shape::Time),
    ("deletionGracePeriodSeconds", Shape::Integer),
    ("labels", Shape::TextMap),
    ("annotations", Shape::TextMap),
    ("ownerReferences", Shape::List(&OWNER_REFERENCE)),
    ("finalizers", Shape::List(&Shape::Text)),
    ("managedFields", Shape::List(&MANAGED_FIELDS)),
]);

const OWNER_REFERENCE: Shape = Shape::Record(&[
    ("apiVersion", Shape::FixedText),
    ("kind", Shape::FixedText),
    ("name", Shape::FixedText),
    ("uid", Shape::FixedText),
    ("controller", Shape::Flag),
    ("blockOwnerDeletion", Shape::Flag),
]);

const MANAGED_FIELDS: Shape = Shape::Record(&[
    ("manager", Shape::Text),
    ("operation", Shape::Text),
    ("apiVersion", Shape::Text),
    ("time", Shape::Time),
    ("fieldsType", Shape::Text),
    ("fieldsV1", Shape::Anything),
    ("subresource", Shape::Text),
]);

#[derive(Default)]
pub(crate) struct Decoded {
    /// The unknown keys.
    pub dropped: Vec<Path>,
    /// The values of the wrong type.
    pub checks: Checks,
}

/// Drops unknown keys and empty values. A value of the wrong type is left as it was.
pub(crate) fn decode(metadata: &mut Value, at: &LazyPath) -> Decoded {
    let mut decoded = Decoded::default();
    decoded.value(&OBJECT_META, metadata, at);
    decoded
}

impl Decoded {
    fn value(&mut self, shape: &Shape, value: &mut Value, at: &LazyPath) {
        match (shape, &mut *value) {
            (Shape::Text | Shape::FixedText, Value::Null) => *value = "".into(),
            (Shape::Record(_), Value::Null) => {
                *value = Map::new().into();
                self.value(shape, value, at);
            }
            (Shape::Record(known), Value::Object(fields)) => self.record(known, fields, at),
            (_, Value::Null)
            | (Shape::Anything, _)
            | (Shape::Text | Shape::FixedText, Value::String(_))
            | (Shape::Flag, Value::Bool(_)) => {}
            (Shape::Count | Shape::Integer, Value::Number(number)) if number.is_i64() => {}
            (Shape::Time, Value::String(text)) if let Some(time) = normalise_timestamp(text) => {
                *text = time
            }
            (Shape::TextMap, Value::Object(entries)) => entries
                .iter_mut()
                .for_each(|(key, text)| self.value(&Shape::Text, text, &at.key(key))),
            (Shape::List(shape), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(shape, item, &at.index(index));
                }
            }
            _ => _ = self.checks.refuse_type(at, shape.expected(), value),
        }
    }

    fn record(&mut self, known: &[(&str, Shape)], fields: &mut Map<String, Value>, at: &LazyPath) {
        fields.retain(|key, value| {
            let Some((_, shape)) = known.iter().find(|(name, _)| name == key) else {
                self.dropped.push(at.key(key).path());
                return false;
            };
            self.value(shape, value, &at.key(key));
            !shape.omits(value)
        });
        for (key, _) in known.iter().filter(|(_, shape)| matches!(shape, Shape::FixedText)) {
            fields.entry(*key).or_insert_with(|| "".into());
        }
    }
}

impl Shape {
    fn omits(&self, value: &Value) -> bool {
        match (self, value) {
            (_, Value::Null) => true,
            (Self::Text, Value::String(text)) => text.is_empty(),
            (Self::Count, _) => value == 0,
            (Self::TextMap, Value::Object(entries)) => entries.is_empty(),
            (Self::List(_), Value::Array(items)) => items.is_empty(),
            _ => false,
        }
    }

    fn expected(&self) -> &'static str {
        match self {
            Self::Text | Self::FixedText => "a string",
            Self::Count | Self::Integer => "an integer",
            Self::Flag => "a boolean",
            Self::Time => "a time such as \"2024-01-31T12:00:00Z\"",
            Self::List(_) => "a list",
            Self::Anything | Self::TextMap | Self::Record(_) => "an object",
        }
    }
}
