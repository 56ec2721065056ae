//! Everything around the schemas, which the two APIs lay out differently.

use crdlint_manifest::Path;
use serde_json::{Map, Value, json};

use super::Choices;
use crate::crd::edit::MARKER;

const COLUMNS: &str = "additionalPrinterColumns";
const APPROVAL: &str = "api-approved.kubernetes.io";
const REVIEW_VERSIONS: &str = "conversionReviewVersions";
/// The settings that cover all versions in `v1beta1`, with their keys in a `v1` version.
const SHARED: [(&str, &str); 3] =
    [(COLUMNS, COLUMNS), ("subresources", "subresources"), ("validation", "schema")];

type Fields = Map<String, Value>;

/// Whether this is only part of a CRD, as kustomize takes.
pub(super) fn is_patch(crd: &Value) -> bool {
    !crd["spec"]["group"].is_string() || !crd["spec"]["names"].is_object()
}

/// A patch must follow its CRD to `v1`, or it no longer applies.
pub(super) fn prepare_patch(patch: &mut Value, choices: &mut Choices) -> Result<(), String> {
    let mut by_version = SHARED.iter().map(|(key, _)| *key).chain(["version", "versions"]);
    if let Some(key) = by_version.find(|key| patch["spec"].get(key).is_some()) {
        return Err(format!(
            "it is a patch of `spec.{key}`, which v1 keeps in a list that a patch replaces whole"
        ));
    }
    choices.record(&["apiVersion"].into(), "it is a patch, so only its form changes");
    if let Some(spec) = patch.get_mut("spec").and_then(Value::as_object_mut) {
        prepare_pruning(spec, choices);
        prepare_webhook(spec, choices);
    }
    Ok(())
}

/// Spells out what `v1beta1` took for granted, and makes the places that entries will move to.
pub(super) fn prepare(crd: &mut Value, choices: &mut Choices) {
    approve(crd, choices);
    let Some(spec) = crd.get_mut("spec").and_then(Value::as_object_mut) else { return };
    if spec.get("scope").is_none_or(Value::is_null) {
        insert_after(spec, "names", "scope", "Namespaced".into());
        choices.record(&["spec"].into(), "set `scope: Namespaced`, which was the default");
    }
    prepare_pruning(spec, choices);
    prepare_webhook(spec, choices);
    prepare_versions(spec, choices);
    prepare_schemas(spec, choices);
    rename_json_paths(spec);
    versions(spec).for_each(rename_json_paths);
}

/// The `v1` CRD that a prepared draft stands for.
pub(super) fn moved(mut crd: Value) -> Value {
    crd["apiVersion"] = "apiextensions.k8s.io/v1".into();
    let Some(spec) = crd.get_mut("spec").and_then(Value::as_object_mut) else { return crd };
    for (old_key, key) in SHARED {
        let Some(setting) = spec.shift_remove(old_key).filter(is_set) else { continue };
        for version in versions(spec).filter(|version| !version.get(key).is_some_and(is_set)) {
            version.insert(key.into(), setting.clone());
        }
    }
    if let Some(Value::Object(conversion)) = spec.get_mut("conversion") {
        let client = conversion.shift_remove("webhookClientConfig");
        if let (Some(client), Some(Value::Object(webhook))) =
            (client, conversion.get_mut("webhook"))
        {
            webhook.insert("clientConfig".into(), client);
        }
    }
    crd
}

fn is_set(setting: &Value) -> bool {
    !setting.is_null() && *setting != json!([])
}

fn versions(spec: &mut Fields) -> impl Iterator<Item = &mut Fields> {
    let list = spec.get_mut("versions").and_then(Value::as_array_mut);
    list.into_iter().flatten().filter_map(Value::as_object_mut)
}

/// Sets `key` right after `anchor`, or else last.
pub(super) fn insert_after(fields: &mut Fields, anchor: &str, key: &str, value: Value) {
    fields.shift_remove(key);
    let index =
        fields.keys().position(|name| name == anchor).map_or(fields.len(), |index| index + 1);
    fields.shift_insert(index, key.into(), value);
}

fn approve(crd: &mut Value, choices: &mut Choices) {
    let group = format!(".{}", crd["spec"]["group"].as_str().unwrap_or_default());
    let is_protected = group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io");
    let Some(Value::Object(metadata)) = crd.get_mut("metadata").filter(|_| is_protected) else {
        return;
    };
    let annotations = metadata.entry("annotations").or_insert(Value::Null);
    if annotations.get(APPROVAL).is_none() && (annotations.is_null() || annotations.is_object()) {
        annotations[APPROVAL] = "unapproved, migrated from v1beta1".into();
        let choice = format!(
            "annotated it `{APPROVAL}: unapproved`, which v1 demands in this group; give the URL of its API review if it had one"
        );
        choices.record(&["metadata"].into(), choice);
    }
}

fn prepare_pruning(spec: &mut Fields, choices: &mut Choices) {
    const KEY: &str = "preserveUnknownFields";
    if spec.get(KEY) == Some(&Value::Bool(true)) {
        spec.shift_remove(KEY);
        choices.record(&["spec", KEY].into(), format!("removed `{KEY}: true`, which v1 refuses"));
    }
}

fn prepare_webhook(spec: &mut Fields, choices: &mut Choices) {
    let Some(Value::Object(conversion)) = spec.get_mut("conversion") else { return };
    let reviews = conversion.shift_remove(REVIEW_VERSIONS).filter(is_set);
    if !conversion.get("webhookClientConfig").is_some_and(is_set) && reviews.is_none() {
        return;
    }
    let at = Path::from(["spec", "conversion"]);
    choices.record(&at, "moved the webhook's settings under `webhook`");
    let reviews = reviews.unwrap_or_else(|| {
        choices.record(&at, format!("set `{REVIEW_VERSIONS}: [v1beta1]`, which was the default"));
        json!(["v1beta1"])
    });
    conversion.insert("webhook".into(), json!({REVIEW_VERSIONS: reviews}));
}

fn prepare_versions(spec: &mut Fields, choices: &mut Choices) {
    if let Some(name) =
        spec.get("version").cloned().filter(|_| !spec.get("versions").is_some_and(is_set))
    {
        insert_after(
            spec,
            "version",
            "versions",
            json!([{"name": name, "served": true, "storage": true}]),
        );
        choices.record(
            &["spec", "version"].into(),
            "made `version` the one served and stored entry of `versions`",
        );
    }
    spec.shift_remove("version");
    for (old_key, key) in SHARED.into_iter().filter(|(key, _)| spec.get(*key).is_some_and(is_set)) {
        choices.record(
            &["spec", old_key].into(),
            format!("moved `{old_key}` to each version's `{key}`"),
        );
    }
}

/// Every version of a `v1` CRD needs a schema.
fn prepare_schemas(spec: &mut Fields, choices: &mut Choices) {
    let has_schema = |setting: Option<&Value>| {
        setting.is_some_and(|setting| setting["openAPIV3Schema"].is_object())
    };
    if has_schema(spec.get("validation")) {
        return;
    }
    spec.shift_remove("validation");
    for version in versions(spec).filter(|version| !has_schema(version.get("schema"))) {
        version
            .insert("schema".into(), json!({"openAPIV3Schema": {"type": "object", MARKER: true}}));
        let name = version.get("name").and_then(Value::as_str).unwrap_or_default();
        choices.record(
            &["spec"].into(),
            format!("{name} had no schema, so its new one keeps anything"),
        );
    }
}

fn rename_json_paths(owner: &mut Fields) {
    let columns = owner.get_mut(COLUMNS).and_then(Value::as_array_mut);
    for column in columns.into_iter().flatten().filter_map(Value::as_object_mut) {
        if let Some(path) = column.get("JSONPath").cloned() {
            insert_after(column, "JSONPath", "jsonPath", path);
            column.shift_remove("JSONPath");
        }
    }
}
