//! Applies kustomize patches, so that rules see a CRD as the cluster would get it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use crdlint_manifest::Growth;
use crdlint_schema::Crd;
use json_patch::{AddOperation, PatchOperation};
use rayon::prelude::*;
use serde_json::Value;

use crate::crd::facts::{CrdCopy, Facts};
use crate::input::kustomize::{Change, Overlays, Patch};

/// Remembers what it has patched, since the head and a git base share the CRDs of unchanged files.
#[derive(Default)]
pub(crate) struct Patcher {
    /// By the address of the original.
    done: Mutex<HashMap<usize, Arc<Patched>>>,
}

struct Patched {
    /// Held so that no other CRD gets its address.
    _original: Arc<Crd>,
    changes: Vec<Change>,
    /// For each change, why it could not be made.
    outcomes: Vec<Result<(), String>>,
    crd: Arc<Crd>,
}

impl Patcher {
    /// Every patch that reaches a CRD is applied, whichever overlay it is in. A patched object is
    /// only marked.
    pub fn apply(&self, facts: &mut Facts, overlays: &Overlays<'_>) {
        facts.crds.par_iter_mut().for_each(|copy| {
            let patches = effective(overlays.patches_for(&copy.document));
            if !patches.is_empty() {
                self.patch_crd(copy, &patches);
            }
        });
        facts.objects.par_iter_mut().for_each(|object| {
            object.is_partial |= !overlays.patches_for(&object.document).is_empty()
        });
    }

    fn patch_crd(&self, copy: &mut CrdCopy, patches: &[&Patch]) {
        let done = || self.done.lock().unwrap_or_else(PoisonError::into_inner);
        let address = Arc::as_ptr(&copy.crd).addr();
        let earlier = done().get(&address).cloned();
        let patched = earlier
            .filter(|earlier| earlier.changes.iter().eq(patches.iter().map(|patch| &patch.change)))
            .unwrap_or_else(|| Arc::new(Patched::new(copy, patches)));
        for (Patch { place, .. }, outcome) in patches.iter().zip(&patched.outcomes) {
            match outcome {
                Ok(()) => copy.patches.push(place.clone()),
                Err(why) => {
                    copy.doubt =
                        Some(format!("the kustomize patch at {place} could not be applied: {why}"))
                }
            }
        }
        copy.crd = Arc::clone(&patched.crd);
        done().insert(address, patched);
    }
}

impl Patched {
    fn new(copy: &CrdCopy, patches: &[&Patch]) -> Self {
        let (mut crd, mut growth) = (copy.document.root().to_json(), Growth::default());
        let changes: Vec<_> = patches.iter().map(|patch| patch.change.clone()).collect();
        let outcomes = changes.iter().map(|each| change(&mut crd, each, &mut growth)).collect();
        Self {
            _original: Arc::clone(&copy.crd),
            changes,
            outcomes,
            crd: Arc::new(Crd::from_json(&crd)),
        }
    }
}

/// Without those that leave a schema as it is. A change that several overlays make is made once.
fn effective(mut patches: Vec<&Patch>) -> Vec<&Patch> {
    let (mut bodies, mut failures) = (HashSet::new(), HashSet::new());
    patches.retain(|&patch| match &patch.change {
        Change::Merge(body) | Change::Json6902(body) => bodies.insert(body),
        Change::Unknown(why) => failures.insert(why),
        Change::Replacement => false,
    });
    patches
}

/// Leaves `crd` as it was on failure.
fn change(crd: &mut Value, change: &Change, growth: &mut Growth) -> Result<(), String> {
    match change {
        // No list in a CRD has a merge key, so a strategic merge is a plain one.
        Change::Merge(patch) if has_directive(patch) => {
            return Err("it has a `$patch` directive".to_owned());
        }
        Change::Merge(patch) => {
            let identity = serde_json::json!({
                "apiVersion": crd["apiVersion"], "metadata": {"name": crd["metadata"]["name"]},
            });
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
        .facts()
        .crd;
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
            .facts()
            .crd;
        assert!(facts.crds[0].crd.converts_by_webhook());
    }

    #[test]
    fn a_copy_outside_the_kustomization_is_left_alone() {
        let check =
            base_with("patches: [{path: webhook.yaml}]").file("overlay/webhook.yaml", WEBHOOK);
        let facts = check.file("chart/crd.yaml", widget_crd("type: object")).facts().crd;
        assert_eq!(
            facts.crds.iter().map(|copy| copy.crd.converts_by_webhook()).collect::<Vec<_>>(),
            [true, false]
        );
    }

    #[test]
    fn a_patch_that_fails_leaves_the_crd_in_doubt() {
        let patch = "patches:\n- target: {kind: CustomResourceDefinition}\n  patch: '[{op: remove, path: /spec/nothing}]'";
        let doubt = base_with(patch).facts().crd.crds[0].doubt.clone().unwrap();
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
            .facts()
            .crd;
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
            check.facts().crd.crds[0].doubt.clone().unwrap()
        };
        let double = ", {op: copy, from: /a, path: /b}, {op: move, from: /b, path: /a/-}";
        assert!(doubt(&format!("[{}]", "x".repeat(100_000)), double, 40).contains("64 MB"));
        let deepen = ", {op: add, path: /b, value: []}, {op: move, from: /a, path: /b/-}, {op: move, from: /b, path: /a}";
        assert!(doubt("[]", deepen, 300).contains("256 levels"));
    }
}
