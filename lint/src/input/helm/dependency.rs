//! An entry among the `dependencies` of a chart.

use crdlint_manifest::Node;
use serde_json::Value;

/// Where its values are among those of its parent.
pub(super) fn key(entry: Node<'_>) -> Option<&str> {
    entry.str_at(&["alias"]).or_else(|| entry.str_at(&["name"]))
}

/// The first `condition` that is a boolean decides, and failing that its tags.
pub(super) fn is_on(entry: Node<'_>, [parent, own]: [Option<&Value>; 2], tags: &Value) -> bool {
    let switch = |values: Option<&Value>, path: &str| {
        path.split('.').fold(values?, |value, field| &value[field]).as_bool()
    };
    let mut paths = entry.str_at(&["condition"]).unwrap_or_default().split(',').map(str::trim);
    let condition = paths.find_map(|path| {
        switch(parent, path)
            .or_else(|| switch(own, path.strip_prefix(key(entry)?)?.strip_prefix('.')?))
    });
    let tagged = entry.items_at(&["tags"]).filter_map(|tag| tags[tag.as_str()?].as_bool());
    condition.or_else(|| tagged.max()).unwrap_or(true)
}
