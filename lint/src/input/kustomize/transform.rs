//! The steps of one kustomization that change its resources.

use crdlint_manifest::{Node, Path};
use serde_json::{Map, Value, json};

use super::build::{Build, entries};
use super::item::Item;
use super::patch::Patch;
use super::select::Selector;
use super::{FOLLOW, images, replacement};
use crate::input::Unreadable;
use crate::input::gitops::Steps;
use crate::input::resource::pod_template;
use crate::model::{Cause, Document, Hides, Unchecked};

impl Build<'_> {
    pub(super) fn transform(
        &mut self,
        kustomization: &Document,
        steps: &Steps,
        items: &mut Vec<Item>,
    ) {
        let root = kustomization.root();
        let patches = entries(kustomization, &["patchesStrategicMerge", "patches"]);
        for entry in patches.chain(steps.patches.clone()) {
            self.patch(kustomization, &entry, items);
        }
        let text = |key: &str| {
            steps.settings.get(key).map(String::as_str).or(root.str_at(&[key])).unwrap_or_default()
        };
        set_namespace(text("namespace"), items);
        rename(text("namePrefix"), text("nameSuffix"), items);
        let labels = root.items_at(&["labels"]).filter_map(|entry| entry.get("pairs"));
        labels.chain(root.get("commonLabels")).for_each(|pairs| label("labels", pairs, items));
        let reaches_pods = |entry: &Node<'_>| {
            let is_on = |key| entry.get(key).and_then(Node::as_bool) == Some(true);
            is_on("includeSelectors") || is_on("includeTemplates")
        };
        let labels = root.items_at(&["labels"]).filter(reaches_pods);
        let labels = labels.filter_map(|entry| entry.get("pairs"));
        labels.chain(root.get("commonLabels")).for_each(|pairs| label_pods(pairs, items));
        root.get("commonAnnotations")
            .into_iter()
            .for_each(|pairs| label("annotations", pairs, items));
        for entry in entries(kustomization, &["patchesJson6902"]) {
            self.patch(kustomization, &entry, items);
        }
        self.configure(kustomization, items);
        images::apply(entries(kustomization, &["images"]), &steps.images, items);
        self.replace(kustomization, kustomization, items);
        for entry in entries(kustomization, &["transformers"]) {
            match self.transformers(kustomization, &entry) {
                Ok(all) => {
                    all.iter().for_each(|config| self.transformer(kustomization, config, items))
                }
                Err(why) => self.doubt_all(
                    items,
                    &entry,
                    format!("this transformer was not read: {why}{FOLLOW}"),
                ),
            }
        }
    }

    /// Tells the items of the further fields that kustomize's own transformers write.
    fn configure(&self, kustomization: &Document, items: &mut [Item]) {
        // The others only follow a name, or fill in a placeholder.
        const KEYS: [&str; 7] = [
            "commonLabels",
            "commonAnnotations",
            "namespace",
            "namePrefix",
            "nameSuffix",
            "images",
            "replicas",
        ];
        for entry in entries(kustomization, &["configurations"]) {
            for file in
                self.loader.settings(kustomization, &entry, entry.root()).unwrap_or_default()
            {
                entries(&file, &KEYS).for_each(|field| doubt_field(&field, items));
                entries(&file, &["images"]).for_each(|field| images::add_field(&field, items));
            }
        }
    }

    /// `entry` is a file's name, a patch's text, or a map with one of those and perhaps a `target`.
    pub(super) fn patch(
        &mut self,
        kustomization: &Document,
        entry: &Document,
        items: &mut Vec<Item>,
    ) {
        let root = entry.root();
        let given =
            ["path", "patch", "jsonOp"].iter().find_map(|key| root.get(key)).unwrap_or(root);
        let step = entry.place_of(root);
        let bodies = match self.loader.settings(kustomization, entry, given) {
            Ok(bodies) => bodies,
            Err(why) => {
                let (target, reason) = (
                    Selector::new(root.get("target").unwrap_or(given)),
                    format!("this patch was not read: {why}{FOLLOW}"),
                );
                return items
                    .iter_mut()
                    .filter(|item| target.matches(item))
                    .for_each(|item| item.pass_over(&step, &reason));
            }
        };
        let is_for_crd =
            |selector: Node<'_>| selector.str_at(&["kind"]) == Some("CustomResourceDefinition");
        let misses_crd = |body: &Document| {
            let (target, body) = (root.get("target"), body.root());
            let selector = target.map_or_else(|| Selector::like(body, true), Selector::new);
            let mut paths = body.items().filter_map(|operation| operation.str_at(&["path"]));
            is_for_crd(target.unwrap_or(body))
                && (["spec", "$patch"].iter().any(|key| body.get(key).is_some())
                    || paths.any(|path| path.starts_with("/spec")))
                && !items.iter().any(|item| selector.matches(item))
        };
        if bodies.iter().any(misses_crd) {
            let message = format!("this patch may be for a CRD that was not read{FOLLOW}");
            let patch = Unchecked::new(step.clone(), Cause::Unfollowed, Hides::Crd, message);
            self.loader.record().stray_patches.push(patch);
        }
        let has_schema = self.has_schema;
        for body in &bodies {
            Patch { body, entry, has_schema }.apply(items, &mut self.growth);
        }
    }

    /// Each of the `replacements` of `owner` is one, or names a file with one or a list.
    fn replace(&mut self, kustomization: &Document, owner: &Document, items: &mut [Item]) {
        for entry in entries(owner, &["replacements"]) {
            let listed = entry
                .root()
                .get("path")
                .map(|path| self.loader.settings(kustomization, &entry, path));
            match listed.unwrap_or_else(|| Ok(vec![entry.clone()])) {
                Ok(documents) => {
                    for document in &documents {
                        let all = document.root().items().chain([document.root()]);
                        all.for_each(|item| {
                            replacement::apply(&document.part(item), items, &mut self.growth)
                        });
                    }
                }
                Err(why) => self.doubt_all(
                    items,
                    &entry,
                    format!("this replacement was not read: {why}{FOLLOW}"),
                ),
            }
        }
    }

    /// An entry is a file, a text, or a kustomization that emits transformers.
    fn transformers(
        &mut self,
        kustomization: &Document,
        entry: &Document,
    ) -> Result<Vec<Document>, Unreadable> {
        match self.kustomization_at(kustomization, entry) {
            Some(inner) => Ok(self
                .emit(&inner?)?
                .iter()
                .map(|built| built.resource.document.clone())
                .collect()),
            None => self.loader.settings(kustomization, entry, entry.root()),
        }
    }

    fn transformer(&mut self, kustomization: &Document, config: &Document, items: &mut Vec<Item>) {
        let root = config.root();
        let text = |keys: &[&str]| root.str_at(keys).unwrap_or_default();
        let writes = |path| {
            root.items_at(&["fieldSpecs"])
                .any(|spec| spec.str_at(&["path"]) == Some(path) && spec.get("kind").is_none())
        };
        match config.kind() {
            kind if text(&["apiVersion"]) != "builtin" => {
                let reason = format!(
                    "the transformer {kind} is a plugin, which is not run even with --render"
                );
                return self.doubt_all(
                    items,
                    &config.part(root.get("kind").unwrap_or(root)),
                    reason,
                );
            }
            "PatchTransformer" | "PatchJson6902Transformer" => {
                self.patch(kustomization, config, items)
            }
            "PatchStrategicMergeTransformer" => {
                for entry in entries(config, &["paths"])
                    .chain(root.get("patches").map(|inline| config.part(inline)))
                {
                    self.patch(kustomization, &entry, items);
                }
            }
            "ReplacementTransformer" => self.replace(kustomization, config, items),
            "ImageTagTransformer" => {
                entries(config, &["fieldSpecs"]).for_each(|field| images::add_field(&field, items));
                images::apply(root.get("imageTag").map(|entry| config.part(entry)), &[], items);
            }
            "NamespaceTransformer" => set_namespace(text(&["metadata", "namespace"]), items),
            "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer"
                if writes("metadata/name") =>
            {
                rename(text(&["prefix"]), text(&["suffix"]), items);
            }
            "LabelTransformer" if writes("metadata/labels") => {
                label("labels", root.get("labels").unwrap_or(root), items)
            }
            "AnnotationsTransformer" if writes("metadata/annotations") => {
                label("annotations", root.get("annotations").unwrap_or(root), items);
            }
            "ValueAddTransformer" => {
                self.doubt_all(
                    items,
                    config,
                    format!("only kustomize can follow this transformer{FOLLOW}"),
                );
            }
            _ => {}
        }
        entries(config, &["fieldSpecs"]).for_each(|field| doubt_field(&field, items));
    }
}

/// A field spec tells one of kustomize's own transformers of one more field to write.
fn doubt_field(field: &Document, items: &mut [Item]) {
    let (selector, names) =
        (Selector::new(field.root()), field.root().str_at(&["path"]).unwrap_or_default());
    let is_target =
        |item: &&mut Item| item.is_crd_or_custom() && !item.is_crd() && selector.matches(item);
    for item in items.iter_mut().filter(is_target).filter(|_| !names.starts_with("metadata/")) {
        // It goes on through every item of a list, so the whole list is in doubt.
        let (mut at, mut value) = (Path::root(), Some(item.resource.document.root()));
        for name in names.split('/').map(|name| name.trim_end_matches("[]")) {
            if !value.is_some_and(Node::is_list) {
                at.push(name);
                value = value.and_then(|value| value.get(name));
            }
        }
        if value.is_some() || field.root().get("create").and_then(Node::as_bool) == Some(true) {
            let reason = format!("kustomize may write to this field{FOLLOW}");
            item.doubt(at, &field.place_of(field.root()), reason);
        }
    }
}

fn set_namespace(namespace: &str, items: &mut [Item]) {
    const SERVICE: &str = "/conversion/webhook/clientConfig/service/namespace";
    for item in items.iter_mut().filter(|_| !namespace.is_empty()) {
        if !item.is_crd() {
            item.edit_metadata(|metadata| {
                _ = metadata.insert("namespace".into(), namespace.into())
            });
        } else if item.has(&["spec", "conversion", "webhook"]) {
            let mut edited = item.entries(&["spec"]);
            edited["spec"]
                .pointer_mut(SERVICE)
                .into_iter()
                .for_each(|slot| *slot = namespace.into());
            item.set_entries(&["spec"], edited);
        }
    }
}

fn rename(prefix: &str, suffix: &str, items: &mut [Item]) {
    let keeps_name =
        |item: &Item| item.is_crd() || ["Namespace", "APIService"].contains(&item.text("kind"));
    for item in items.iter_mut().filter(|item| [prefix, suffix] != ["", ""] && !keeps_name(item)) {
        item.edit_metadata(|metadata| {
            if let Some(Value::String(name)) = metadata.get_mut("name") {
                *name = format!("{prefix}{name}{suffix}");
            }
        });
    }
}

fn label(key: &str, pairs: Node<'_>, items: &mut [Item]) {
    let pairs: Map<_, _> =
        pairs.entries().map(|(key, value)| (key.to_owned(), value.to_json())).collect();
    let pairs = Value::from(pairs);
    for item in items {
        item.edit_metadata(|metadata| {
            json_patch::merge(metadata.entry(key).or_insert_with(|| json!({})), &pairs)
        });
    }
}

fn label_pods(pairs: Node<'_>, items: &mut [Item]) {
    for item in items.iter_mut().filter(|item| !item.is_crd_or_custom()) {
        let Some(keys @ [top, ..]) = pod_template(item.text("kind")) else { continue };
        let template = json!({"metadata": {"labels": pairs.to_json()}});
        let patch = keys.iter().rfold(template, |inner, &key| json!({key: inner}));
        let mut edited = item.entries(&[top]);
        json_patch::merge(&mut edited, &patch);
        item.set_entries(&[top], edited);
    }
}
