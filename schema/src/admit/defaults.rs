//! Nulls and defaults.

use serde_json::Value;

use crate::{Pruning, Schema};

/// Drops each null that is neither allowed nor about to be defaulted. Items of lists stay.
pub(crate) fn drop_nulls(schema: &Schema, value: &mut Value) {
    match (value, &schema.items) {
        (Value::Object(fields), _) => fields.retain(|key, value| {
            let Some(child) = schema.child(key) else { return true };
            drop_nulls(child, value);
            !value.is_null() || child.nullable || child.keywords().default.is_some()
        }),
        (Value::Array(items), Some(schema)) => {
            items.iter_mut().for_each(|item| drop_nulls(schema, item))
        }
        _ => {}
    }
}

/// Fills in missing keys and disallowed nulls, from the top down, so that defaults cascade.
pub(crate) fn apply(place: Pruning, value: &mut Value) {
    let Some(schema) = place.schema() else { return };
    if value.is_null() && !schema.nullable {
        *value = default(place).unwrap_or_default();
    }
    match value {
        Value::Object(fields) => {
            for (key, _) in
                schema.properties.iter().filter(|(_, child)| child.keywords().default.is_some())
            {
                if !fields.contains_key(key) {
                    fields.extend(
                        place.key(key).and_then(default).map(|value| (key.to_owned(), value)),
                    );
                }
            }
            for (key, value) in fields {
                place.key(key).into_iter().for_each(|below| apply(below, value));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| apply(place.item(), item)),
        _ => {}
    }
}

/// The server prunes a default too, since it does not check those below a map when it accepts the CRD.
fn default(place: Pruning) -> Option<Value> {
    let mut value = place.schema()?.keywords().default.clone()?;
    place.prune(&mut value);
    Some(value)
}
