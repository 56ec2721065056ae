//! Registers admission webhooks, and plays those of others.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{Authority, Client, serve};

/// Registers a webhook, which mutates if its URL ends in `/mutate`. `webhook` has the `rules` and
/// the selectors.
///
/// It takes a moment to come into force. A failed call fails the request, so that tests see it.
pub(crate) fn register(admin: &Client, name: &str, url: &str, ca: &Authority, mut webhook: Value) {
    let kind = if url.ends_with("/mutate") { "mutating" } else { "validating" };
    webhook["name"] = "test.credhook.io".into();
    webhook["clientConfig"] = json!({"url": url, "caBundle": BASE64_STANDARD.encode(ca.pem())});
    webhook["admissionReviewVersions"] = json!(["v1"]);
    webhook["sideEffects"] = "None".into();
    webhook["failurePolicy"] = "Fail".into();
    webhook["timeoutSeconds"] = 30.into();
    let collection = format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations");
    admin.create(&collection, &json!({"metadata": {"name": name}, "webhooks": [webhook]})).ok();
}

/// Plays a webhook at `/mutate` or `/validate`. `respond` turns a request into its response, whose
/// `patch` is a plain JSON Patch. Mutating webhooks run in the order of their names.
pub fn stand_in_webhook(
    admin: &Client,
    (name, path): (&str, &str),
    webhook: Value,
    respond: impl Fn(&Value) -> Value + Send + 'static,
) {
    let authority = Authority::generate();
    let address = serve(Some(authority.issue()), move |request| {
        let mut review: Value = serde_json::from_str(&request.body).expect("a review");
        let mut response = respond(&review["request"]);
        response["uid"] = review["request"]["uid"].clone();
        if let Some(patch) = response.get("patch").map(Value::to_string) {
            response["patch"] = BASE64_STANDARD.encode(patch).into();
            response["patchType"] = "JSONPatch".into();
        }
        review["response"] = response;
        review
    });
    register(admin, name, &format!("https://{address}{path}"), &authority, webhook);
}
