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
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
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
    };
    let reply = Reply { api_version: &request.api_version, kind: "AdmissionReview", response };
    let patch = decision.patch.as_deref();
    let mut json = Vec::with_capacity(256 + patch.map_or(0, encoded_length));
    // Cannot fail: the target is memory, and there are no maps.
    let _ = serde_json::to_writer(&mut json, &reply);
    if let Some(patch) = patch {
        add_patch(&mut json, patch);
    }
    json
}

/// Adds to `response`, which is last in `json`. The patch is most of an answer, and serde would
/// search all its base64 for something to escape.
fn add_patch(json: &mut Vec<u8>, patch: &str) {
    json.truncate(json.len() - "}}".len());
    json.extend_from_slice(br#","patchType":"JSONPatch","patch":""#);
    let start = json.len();
    json.resize(start + encoded_length(patch), 0);
    // Cannot fail: the room is exact.
    let _ = BASE64_STANDARD.encode_slice(patch, &mut json[start..]);
    json.extend_from_slice(br#""}}"#);
}

fn encoded_length(patch: &str) -> usize {
    patch.len().div_ceil(3) * 4
}
