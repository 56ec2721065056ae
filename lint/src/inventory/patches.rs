//! Applies kustomize patches, so that rules see a CRD as the cluster would get it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crdlint_manifest::Growth;
use crdlint_schema::Crd;
use json_patch::{AddOperation, PatchOperation};
use rayon::prelude::*;
use serde_json::Value;

use crate::facts::{Change, CrdCopy, Facts, Kustomization, Patch, PullSecret};
use crate::source::Document;

/// Every patch that reaches a CRD is applied, whichever overlay it is in. A patched object is only marked.
pub(super) fn apply(facts: &mut Facts) {
    let graph = Graph::new(&facts.kustomizations);
    facts.crds.par_iter_mut().for_each(|copy| {
        let patches = graph.patches_for(&copy.document);
        patch_crd(copy, &patches);
    });
    facts
        .objects
        .par_iter_mut()
        .for_each(|object| object.is_partial |= !graph.patches_for(&object.document).is_empty());
    for step in facts.steps.iter_mut().filter(|step| step.pull_secrets.is_empty()) {
        let patch = graph
            .patches_reaching(&step.place.source.path)
            .into_iter()
            .find(|patch| may_add_pull_secret(&patch.change));
        step.pull_secrets.extend(
            patch.map(|patch| PullSecret {
                name: "$(patched)".to_owned(),
                place: patch.place.clone(),
            }),
        );
    }
}

fn may_add_pull_secret(change: &Change) -> bool {
    matches!(change, Change::Merge(body) | Change::Json6902(body) if body.to_string().contains("imagePullSecrets"))
}

struct Graph<'a> {
    by_folder: HashMap<&'a Path, &'a Kustomization>,
    /// For a file or a folder, the kustomizations that list it.
    users: HashMap<&'a Path, Vec<&'a Kustomization>>,
}

impl<'a> Graph<'a> {
    fn new(kustomizations: &'a [Kustomization]) -> Self {
        let mut users = HashMap::<_, Vec<_>>::new();
        for kustomization in kustomizations {
            for used in kustomization.resources.iter().chain(&kustomization.components) {
                users.entry(used.as_path()).or_default().push(kustomization);
            }
        }
        Self {
            by_folder: kustomizations.iter().map(|each| (each.folder.as_path(), each)).collect(),
            users,
        }
    }

    fn patches_for(&self, document: &Document) -> Vec<&'a Patch> {
        self.patches_reaching(&document.source.path)
            .into_iter()
            .filter(|patch| is_for(patch, document))
            .collect()
    }

    /// From the innermost kustomization outwards, which is the order in which kustomize applies them.
    fn patches_reaching(&self, file: &Path) -> Vec<&'a Patch> {
        let (mut order, mut seen) = (Vec::<&Kustomization>::new(), HashSet::new());
        let (mut reached, mut next) = (vec![file], 0);
        while let Some(&path) = reached.get(next) {
            for &user in self.users.get(path).into_iter().flatten() {
                let components = user
                    .components
                    .iter()
                    .filter_map(|folder| self.by_folder.get(folder.as_path()).copied());
                order.extend(components.chain([user]).filter(|each| seen.insert(&each.folder)));
                if !reached.contains(&user.folder.as_path()) {
                    reached.push(&user.folder);
                }
            }
            next += 1;
        }
        order.iter().flat_map(|each| &each.patches).collect()
    }
}

fn is_for(patch: &Patch, document: &Document) -> bool {
    let matches = |pattern: &Option<String>, text: &str| {
        pattern.as_deref().is_none_or(|pattern| matches_whole(pattern, text))
    };
    matches(&patch.target.kind, document.kind())
        && matches(&patch.target.name, document.name().unwrap_or_default())
}

fn matches_whole(pattern: &str, text: &str) -> bool {
    // Nearly every pattern is a plain name, which needs no compiling.
    if pattern.contains(['*', '+', '?', '|', '(', '[', '{', '^', '$']) {
        regex::Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(text))
    } else {
        pattern.chars().filter(|&c| c != '\\').eq(text.chars())
    }
}

fn patch_crd(copy: &mut CrdCopy, patches: &[&Patch]) {
    let mut changes = Vec::new();
    let (mut patched, mut growth) = (None, Growth::default());
    for patch in patches {
        if patch.change == Change::Replacement || changes.contains(&&patch.change) {
            continue;
        }
        changes.push(&patch.change);
        let crd = patched.get_or_insert_with(|| copy.document.root().to_json());
        match change(crd, &patch.change, &mut growth) {
            Ok(()) => copy.patches.push(patch.place.clone()),
            Err(why) => {
                copy.doubt = Some(format!(
                    "the kustomize patch at {} could not be applied: {why}",
                    patch.place
                ))
            }
        }
    }
    if let Some(patched) = patched {
        copy.crd = Arc::new(Crd::from_json(&patched));
    }
}

/// Leaves `crd` as it was on failure.
fn change(crd: &mut Value, change: &Change, growth: &mut Growth) -> Result<(), String> {
    match change {
        // No list in a CRD has a merge key, so a strategic merge is a plain one.
        Change::Merge(patch) if has_directive(patch) => {
            return Err("it has a `$patch` directive".to_owned());
        }
        Change::Merge(patch) => {
            let identity = serde_json::json!({"apiVersion": crd["apiVersion"], "metadata": {"name": crd["metadata"]["name"]}});
            json_patch::merge(crd, patch);
            json_patch::merge(crd, &identity);
        }
        Change::Json6902(operations) => {
            let operations: json_patch::Patch =
                serde_json::from_value(operations.clone()).map_err(|error| error.to_string())?;
            let mut patched = crd.clone();
            for operation in operations.0 {
                operate(&mut patched, operation, growth)?;
            }
            *crd = patched;
        }
        Change::Unknown(why) => return Err(why.clone()),
        Change::Replacement => {}
    }
    Ok(())
}

fn operate(crd: &mut Value, operation: PatchOperation, growth: &mut Growth) -> Result<(), String> {
    // Each copy may double the document, and each move may deepen it.
    let placed = match &operation {
        PatchOperation::Add(add) => Some(&add.value),
        PatchOperation::Replace(replace) => Some(&replace.value),
        PatchOperation::Copy(copy) => crd.pointer(copy.from.as_str()),
        PatchOperation::Move(moved) => crd.pointer(moved.from.as_str()),
        PatchOperation::Remove(_) | PatchOperation::Test(_) => None,
    };
    let path = operation.path().to_owned();
    placed
        .map_or(Ok(()), |value| growth.add(value, path.count()))
        .map_err(|limit| format!("the result is {limit}"))?;
    let operation = match operation {
        // kustomize lets `replace` add a missing key.
        PatchOperation::Replace(replace) if crd.pointer(path.as_str()).is_none() => {
            PatchOperation::Add(AddOperation { path: replace.path, value: replace.value })
        }
        other => other,
    };
    json_patch::patch(crd, &[operation]).map_err(|error| format!("{} at {path}", error.kind))
}

fn has_directive(patch: &Value) -> bool {
    match patch {
        Value::Object(entries) => {
            entries.iter().any(|(key, value)| key == "$patch" || has_directive(value))
        }
        Value::Array(items) => items.iter().any(has_directive),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Check, widget_crd};

    const MARKER: &str = "- {op: add, path: /spec/versions/0/schema/openAPIV3Schema/x-kubernetes-preserve-unknown-fields, value: true}";
    const WEBHOOK: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\nspec: {conversion: {strategy: Webhook}}";

    fn base_with(kustomization: &str) -> Check {
        Check::new()
            .file("base/crd.yaml", widget_crd("type: object"))
            .file("base/kustomization.yaml", "resources: [crd.yaml]")
            .file("overlay/kustomization.yaml", format!("resources: [../base]\n{kustomization}"))
    }

    #[test]
    fn an_overlay_patches_the_crd_of_its_base() {
        let facts = base_with(
            "patches:\n- path: webhook.yaml\n- {path: marker.yaml, target: {name: 'widgets.*'}}",
        )
        .file("overlay/webhook.yaml", WEBHOOK)
        .file("overlay/marker.yaml", MARKER)
        .facts();
        let [copy] = &facts.crds[..] else { panic!("{:?}", facts.crds) };
        assert!(
            copy.crd.converts_by_webhook() && copy.crd.versions[0].pruning().keeps_everything()
        );
        assert_eq!((copy.patches.len(), &copy.doubt), (2, &None));
    }

    #[test]
    fn a_component_patches_the_resources_of_its_user() {
        let component =
            format!("kind: Component\npatchesStrategicMerge: [{}]", serde_json::json!(WEBHOOK));
        let facts = base_with("components: [../webhook]")
            .file("webhook/kustomization.yaml", component)
            .facts();
        assert!(facts.crds[0].crd.converts_by_webhook());
    }

    #[test]
    fn a_copy_outside_the_kustomization_is_left_alone() {
        let check =
            base_with("patches: [{path: webhook.yaml}]").file("overlay/webhook.yaml", WEBHOOK);
        let facts = check.file("chart/crd.yaml", widget_crd("type: object")).facts();
        assert_eq!(
            facts.crds.iter().map(|copy| copy.crd.converts_by_webhook()).collect::<Vec<_>>(),
            [true, false]
        );
    }

    #[test]
    fn a_patch_that_fails_leaves_the_crd_in_doubt() {
        let patch = "patches:\n- target: {kind: CustomResourceDefinition}\n  patch: '[{op: remove, path: /spec/nothing}]'";
        let doubt = base_with(patch).facts().crds[0].doubt.clone().unwrap();
        assert!(
            doubt.starts_with(
                "the kustomize patch at overlay/kustomization.yaml:3:3 could not be applied"
            ),
            "{doubt}"
        );
    }

    #[test]
    fn a_patch_is_not_an_object_and_its_target_is_partial() {
        let object = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}";
        let facts = Check::new()
            .file(
                "kustomization.yaml",
                "resources: [w.yaml, .]\npatchesStrategicMerge: [more.yaml]",
            )
            .file("w.yaml", object)
            .file("more.yaml", object)
            .facts();
        assert_eq!(
            facts.objects.iter().map(|object| object.is_partial).collect::<Vec<_>>(),
            [true]
        );
    }

    #[test]
    fn a_patch_cannot_take_a_crd_past_the_limits() {
        let doubt = |start: &str, repeated: &str, times| {
            let patch =
                format!("[{{op: add, path: /a, value: {start}}}{}]", repeated.repeat(times));
            let check = base_with(&format!("patches: [{{target: {{}}, patch: '{patch}'}}]"));
            check.facts().crds[0].doubt.clone().unwrap()
        };
        let double = ", {op: copy, from: /a, path: /b}, {op: move, from: /b, path: /a/-}";
        assert!(doubt(&format!("[{}]", "x".repeat(100_000)), double, 40).contains("64 MB"));
        let deepen = ", {op: add, path: /b, value: []}, {op: move, from: /a, path: /b/-}, {op: move, from: /b, path: /a}";
        assert!(doubt("[]", deepen, 300).contains("256 levels"));
    }
}
