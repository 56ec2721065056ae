//! `replacements`: copies a field of one resource into fields of others.

use crdlint_manifest::{Growth, Node, Path, Segment, Tree};
use serde_json::{Value, json};

use super::FOLLOW;
use super::item::Item;
use super::select::Selector;
use crate::model::{Document, Overwrite};

const DEFAULT_FIELD: &str = "metadata.name";

pub(super) fn apply(replacement: &Document, items: &mut [Item], growth: &mut Growth) {
    let value = source(replacement.root(), items);
    for target in replacement.root().items_at(&["targets"]) {
        let Some(select) = target.get("select").map(Selector::new) else { continue };
        let rejects: Vec<_> = target.items_at(&["reject"]).map(Selector::new).collect();
        let is_target = |item: &&mut Item| {
            select.matches(item) && !rejects.iter().any(|reject| reject.matches(item))
        };
        let listed: Vec<_> = target.items_at(&["fieldPaths"]).collect();
        for item in items.iter_mut().filter(is_target) {
            for &field in if listed.is_empty() { std::slice::from_ref(&target) } else { &listed } {
                let (steps, field) =
                    (split(field.as_str().unwrap_or(DEFAULT_FIELD)), replacement.part(field));
                let value = value.as_ref().filter(|value| growth.add(value, steps.len()).is_ok());
                if value.and_then(|value| write(item, &steps, value, target, &field)).is_none() {
                    let at = steps.iter().map_while(|step| plain(step)).collect();
                    let reason =
                        format!("the value that this replacement writes is not known{FOLLOW}");
                    item.doubt(at, &field.place_of(field.root()), reason);
                }
            }
        }
    }
}

fn source(replacement: Node<'_>, items: &[Item]) -> Option<Value> {
    let Some(source) = replacement.get("source") else {
        return replacement.get("sourceValue").map(Node::to_json);
    };
    let selector = Selector::new(source);
    let item = items.iter().find(|item| selector.matches(item))?;
    let steps = split(source.str_at(&["fieldPath"]).unwrap_or(DEFAULT_FIELD));
    let mut entries = item.entries(&[steps.first()?]);
    let path = find(&entries, &steps, false)?.pop()?;
    if item.resource.doubts.iter().any(|doubt| doubt.at.covers(&path) || path.covers(&doubt.at)) {
        return None;
    }
    let value = slot(&mut entries, &path)?.take();
    match delimiter(source) {
        Some((delimiter, index)) => {
            Some(text(&value)?.split(delimiter).nth(usize::try_from(index).ok()?)?.into())
        }
        None => Some(value),
    }
}

fn write(
    item: &mut Item,
    steps: &[String],
    value: &Value,
    target: Node<'_>,
    field: &Document,
) -> Option<()> {
    let keys = [steps.first()?.as_str()];
    let mut edited = item.entries(&keys);
    let creates = target.at(&["options", "create"]).and_then(Node::as_bool) == Some(true);
    let paths = find(&edited, steps, creates).filter(|paths| !paths.is_empty())?;
    for path in &paths {
        let slot = slot(&mut edited, path)?;
        *slot = replaced(slot, value, delimiter(target))?;
    }
    item.set_entries(&keys, edited);
    item.overwrites.extend(paths.into_iter().map(|at| Overwrite {
        at,
        patch: field.clone(),
        from: Path::root(),
    }));
    Some(())
}

/// A scalar gives its text, and the target keeps its type.
fn replaced(old: &Value, new: &Value, delimiter: Option<(&str, i64)>) -> Option<Value> {
    let Some(mut spelling) = text(new).filter(|_| !old.is_object() && !old.is_array()) else {
        return Some(new.clone()).filter(|_| text(old).is_none());
    };
    if let Some((delimiter, index)) = delimiter {
        let old = text(old).unwrap_or_default();
        let mut parts: Vec<_> = old.split(delimiter).collect();
        match usize::try_from(index).map(|index| parts.get_mut(index)) {
            Ok(Some(part)) => *part = &spelling,
            Ok(None) => parts.push(&spelling),
            Err(_) => parts.insert(0, &spelling),
        }
        spelling = parts.join(delimiter);
    }
    let parsed =
        Tree::parse(&*spelling).ok().and_then(|tree| Some(tree.documents().next()?.to_json()));
    let typed = parsed.filter(|parsed| {
        parsed.is_number() || parsed.is_boolean() && *parsed.to_string() == spelling
    });
    match (old, typed) {
        (Value::String(_), _) | (Value::Null, None) => Some(spelling.into()),
        // A new field has no type, and the steps that follow decide whether "5" stays a string.
        (Value::Null, typed) => typed.filter(|_| !new.is_string()),
        (old, typed) => typed.filter(|typed| typed.is_boolean() == old.is_boolean()),
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

fn delimiter(owner: Node<'_>) -> Option<(&str, i64)> {
    let delimiter =
        owner.str_at(&["options", "delimiter"]).filter(|delimiter| !delimiter.is_empty())?;
    Some((delimiter, owner.at(&["options", "index"]).and_then(Node::as_i64).unwrap_or(0)))
}

/// `a.[b.c].[name=d].0` as its steps. Only a match by key keeps its brackets.
fn split(field_path: &str) -> Vec<String> {
    let mut steps = Vec::<String>::new();
    for piece in field_path.trim_start_matches('.').split('.') {
        match steps.last_mut() {
            Some(last) if last.ends_with('\\') => {
                *last = format!("{}.{piece}", last.trim_end_matches('\\'))
            }
            Some(last) if last.starts_with('[') && !last.ends_with(']') => {
                last.extend([".", piece])
            }
            _ => steps.push(piece.to_owned()),
        }
    }
    let unwrap = |step: String| {
        if step.contains('=') { step } else { step.trim_matches(['[', ']']).to_owned() }
    };
    steps.into_iter().map(unwrap).collect()
}

/// `None` for a step that may stand for several items.
fn plain(step: &str) -> Option<Segment> {
    (step != "*" && !step.starts_with('['))
        .then(|| step.parse().map_or_else(|_| step.into(), Segment::Index))
}

/// The places that `steps` lead to. With `creates`, keys may be missing.
fn find(root: &Value, steps: &[String], creates: bool) -> Option<Vec<Path>> {
    let mut found = vec![(Path::root(), root)];
    for step in steps {
        let wanted = step.trim_matches(['[', ']']).split_once('=');
        let mut below = Vec::new();
        for (path, value) in found {
            match (value, plain(step)) {
                (Value::Array(items), Some(Segment::Index(index))) => {
                    below.push((path.child(index), items.get(index)?))
                }
                (Value::Array(items), None) => {
                    let is_wanted = |item: &Value| {
                        wanted.is_none_or(|(key, expected)| {
                            text(if key.is_empty() { item } else { &item[key] }).as_deref()
                                == Some(expected)
                        })
                    };
                    let items = items.iter().enumerate().filter(|(_, item)| is_wanted(item));
                    below.extend(items.map(|(index, item)| (path.child(index), item)));
                }
                (Value::Object(_) | Value::Null, Some(Segment::Key(key)))
                    if creates || value.get(&key).is_some() =>
                {
                    below.push((path.child(&*key), &value[&key]));
                }
                _ => return None,
            }
        }
        found = below;
    }
    Some(found.into_iter().map(|(path, _)| path).collect())
}

/// Creates the maps on the way.
fn slot<'a>(root: &'a mut Value, path: &Path) -> Option<&'a mut Value> {
    path.segments().iter().try_fold(root, |value, segment| match segment {
        Segment::Key(key) => {
            if value.is_null() {
                *value = json!({});
            }
            Some(value.as_object_mut()?.entry(key).or_insert(Value::Null))
        }
        Segment::Index(index) => value.get_mut(index),
        _ => None,
    })
}
