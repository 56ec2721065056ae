//! `apiVersion`, `kind` and `metadata`, at the root and in embedded resources.

mod decode;

use serde_json::{Map, Value};

pub(crate) use decode::{Decoded, decode};

use crate::ViolationKind;
use crate::field_error::{FieldError, Kind, Pass};
use crate::lazy_path::LazyPath;
use crate::names::{self, Fault};
use crate::verdict::Verdict;
use crate::wording::brief;

/// The most that the keys and values of an object's annotations may add up to.
const ANNOTATION_BYTES: usize = 256 << 10;

/// What the server says of a name, a label's value and a key that are short enough, but misspelt.
const BAD_NAME: &str = r"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const BAD_LABEL: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
const BAD_KEY: &str = "name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";

/// Checks the decoded `metadata` of a whole object. Its namespace may be left to the request.
pub(crate) fn check_root(metadata: &Value, verdict: &mut Verdict) {
    let at = LazyPath::Root.key("metadata");
    if metadata.get("name").is_none() {
        verdict.refuse(
            &at.key("name"),
            ViolationKind::Required,
            "is required, unless there is a generateName",
        );
        let error = |path: &_| FieldError::new(Pass::Metadata, path, Kind::Required);
        verdict.in_words(|path| [error(path).saying("name or generateName is required")]);
    }
    if let Some(name) = text(&metadata["name"], &at.key("name"), names::subdomain, verdict) {
        misspelt(name, 253, &at.key("name"), BAD_NAME, verdict);
    }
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
            None => {
                verdict.refuse(&at.key(key), ViolationKind::Required, "is required");
                verdict.in_words(|path| {
                    [FieldError::new(Pass::EmbeddedResources, path, Kind::Required)]
                });
            }
            Some(value) if value.is_string() => _ = text(value, &at.key(key), check, verdict),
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
        let at = at.key("labels");
        if map_key(key, &at.key(key), verdict) && !key.is_empty() && !key.contains('/') {
            misspelt(key, 63, &at, BAD_KEY, verdict);
        }
        if let Some(value) = text(value, &at.key(key), names::label_value, verdict) {
            misspelt(value, 63, &at, BAD_LABEL, verdict);
        }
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

/// Checks a string, and gives it back if it is refused. Anything else is absent, or was reported
/// when it was decoded.
fn text<'v>(
    value: &'v Value,
    at: &LazyPath,
    check: impl Fn(&str) -> Fault,
    verdict: &mut Verdict,
) -> Option<&'v str> {
    let fault = check(value.as_str()?)?;
    verdict.refuse(at, ViolationKind::Metadata, format!("is {}, but {fault}", brief(value)));
    value.as_str()
}

/// Whether it is refused.
fn map_key(key: &str, at: &LazyPath, verdict: &mut Verdict) -> bool {
    let Some(fault) = names::qualified(key) else { return false };
    verdict.refuse(at, ViolationKind::Forbidden, format!("is not a valid key: it {fault}"));
    true
}

/// Words the last violation, unless the text is also too long.
fn misspelt(text: &str, longest: usize, at: &LazyPath, words: &str, verdict: &mut Verdict) {
    let path = at.path();
    let pass = if path.segments().len() == 2 { Pass::Metadata } else { Pass::EmbeddedResources };
    if text.len() <= longest {
        verdict.in_words(|_| [FieldError::invalid(pass, &path, text, words)]);
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}
