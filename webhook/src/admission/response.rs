//! The AdmissionReview that is sent back.

use base64::prelude::{BASE64_STANDARD, Engine};
use credhook_policy::Decision;
use serde::Serialize;

use super::review::Head;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct Status<'a> {
    code: u16,
    reason: &'a str,
    message: &'a str,
}

/// The JSON of the answer to a request.
pub(super) fn respond(request: &Head<'_>, decision: &Decision) -> Vec<u8> {
    let status = |message| Status { code: 403, reason: "Forbidden", message };
    let response = Response {
        uid: &request.uid,
        allowed: decision.refusal.is_none(),
        status: decision.refusal.as_deref().map(status),
        warnings: &decision.warnings,
        patch_type: decision.patch.as_ref().map(|_| "JSONPatch"),
        patch: decision.patch.as_ref().map(|patch| BASE64_STANDARD.encode(patch)),
    };
    let reply = Reply { api_version: &request.api_version, kind: "AdmissionReview", response };
    // Only a map with keys that are not strings can fail, and there is none.
    serde_json::to_vec(&reply).unwrap_or_default()
}
