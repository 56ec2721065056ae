//! Strategic merge patches and JSON 6902 patches.

use crdlint_manifest::{Growth, Node, Path, Segment};
use json_patch::jsonptr::Pointer;
use json_patch::{AddOperation, PatchOperation};
use serde_json::{Value, json};

use super::FOLLOW;
use super::item::Item;
use super::merge::{Merge, is_deletion};
use super::select::Selector;
use crate::input::resource::pod_template;
use crate::model::{Document, Overwrite, Place};

/// One document of a patch's file or text.
pub(super) struct Patch<'a> {
    pub body: &'a Document,
    /// The entry that names it, which may have a `target` and `options`.
    pub entry: &'a Document,
    /// An `openapi` schema may tell kustomize to merge the lists of a custom resource.
    pub has_schema: bool,
}

impl Patch<'_> {
    pub fn apply(&self, items: &mut Vec<Item>, growth: &mut Growth) {
        let (body, step) = (self.body.root(), self.entry.place_of(self.entry.root()));
        let selector = self.entry.root().get("target").map(Selector::new).unwrap_or_else(|| {
            let exact = Selector::like(body, false);
            if items.iter().any(|item| exact.matches(item)) {
                exact
            } else {
                Selector::like(body, true)
            }
        });
        if is_deletion(body) {
            return items.retain(|item| !selector.matches(item));
        }
        for item in items.iter_mut().filter(|item| selector.matches(item)) {
            if body.is_list() {
                self.operate_on(item, &step, growth);
            } else {
                self.merge_into(item, &step);
            }
            item.resource.patches.push(step.clone());
        }
    }

    fn merge_into(&self, item: &mut Item, step: &Place) {
        let body = self.body.root();
        let keys =
            body.entries().map(|(key, _)| key).filter(|key| !["apiVersion", "kind"].contains(key));
        let keys: Vec<_> = keys.collect();
        let merges_lists = !item.is_crd_or_custom() || self.has_schema && !item.is_crd();
        let template = pod_template(item.text("kind")).filter(|_| !item.is_crd_or_custom());
        let is_account = item.text("kind") == "ServiceAccount" && !item.is_crd_or_custom();
        let mut merge = Merge {
            merges_lists: merges_lists && !is_account,
            has_pod: template.is_some(),
            ..Merge::default()
        };
        let (mut edited, before) = (item.entries(&keys), item.get("metadata").unwrap_or_default());
        merge.value(&mut edited, body, &Path::root(), &Path::root());
        let may_rename =
            self.entry.root().at(&["options", "allowNameChange"]).and_then(Node::as_bool);
        let kept =
            ["namespace", "name"].into_iter().take(if may_rename == Some(true) { 1 } else { 2 });
        let kept: Value = kept.map(|key| (key, before[key].clone())).collect();
        json_patch::merge(&mut edited, &json!({"metadata": kept}));
        item.set_entries(&keys, edited);
        let is_identity = |at: &Path| {
            [Path::from(["apiVersion"]), ["kind"].into(), ["metadata", "name"].into()].contains(at)
        };
        if !merge.moved.is_empty() {
            let document = &item.resource.document;
            let earlier = document.built_as(document.root(), &item.overwrites);
            let moved = merge.moved.into_iter();
            item.overwrites.extend(moved.map(|(at, from)| Overwrite {
                at,
                from,
                patch: earlier.clone(),
            }));
        }
        for (at, from) in merge.written.into_iter().filter(|(at, _)| !is_identity(at)) {
            item.overwrites.push(Overwrite { at, from, patch: self.body.clone() });
        }
        for at in merge.unsure {
            item.doubt(at, step, format!("only kustomize can tell how this patch merges{FOLLOW}"));
        }
    }

    fn operate_on(&self, item: &mut Item, step: &Place, growth: &mut Growth) {
        let operations = || self.body.root().items();
        let paths = operations()
            .flat_map(|operation| ["path", "from"].map(|key| operation.str_at(&[key])))
            .flatten();
        let paths: Vec<_> = paths.map(path_of).collect();
        let mut keys: Vec<_> = paths
            .iter()
            .filter_map(|path| match path.segments().first()? {
                Segment::Key(key) => Some(key.as_str()),
                _ => None,
            })
            .collect();
        keys.sort_unstable();
        keys.dedup();
        let mut edited = item.entries(&keys);
        // kustomize keeps notes of its own there, so the map always exists.
        if let Some(Value::Object(metadata)) = edited.get_mut("metadata") {
            metadata.entry("annotations").or_insert_with(|| json!({}));
        }
        let written = operations().map(|operation| {
            let at = operate(&mut edited, operation, growth)?;
            Ok::<_, String>(Overwrite {
                at,
                patch: self.body.part(operation),
                from: ["value"].into(),
            })
        });
        match written.collect::<Result<Vec<_>, _>>() {
            Ok(written) => {
                item.set_entries(&keys, edited);
                item.overwrites.extend(
                    written
                        .into_iter()
                        .filter(|operation| operation.patch.root().str_at(&["op"]) != Some("test")),
                );
            }
            Err(why) => {
                for at in paths.clone() {
                    item.doubt(at, step, format!("this patch could not be applied: {why}{FOLLOW}"));
                }
            }
        }
    }
}

/// Returns the place that it wrote.
fn operate(value: &mut Value, operation: Node<'_>, growth: &mut Growth) -> Result<Path, String> {
    let operation: PatchOperation =
        serde_json::from_value(operation.to_json()).map_err(|error| error.to_string())?;
    // Each copy may double the document, and each move may deepen it.
    let placed = match &operation {
        PatchOperation::Add(add) => Some(&add.value),
        PatchOperation::Replace(replace) => Some(&replace.value),
        PatchOperation::Copy(copy) => value.pointer(copy.from.as_str()),
        PatchOperation::Move(moved) => value.pointer(moved.from.as_str()),
        PatchOperation::Remove(_) | PatchOperation::Test(_) => None,
    };
    let pointer = operation.path().to_owned();
    if pointer.is_root() {
        return Err("it is for the whole resource".into());
    }
    placed
        .map_or(Ok(()), |value| growth.add(value, pointer.count()))
        .map_err(|limit| format!("the result is {limit}"))?;
    let mut path = path_of(pointer.as_str());
    if let Some(list) =
        pointer.as_str().strip_suffix("/-").and_then(|list| value.pointer(list)?.as_array())
    {
        path.push(list.len());
    }
    let operation = match operation {
        // kustomize lets `replace` add a missing key.
        PatchOperation::Replace(replace) if value.pointer(pointer.as_str()).is_none() => {
            PatchOperation::Add(AddOperation { path: replace.path, value: replace.value })
        }
        other => other,
    };
    json_patch::patch(value, &[operation])
        .map_err(|error| format!("{} at {pointer}", error.kind))?;
    Ok(path)
}

/// Without a last `-`, which stands for the end of a list.
fn path_of(pointer: &str) -> Path {
    let tokens = Pointer::parse(pointer)
        .into_iter()
        .flat_map(Pointer::tokens)
        .map(|token| token.decoded().into_owned());
    let tokens = tokens.take_while(|token| token != "-");
    tokens.map(|token| token.parse().map_or(Segment::Key(token), Segment::Index)).collect()
}
