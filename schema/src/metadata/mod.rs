//! `apiVersion`, `kind` and `metadata`, at the root and in embedded resources.

mod decode;

use serde_json::{Map, Value};

pub(crate) use decode::decode;

use crate::checks::Checks;
use crate::field_error::{FieldError, Kind, Pass};
use crate::lazy_path::LazyPath;
use crate::names::{self, Fault};
use crate::wording::brief;
use crate::{Violation, ViolationKind};

/// The most that the keys and values of an object's annotations may add up to.
const ANNOTATION_BYTES: usize = 256 << 10;

/// What the server says of a name, a label's value and a key that are short enough, but misspelt.
const BAD_NAME: &str = r"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const BAD_LABEL: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
const BAD_KEY: &str = "name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";

/// Checks the decoded `metadata` of a whole object. Its namespace may be left to the request.
pub(crate) fn check_root(metadata: &Value, checks: &mut Checks) {
    let at = LazyPath::Root.key("metadata");
    if metadata.get("name").is_none() {
        let message = "is required, unless there is a generateName";
        let error = |path: &_| FieldError::new(Pass::Metadata, path, Kind::Required);
        checks
            .refuse(&at.key("name"), ViolationKind::Required, message)
            .in_words(|path| [error(path).saying("name or generateName is required")]);
    }
    if let Some((name, violation)) =
        text(&metadata["name"], &at.key("name"), names::subdomain, checks)
    {
        misspelt(name, 253, &at.key("name"), BAD_NAME, violation);
    }
    let prefix = |prefix: &str| names::subdomain(&names::masked_prefix(prefix));
    text(&metadata["generateName"], &at.key("generateName"), prefix, checks);
    check_common(metadata, &at, checks);
}

/// Checks an object whose schema has `x-kubernetes-embedded-resource`.
pub(crate) fn check_embedded(resource: &Map<String, Value>, at: &LazyPath, checks: &mut Checks) {
    let api_version: fn(&str) -> Fault = |text| {
        (text.is_empty() || text.matches('/').count() > 1)
            .then_some("must be `group/version` or `version`")
    };
    for (key, check) in [("apiVersion", api_version), ("kind", names::kind)] {
        match resource.get(key) {
            None => {
                checks.refuse(&at.key(key), ViolationKind::Required, "is required").in_words(
                    |path| [FieldError::new(Pass::EmbeddedResources, path, Kind::Required)],
                );
            }
            Some(value) if value.is_string() => _ = text(value, &at.key(key), check, checks),
            Some(value) => _ = checks.refuse_type(&at.key(key), "a string", value),
        }
    }
    let Some(mut metadata) = resource.get("metadata").cloned() else { return };
    let at = at.key("metadata");
    checks.extend(decode(&mut metadata, &at).checks);
    text(&metadata["name"], &at.key("name"), names::path_segment, checks);
    let prefix = |prefix: &str| names::path_segment(&format!("{prefix}a"));
    text(&metadata["generateName"], &at.key("generateName"), prefix, checks);
    if metadata["generation"].as_i64().is_some_and(i64::is_negative) {
        checks.refuse(&at.key("generation"), ViolationKind::Metadata, "must not be negative");
    }
    for (index, entry) in items(&metadata["managedFields"]) {
        if !matches!(entry["operation"].as_str(), Some("Apply" | "Update")) {
            let message = "must have the operation Apply or Update";
            checks.refuse(&at.key("managedFields").index(index), ViolationKind::Metadata, message);
        }
    }
    check_common(&metadata, &at, checks);
}

fn check_common(metadata: &Value, at: &LazyPath, checks: &mut Checks) {
    text(&metadata["namespace"], &at.key("namespace"), names::label, checks);
    for (key, value) in entries(&metadata["labels"]) {
        let at = at.key("labels");
        if let Some(violation) = map_key(key, &at.key(key), checks)
            && !key.is_empty()
            && !key.contains('/')
        {
            misspelt(key, 63, &at, BAD_KEY, violation);
        }
        if let Some((value, violation)) = text(value, &at.key(key), names::label_value, checks) {
            misspelt(value, 63, &at, BAD_LABEL, violation);
        }
    }
    check_annotations(&metadata["annotations"], &at.key("annotations"), checks);
    check_finalizers(&metadata["finalizers"], &at.key("finalizers"), checks);
    check_owners(&metadata["ownerReferences"], &at.key("ownerReferences"), checks);
}

fn check_annotations(annotations: &Value, at: &LazyPath, checks: &mut Checks) {
    let mut bytes = 0;
    for (key, value) in entries(annotations) {
        map_key(&key.to_lowercase(), &at.key(key), checks);
        bytes += key.len() + value.as_str().map_or(0, str::len);
    }
    if bytes > ANNOTATION_BYTES {
        checks.refuse(
            at,
            ViolationKind::TooLarge,
            format!("must total at most {ANNOTATION_BYTES} bytes, not {bytes}"),
        );
    }
}

fn check_finalizers(finalizers: &Value, at: &LazyPath, checks: &mut Checks) {
    for (index, finalizer) in items(finalizers) {
        text(finalizer, &at.index(index), names::qualified, checks);
    }
    if ["orphan", "foregroundDeletion"]
        .iter()
        .all(|name| items(finalizers).any(|(_, finalizer)| finalizer == name))
    {
        checks.refuse(
            at,
            ViolationKind::Metadata,
            "must not hold both `orphan` and `foregroundDeletion`",
        );
    }
}

fn check_owners(owners: &Value, at: &LazyPath, checks: &mut Checks) {
    let api_version = |text: &str| {
        (text.ends_with('/') || text.matches('/').count() > 1)
            .then_some("must be `group/version` or `version`")
    };
    for (index, owner) in items(owners) {
        let at = at.index(index);
        for key in ["apiVersion", "kind", "name", "uid"].into_iter().filter(|key| owner[key] == "")
        {
            checks.refuse(&at.key(key), ViolationKind::Required, "is required");
        }
        text(&owner["apiVersion"], &at.key("apiVersion"), api_version, checks);
        if owner["apiVersion"] == "v1" && owner["kind"] == "Event" {
            checks.refuse(&at, ViolationKind::Metadata, "must not be an Event");
        }
    }
    if items(owners).filter(|(_, owner)| owner["controller"] == true).count() > 1 {
        checks.refuse(at, ViolationKind::Metadata, "must have at most one controller");
    }
}

/// Checks a string, and gives it back with its violation if it is refused. Anything else is absent,
/// or was reported when it was decoded.
fn text<'a>(
    value: &'a Value,
    at: &LazyPath,
    check: impl Fn(&str) -> Fault,
    checks: &'a mut Checks,
) -> Option<(&'a str, &'a mut Violation)> {
    let text = value.as_str()?;
    let message = check(text).map(|fault| format!("is {}, but {fault}", brief(value)))?;
    Some((text, checks.refuse(at, ViolationKind::Metadata, message)))
}

fn map_key<'c>(key: &str, at: &LazyPath, checks: &'c mut Checks) -> Option<&'c mut Violation> {
    let fault = names::qualified(key)?;
    Some(checks.refuse(at, ViolationKind::Forbidden, format!("is not a valid key: it {fault}")))
}

/// Words a violation, unless the text is also too long.
fn misspelt(text: &str, longest: usize, at: &LazyPath, words: &str, violation: &mut Violation) {
    let path = at.path();
    let pass = if path.segments().len() == 2 { Pass::Metadata } else { Pass::EmbeddedResources };
    if text.len() <= longest {
        violation.in_words(|_| [FieldError::invalid(pass, &path, text, words)]);
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}
