//! Reads a `kustomization.yaml` and the patches that it names.

use std::path::{Path, PathBuf};

use crdlint_manifest::{Node, Tree};

use super::{Change, Kustomization, Patch, Target};
use crate::input::files::normalize;
use crate::input::{Input, Unreadable};
use crate::source::{Document, Place};

pub(crate) fn is_kustomization(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        ["kustomization.yaml", "kustomization.yml", "Kustomization"]
            .iter()
            .any(|known| name == *known)
    })
}

pub(crate) fn read(input: &Input<'_>) -> Result<Option<Kustomization>, Unreadable> {
    let source = input.source()?;
    let tree = Tree::parse(source.text.clone())?;
    let Some(root) = tree.documents().next() else { return Ok(None) };
    let document = Document::new(&source, root);
    let entries = |keys: &'static [&str]| keys.iter().flat_map(move |key| root.items_at(&[key]));
    let paths = |keys| {
        entries(keys).filter_map(Node::as_str).map(|name| beside(input, name)).collect::<Vec<_>>()
    };

    let mut kustomization = Kustomization {
        folder: input.folder().to_owned(),
        resources: paths(&["resources", "bases"]),
        components: paths(&["components"]),
        patches: Vec::new(),
        patch_files: paths(&["configurations", "transformers", "generators"]),
    };
    for entry in entries(&["patchesStrategicMerge", "patches", "patchesJson6902"]) {
        read_patch(entry, document.place_of(entry), input, &mut kustomization);
    }
    for target in entries(&["replacements"])
        .flat_map(|entry| entry.items_at(&["targets"]))
        .filter_map(|target| target.get("select"))
    {
        kustomization.patches.push(Patch {
            place: document.place_of(target),
            target: selected(target),
            change: Change::Replacement,
        });
    }
    Ok(Some(kustomization))
}

fn beside(input: &Input<'_>, name: &str) -> PathBuf {
    normalize(&input.folder().join(name))
}

/// An entry is a file's name, a patch's text, or a map with `path` or `patch` and perhaps a
/// `target`.
fn read_patch(entry: Node<'_>, place: Place, input: &Input<'_>, kustomization: &mut Kustomization) {
    let file = entry.str_at(&["path"]).or(entry.as_str().filter(|text| !text.contains('\n')));
    let parsed = match file.map(|name| beside(input, name)) {
        Some(path) => {
            let source = input.open(&path);
            kustomization.patch_files.push(path);
            source.and_then(|source| Ok(Tree::parse(source.text.clone())?))
        }
        None => Tree::parse(entry.str_at(&["patch"]).or(entry.as_str()).unwrap_or_default())
            .map_err(Unreadable::from),
    };
    let target = entry.get("target");
    let tree = match parsed {
        Ok(tree) => tree,
        Err(Unreadable(why)) => {
            let target = target.map(selected).unwrap_or_default();
            return kustomization.patches.push(Patch {
                place,
                target,
                change: Change::Unknown(why),
            });
        }
    };
    // An overlay that deletes a resource says nothing about the resource where it is installed.
    for body in tree.documents().filter(|body| body.str_at(&["$patch"]) != Some("delete")) {
        let change = if body.is_list() {
            Change::Json6902(body.to_json())
        } else {
            Change::Merge(body.to_json())
        };
        let own_name = || Target {
            name: body.str_at(&["metadata", "name"]).map(regex::escape),
            ..selected(body)
        };
        kustomization.patches.push(Patch {
            place: place.clone(),
            target: target.map_or_else(own_name, selected),
            change,
        });
    }
}

fn selected(target: Node<'_>) -> Target {
    let text = |key| target.str_at(&[key]).filter(|text| !text.is_empty()).map(str::to_owned);
    Target { kind: text("kind"), name: text("name") }
}
