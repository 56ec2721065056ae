//! The edits that rules offer to `--fix`.

use crdlint_manifest::Path;
use crdlint_schema::{Type, Version};
use serde_json::{Map, Value, json};

use super::{MARKER, patch, reminder};
use crate::crd::facts::CrdCopy;
use crate::model::{Edit, Fix};

/// Makes the object at `path` keep any key, declaring it first if only its parent is declared.
pub(crate) fn preserve(copy: &CrdCopy, version: &Version, path: &Path) -> Option<Fix> {
    let subject = if path.is_root() { "the root".to_owned() } else { path.to_string() };
    let description = format!("add `{MARKER}: true` to {subject}");
    let fix = match version.locate(path) {
        Some((schema, at)) if schema.ty == Some(Type::Object) && schema.map_values().is_none() => {
            change(copy, &at, description, &[MARKER, "additionalProperties"], mark)
        }
        Some(_) => None,
        None => {
            let (name, (parent, at)) = (path.last_key()?, version.locate(&path.parent())?);
            let at = (!parent.properties.is_empty()).then(|| at.child("properties"))?;
            change(copy, &at, description, &[name], |properties| {
                properties.insert(name.into(), json!({MARKER: true}));
            })
        }
    };
    fix.map(|fix| Fix { reminder: reminder(&copy.document, path), ..fix })
}

fn mark(schema: &mut Map<String, Value>) {
    // Beside the marker, `additionalProperties: true` would still empty every object below.
    schema.retain(|key, value| key != MARKER && (key != "additionalProperties" || *value != true));
    let after_type = schema.keys().position(|key| key == "type").map_or(schema.len(), |at| at + 1);
    schema.shift_insert(after_type, MARKER.into(), true.into());
}

/// Gives the key at `path` another name, unless its map has that one already.
pub(crate) fn rename(copy: &CrdCopy, path: &Path, name: &str) -> Option<Fix> {
    let old = path.last_key()?;
    let fix =
        change(copy, &path.parent(), format!("rename `{old}` to `{name}`"), &[old, name], |map| {
            if !map.contains_key(name)
                && let Some(value) = map.shift_remove(old)
            {
                map.insert(name.into(), value);
            }
        })?;
    Some(Fix { goes_first: true, ..fix })
}

/// Moves the keyword at `path` out of `properties`, into the schema that has them.
pub(crate) fn lift(copy: &CrdCopy, path: &Path) -> Option<Fix> {
    let keyword = path.last_key()?;
    let description = format!("move `{keyword}` out of `properties`");
    let fix = change(copy, &path.parent().parent(), description, &[keyword], |schema| {
        if !schema.contains_key(keyword)
            && let Some(Value::Object(properties)) = schema.get_mut("properties")
            && let Some(value) = properties.shift_remove(keyword)
        {
            schema.insert(keyword.into(), value);
        }
    })?;
    Some(Fix { goes_first: true, ..fix })
}

/// The fix that does `edit` to the map at `path` in the document. It touches only `keys`.
fn change(
    copy: &CrdCopy,
    path: &Path,
    description: String,
    keys: &[&str],
    edit: impl FnOnce(&mut Map<String, Value>),
) -> Option<Fix> {
    let (source, found) = (&copy.document.source, copy.document.written().locate(path));
    let is_built =
        copy.doubts_that_matter().next().is_some() || copy.document.overwriter(path).is_some();
    if is_built || !source.is_file() || !found.exact {
        return None;
    }
    let mut wanted = found.value.to_json();
    edit(wanted.as_object_mut()?);
    let edits: Vec<_> = patch(&source.text, found.value, &wanted)
        .into_iter()
        .map(|splice| Edit { place: source.place(splice.span), replacement: splice.text })
        .collect();
    let keys = keys.iter().map(|&key| key.to_owned()).collect();
    (!edits.is_empty()).then_some(Fix {
        description,
        edits,
        keys,
        reminder: None,
        goes_first: false,
    })
}
