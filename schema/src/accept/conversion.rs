//! `spec.conversion`.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::Problems;
use crate::format::Uri;
use crate::lazy_path::LazyPath;
use crate::model::{Service, WebhookClient};
use crate::names::{self, Fault};
use crate::{Api, Crd};

/// Go does not mind stray bits in the last digit.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) fn check(crd: &Crd, problems: &mut Problems) {
    let conversion = &crd.conversion;
    let spec = LazyPath::Root.key("spec");
    let at = spec.key("conversion");
    problems.choice(&at.key("strategy"), "`strategy`", &conversion.strategy, &["None", "Webhook"]);
    let (webhook, client_key) = match crd.api {
        Api::V1 => (at.key("webhook"), "clientConfig"),
        Api::V1beta1 => (at, "webhookClientConfig"),
    };
    if !crd.converts_by_webhook() {
        if conversion.client.is_some() || !conversion.review_versions.is_empty() {
            problems.add(&webhook, "a conversion webhook's settings need `strategy: Webhook`");
        }
        return;
    }
    if crd.preserve_unknown_fields {
        problems.add(
            &at.key("strategy"),
            "`strategy: Webhook` needs `spec.preserveUnknownFields: false`",
        );
    }
    match &conversion.client {
        Some(client) => check_client(client, &webhook.key(client_key), problems),
        None => problems
            .add(&webhook.key(client_key), format!("`strategy: Webhook` needs a `{client_key}`")),
    }
    check_review_versions(
        &conversion.review_versions,
        &webhook.key("conversionReviewVersions"),
        problems,
    );
}

fn check_client(client: &WebhookClient, at: &LazyPath, problems: &mut Problems) {
    match (&client.url, &client.service) {
        (Some(url), None) => problems.name(&at.key("url"), "`url`", url, url_fault),
        (None, Some(service)) => check_service(service, &at.key("service"), problems),
        _ => problems.add(at, "a conversion webhook needs exactly one of `url` and `service`"),
    }
    if BASE64.decode(client.ca_bundle.replace(['\r', '\n'], "")).is_err() {
        problems.add(&at.key("caBundle"), "`caBundle` must be base64");
    }
}

fn url_fault(url: &str) -> Fault {
    let (request, fragment) = url.split_once('#').unwrap_or((url, ""));
    let is_plain = |uri: Uri| {
        uri.scheme.eq_ignore_ascii_case("https")
            && !uri.host.is_empty()
            && !uri.has_user
            && uri.query.is_empty()
    };
    (!fragment.is_empty() || !Uri::parse(request).is_some_and(is_plain))
        .then_some("must be `https://host/path`, with no user, query or fragment")
}

fn check_service(service: &Service, at: &LazyPath, problems: &mut Problems) {
    problems.name(&at.key("name"), "the service's `name`", &service.name, |_| None);
    problems.name(&at.key("namespace"), "the service's `namespace`", &service.namespace, |_| None);
    if service.port.is_some_and(|port| !(1..=u16::MAX.into()).contains(&port)) {
        problems.add(&at.key("port"), "the service's `port` must be from 1 to 65535");
    }
    let is_valid =
        |steps: &str| steps.split_terminator('/').all(|step| names::subdomain(step).is_none());
    if !service.path.is_empty() && !service.path.strip_prefix('/').is_some_and(is_valid) {
        let message =
            "the service's `path` must start with `/`, and each step must be a lower-case DNS name";
        problems.add(&at.key("path"), message);
    }
}

fn check_review_versions(versions: &[String], at: &LazyPath, problems: &mut Problems) {
    if !versions.iter().any(|version| version == "v1" || version == "v1beta1") {
        problems.add(at, "`conversionReviewVersions` must list v1 or v1beta1");
    }
    let mut seen = std::collections::HashSet::new();
    for (index, version) in versions.iter().enumerate() {
        let repeated = (!seen.insert(version)).then_some("must be listed only once");
        problems.name(&at.index(index), "a review version", version, |name| {
            names::identifier(name).or(repeated)
        });
    }
}
