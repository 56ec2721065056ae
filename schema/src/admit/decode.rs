//! Reading an object into a version: pruning, nulls, and the metadata of every resource in it.

use crdlint_manifest::Path;
use serde_json::Value;

use super::defaults;
use crate::checks::Checks;
use crate::json::is_scalar;
use crate::lazy_path::LazyPath;
use crate::{Schema, Version, metadata};

/// What decoding found wrong.
#[derive(Default)]
pub(super) struct Decoding {
    /// The keys that were dropped.
    pub unknown: Vec<Path>,
    /// The metadata of the wrong type.
    pub checks: Checks,
}

pub(super) fn decode(version: &Version, object: &mut Value) -> Decoding {
    decode_pruned(version, version.prune(object), object)
}

/// The rest of that, for an object that has lost its `unknown` keys.
pub(super) fn decode_pruned(version: &Version, unknown: Vec<Path>, object: &mut Value) -> Decoding {
    let mut decoding = Decoding { unknown, ..Decoding::default() };
    decoding.metadata(object, &LazyPath::Root);
    if let Some(schema) = &version.schema {
        if version.prunes {
            defaults::drop_nulls(schema, object);
        }
        decoding.embedded(schema, object, &LazyPath::Root);
    }
    decoding.checks.violations.iter_mut().for_each(|violation| violation.is_unread = true);
    decoding
}

/// A value with the metadata of its embedded resources as the server writes it back.
pub(crate) fn with_decoded_metadata(schema: &Schema, value: &Value) -> Value {
    let mut value = value.clone();
    Decoding::default().embedded(schema, &mut value, &LazyPath::Root);
    value
}

impl Decoding {
    fn embedded(&mut self, schema: &Schema, value: &mut Value, at: &LazyPath) {
        if schema.embedded_resource {
            self.metadata(value, at);
            for key in ["apiVersion", "kind"] {
                if let Some(name) = value.get(key).filter(|name| !name.is_string()) {
                    self.checks.refuse_type(&at.key(key), "a string", name);
                }
            }
        }
        match (value, &schema.items) {
            (Value::Object(fields), _) => {
                for (key, field) in fields.iter_mut().filter(|(_, field)| !is_scalar(field)) {
                    if let Some(child) = schema.child(key) {
                        self.embedded(child, field, &at.key(key));
                    }
                }
            }
            (Value::Array(items), Some(schema)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.embedded(schema, item, &at.index(index));
                }
            }
            _ => {}
        }
    }

    fn metadata(&mut self, resource: &mut Value, at: &LazyPath) {
        let Some(value) = resource.get_mut("metadata") else { return };
        let decoded = metadata::decode(value, &at.key("metadata"));
        self.unknown.extend(decoded.dropped);
        self.checks.extend(decoded.checks);
    }
}
