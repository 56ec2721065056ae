//! What stops the server before it validates anything: wrong types, and unknown keys.

use crdlint_manifest::{Path, Segment};

use super::{Problem, did_you_mean};
use crate::lazy_path::LazyPath;
use crate::{Api, Crd, Misread, MisreadKind, metadata};

/// Keys of `v1beta1`, and what became of each in `v1`.
const MOVED: [(&str, &str); 7] = [
    ("version", "list it in `spec.versions`"),
    ("validation", "give each of `spec.versions` its own `schema`"),
    ("subresources", "give each of `spec.versions` its own `subresources`"),
    ("additionalPrinterColumns", "give each of `spec.versions` its own `additionalPrinterColumns`"),
    ("JSONPath", "spell it `jsonPath`"),
    ("webhookClientConfig", "move it to `webhook.clientConfig`"),
    ("conversionReviewVersions", "move it to `webhook.conversionReviewVersions`"),
];

pub(super) fn problems(crd: &Crd) -> Vec<Problem> {
    let mut problems: Vec<_> =
        crd.misreads.iter().filter_map(|misread| problem(crd, misread)).collect();
    let decoded = metadata::decode(&mut crd.metadata.clone(), &LazyPath::Root.key("metadata"));
    problems.extend(decoded.checks.violations.into_iter().map(super::identity::in_metadata));
    problems.extend(
        decoded
            .dropped
            .iter()
            .filter(|_| crd.api == Api::V1)
            .map(|path| unknown(path, "field", &[])),
    );
    problems
}

fn problem(crd: &Crd, Misread { path, kind }: &Misread) -> Option<Problem> {
    match *kind {
        MisreadKind::WrongType { expected } => Some(wrong_type(path, expected)),
        _ if !is_strict(crd, path) => None,
        MisreadKind::UnknownKeyword { known } => Some(unknown(path, "keyword", known)),
        MisreadKind::UnknownField { known } => {
            Some(leftover(path).unwrap_or_else(|| unknown(path, "field", known)))
        }
    }
}

/// Strict decoding is newer than `v1beta1`, and does not see below `items` or
/// `additionalProperties`.
fn is_strict(crd: &Crd, path: &Path) -> bool {
    let is_wildcard = |segment: &Segment| matches!(segment, Segment::AnyItem | Segment::AnyValue);
    let mut places = crd.versions.iter().filter_map(|version| version.object_path(path));
    crd.api == Api::V1 && !places.any(|place| place.segments().iter().any(is_wildcard))
}

fn wrong_type(path: &Path, expected: &str) -> Problem {
    let help = match path.last_key() {
        Some("required") => Some("list the field's name in its parent's `required`"),
        Some("exclusiveMinimum") => {
            Some("put the number in `minimum`, and set `exclusiveMinimum: true`")
        }
        Some("exclusiveMaximum") => {
            Some("put the number in `maximum`, and set `exclusiveMaximum: true`")
        }
        Some("type") => {
            Some("name one type; for more, use `nullable` or `x-kubernetes-int-or-string`")
        }
        _ => None,
    };
    let what = path.last_key().map_or_else(|| "this".to_owned(), |key| format!("`{key}`"));
    Problem {
        path: path.clone(),
        message: format!("{what} must be {expected}"),
        help: help.map(str::to_owned),
    }
}

fn leftover(path: &Path) -> Option<Problem> {
    let (key, help) = MOVED.iter().find(|(key, _)| path.last_key() == Some(key))?;
    let message = format!("`{key}` is in its v1beta1 form, which v1 does not know");
    Some(Problem { path: path.clone(), message, help: Some((*help).to_owned()) })
}

fn unknown(path: &Path, noun: &str, known: &[&str]) -> Problem {
    let key = path.last_key().unwrap_or_default();
    let help = did_you_mean(key, known.iter().copied());
    Problem {
        path: path.clone(),
        message: format!("`{key}` is not a {noun} that the server knows"),
        help,
    }
}
