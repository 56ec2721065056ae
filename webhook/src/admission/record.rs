//! The log's line for each review. It never holds the object, whose `env` may have secrets in it.

use credhook_policy::{Decision, Outcome};
use serde::Serialize;

use super::review::{Review, Subject};
use crate::metrics::RequestLabels;

#[derive(Serialize)]
struct Record<'a> {
    uid: &'a str,
    endpoint: &'a str,
    operation: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    result: &'a str,
    rules: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<&'a str>,
}

pub(super) fn log(labels: &RequestLabels, review: &Review<'_>, decision: &Decision) {
    let name = match &review.subject {
        Subject::NewPod(pod) => pod.name(),
        Subject::Profile { new, .. } => new.name(),
        _ => "",
    };
    let applied = decision.steps.iter().filter(|step| step.outcome == Outcome::Applied);
    let record = Record {
        uid: &review.head.uid,
        endpoint: labels.endpoint,
        operation: clipped(&review.head.operation),
        kind: labels.kind,
        namespace: clipped(&review.head.namespace),
        name: clipped(name),
        result: labels.result,
        rules: applied.map(|step| &*step.rule).collect::<Vec<_>>().join(","),
        warnings: (!decision.warnings.is_empty()).then(|| decision.warnings.join("; ")),
        refusal: decision.refusal.as_deref(),
    };
    crate::log::frequent("review", &record);
}

/// Names are not yet validated, and so can be of any length.
fn clipped(name: &str) -> &str {
    name.get(..name.floor_char_boundary(253)).unwrap_or_default()
}
