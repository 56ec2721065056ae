//! Admission requests: each gets a 4xx or an answer, whose patch only adds, applies, and is needed
//! once.

#![no_main]

use std::sync::LazyLock;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use credhook_policy::Policy;
use json_patch::{Patch, PatchOperation};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt as _;

/// It has a rule of every kind.
const POLICY: &str = include_str!("../../examples/credhook/policy.yaml");

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
static WEBHOOK: LazyLock<Router> =
    LazyLock::new(|| credhook::fuzzing::endpoints(Policy::parse(POLICY).unwrap()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    post("/validate", input);
    post("/mutate", input);
    // The API server sends no key twice, and which of two a patch means is not defined.
    let Ok(mut review) = serde_json::from_slice::<Value>(input) else { return };
    let Some(patch) = patch_for(&review.to_string()) else { return };
    assert!(patch.iter().all(|operation| matches!(operation, PatchOperation::Add(_))));
    let Some(object) = review.pointer_mut("/request/object") else { return };
    json_patch::patch(object, &patch).unwrap_or_else(|error| panic!("{error}: {patch}"));
    assert_eq!(patch_for(&review.to_string()), None);
});

fn patch_for(review: &str) -> Option<Patch> {
    let answer = post("/mutate", review.as_bytes())?;
    let patch = BASE64_STANDARD.decode(answer["response"]["patch"].as_str()?).unwrap();
    Some(serde_json::from_slice(&patch).unwrap())
}

fn post(endpoint: &str, body: &[u8]) -> Option<Value> {
    RUNTIME.block_on(async {
        let request = Request::post(endpoint).body(Body::from(body.to_vec())).unwrap();
        let response = WEBHOOK.clone().oneshot(request).await.unwrap();
        if response.status().is_client_error() {
            return None;
        }
        assert_eq!(response.status(), 200);
        let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        Some(serde_json::from_slice(&body).unwrap())
    })
}
