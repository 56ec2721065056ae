//! Nulls and defaults.

use crdlint_manifest::{Growth, Path};
use serde_json::Value;

use crate::json::{field, is_scalar};
use crate::lazy_path::LazyPath;
use crate::{Cause, Crd, Pruning, Schema};

/// What defaults may add to one object, in bytes: etcd stores nothing larger. Those of nested lists
/// multiply.
const MOST_ADDED: usize = 3 << 19;

/// Drops each null that is neither allowed nor about to be defaulted. Items of lists stay.
pub(crate) fn drop_nulls(schema: &Schema, value: &mut Value) {
    match (value, &schema.items) {
        (Value::Object(fields), _) => fields.retain(|key, value| {
            let Some(child) = (!is_scalar(value)).then(|| schema.child(key)).flatten() else {
                return true;
            };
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
pub(crate) fn apply(place: Pruning, value: &mut Value) -> Result<(), Cause> {
    fill(place, value, &mut Growth::default())
}

fn fill(place: Pruning, value: &mut Value, growth: &mut Growth) -> Result<(), Cause> {
    let Some(schema) = place.schema() else { return Ok(()) };
    if value.is_null() && !schema.nullable {
        *value = default(place, growth)?.unwrap_or_default();
    }
    match value {
        Value::Object(fields) => {
            for key in schema.properties.defaulted() {
                if field(fields, key).is_none()
                    && let Some(below) = place.key(key)
                {
                    growth.add(&key.into(), 0).map_err(|_| Cause::LargeDefaults)?;
                    fields.extend(default(below, growth)?.map(|value| (key.to_owned(), value)));
                }
            }
            fields.iter_mut().filter(|(_, value)| !is_scalar(value)).try_for_each(|(key, value)| {
                place.key(key).map_or(Ok(()), |below| fill(below, value, growth))
            })
        }
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| fill(place.item(), item, growth))
        }
        _ => Ok(()),
    }
}

/// The server prunes a default too, since it does not check those below a map when it accepts the
/// CRD.
fn default(place: Pruning, growth: &mut Growth) -> Result<Option<Value>, Cause> {
    let Some(default) = place.schema().and_then(|schema| schema.keywords().default.as_ref()) else {
        return Ok(None);
    };
    if growth.add(default, 0).is_err() || growth.least_size() > MOST_ADDED {
        return Err(Cause::LargeDefaults);
    }
    let mut value = default.clone();
    place.prune(&mut value);
    Ok(Some(value))
}

impl Crd {
    /// A default that makes a root which is no object: its own, or one in its `items`. Such a CRD
    /// installs, and the server then fails each request for any of its versions.
    pub(crate) fn fatal_default(&self) -> Option<Path> {
        self.versions.iter().filter(|version| version.prunes).find_map(|version| {
            let root = version.schema.as_deref()?;
            if root.keywords().default.as_ref().is_some_and(|default| !default.is_object()) {
                return Some(version.schema_path.child("default"));
            }
            let (items, mut found) = (root.items.as_deref()?, None);
            items.walk(&LazyPath::From(&version.schema_path).key("items"), (), |node, ()| {
                if found.is_none() && node.schema.keywords().default.is_some() {
                    found = Some(node.at.key("default").path());
                }
                Some(())
            });
            found
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::ApiServer;
    use crate::testing::crd;

    #[test]
    fn defaults_that_multiply_stop_at_the_limit() {
        let leaf = json!({"type": "string", "default": "x".repeat(1000)});
        let spec = (0..12).fold(leaf, |inner, _| {
            let item = json!({"type": "object", "required": ["a"], "properties": {"a": inner}});
            json!({"type": "array", "default": vec![json!({}); 8], "items": item})
        });
        let admission = ApiServer::default().admit(
            &crd(json!({"type": "object", "properties": {"spec": spec}})),
            &json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}}),
        );
        assert_eq!(admission.violations, []);
        assert!(admission.unchecked[0].cause.to_string().contains("the limit of 1.5 MB"));
    }
}
