//! `apiVersion`, `kind` and `metadata`, at the root and in embedded resources.

mod decode;

use serde_json::{Map, Value};

pub(crate) use decode::{Decoded, decode};

use crate::ViolationKind;
use crate::lazy_path::LazyPath;
use crate::names::{self, Fault};
use crate::verdict::Verdict;
use crate::wording::brief;

/// The most that the keys and values of an object's annotations may add up to.
const ANNOTATION_BYTES: usize = 256 << 10;

/// Checks the decoded `metadata` of a whole object. Its namespace may be left to the request.
pub(crate) fn check_root(metadata: &Value, verdict: &mut Verdict) {
    let at = LazyPath::Root.key("metadata");
    if metadata.get("name").is_none() {
        verdict.refuse(
            &at.key("name"),
            ViolationKind::Required,
            "is required, unless there is a generateName",
        );
    }
    text(&metadata["name"], &at.key("name"), names::subdomain, verdict);
    let prefix = |prefix: &str| names::subdomain(&names::masked_prefix(prefix));
    text(&metadata["generateName"], &at.key("generateName"), prefix, verdict);
    check_common(metadata, &at, verdict);
}

/// Checks an object whose schema has `x-kubernetes-embedded-resource`.
pub(crate) fn check_embedded(resource: &Map<String, Value>, at: &LazyPath, verdict: &mut Verdict) {
    let api_version: fn(&str) -> Fault = |text| {
        (text.is_empty() || text.matches('/').count() > 1)
            .then_some("must be `group/version` or `version`")
    };
    for (key, check) in [("apiVersion", api_version), ("kind", names::kind)] {
        match resource.get(key) {
            None => verdict.refuse(&at.key(key), ViolationKind::Required, "is required"),
            Some(value) if value.is_string() => text(value, &at.key(key), check, verdict),
            Some(value) => verdict.refuse_type(&at.key(key), "a string", value),
        }
    }
    let Some(metadata) = resource.get("metadata") else { return };
    let at = at.key("metadata");
    let Decoded { metadata, verdict: decoding, .. } = decode(metadata, &at);
    verdict.extend(decoding);
    text(&metadata["name"], &at.key("name"), names::path_segment, verdict);
    let prefix = |prefix: &str| names::path_segment(&format!("{prefix}a"));
    text(&metadata["generateName"], &at.key("generateName"), prefix, verdict);
    if metadata["generation"].as_i64().is_some_and(i64::is_negative) {
        verdict.refuse(&at.key("generation"), ViolationKind::Metadata, "must not be negative");
    }
    for (index, entry) in items(&metadata["managedFields"]) {
        if !matches!(entry["operation"].as_str(), Some("Apply" | "Update")) {
            let message = "must have the operation Apply or Update";
            verdict.refuse(&at.key("managedFields").index(index), ViolationKind::Metadata, message);
        }
    }
    check_common(&metadata, &at, verdict);
}

fn check_common(metadata: &Value, at: &LazyPath, verdict: &mut Verdict) {
    text(&metadata["namespace"], &at.key("namespace"), names::label, verdict);
    for (key, value) in entries(&metadata["labels"]) {
        map_key(key, &at.key("labels").key(key), verdict);
        text(value, &at.key("labels").key(key), names::label_value, verdict);
    }
    check_annotations(&metadata["annotations"], &at.key("annotations"), verdict);
    check_finalizers(&metadata["finalizers"], &at.key("finalizers"), verdict);
    check_owners(&metadata["ownerReferences"], &at.key("ownerReferences"), verdict);
}

fn check_annotations(annotations: &Value, at: &LazyPath, verdict: &mut Verdict) {
    let mut bytes = 0;
    for (key, value) in entries(annotations) {
        map_key(&key.to_lowercase(), &at.key(key), verdict);
        bytes += key.len() + value.as_str().map_or(0, str::len);
    }
    if bytes > ANNOTATION_BYTES {
        verdict.refuse(
            at,
            ViolationKind::TooLarge,
            format!("must total at most {ANNOTATION_BYTES} bytes, not {bytes}"),
        );
    }
}

fn check_finalizers(finalizers: &Value, at: &LazyPath, verdict: &mut Verdict) {
    for (index, finalizer) in items(finalizers) {
        text(finalizer, &at.index(index), names::qualified, verdict);
    }
    if ["orphan", "foregroundDeletion"]
        .iter()
        .all(|name| items(finalizers).any(|(_, finalizer)| finalizer == name))
    {
        verdict.refuse(
            at,
            ViolationKind::Metadata,
            "must not hold both `orphan` and `foregroundDeletion`",
        );
    }
}

fn check_owners(owners: &Value, at: &LazyPath, verdict: &mut Verdict) {
    let api_version = |text: &str| {
        (text.ends_with('/') || text.matches('/').count() > 1)
            .then_some("must be `group/version` or `version`")
    };
    for (index, owner) in items(owners) {
        let at = at.index(index);
        for key in ["apiVersion", "kind", "name", "uid"].into_iter().filter(|key| owner[key] == "")
        {
            verdict.refuse(&at.key(key), ViolationKind::Required, "is required");
        }
        text(&owner["apiVersion"], &at.key("apiVersion"), api_version, verdict);
        if owner["apiVersion"] == "v1" && owner["kind"] == "Event" {
            verdict.refuse(&at, ViolationKind::Metadata, "must not be an Event");
        }
    }
    if items(owners).filter(|(_, owner)| owner["controller"] == true).count() > 1 {
        verdict.refuse(at, ViolationKind::Metadata, "must have at most one controller");
    }
}

/// Checks a string. Anything else is absent, or was reported when it was decoded.
fn text(value: &Value, at: &LazyPath, check: impl Fn(&str) -> Fault, verdict: &mut Verdict) {
    if let Some(fault) = value.as_str().and_then(check) {
        verdict.refuse(at, ViolationKind::Metadata, format!("is {}, but {fault}", brief(value)));
    }
}

fn map_key(key: &str, at: &LazyPath, verdict: &mut Verdict) {
    if let Some(fault) = names::qualified(key) {
        verdict.refuse(at, ViolationKind::Forbidden, format!("is not a valid key: it {fault}"));
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}
