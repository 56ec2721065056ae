//! `/mutate` and `/validate`: from a request's body to a decision, and back.

mod crd;
mod response;
mod review;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use credhook_policy::{Decision, Outcome, Owner, ProfileWrite};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{StatusCode, Uri};
use k8s_openapi::api::core::v1::ObjectReference;
use tokio::sync::watch;

use crate::certs::duration;
use crate::cluster::Active;
use crate::events::{self, Events};
use crate::http::{BodyReader, Rejection};
use crate::metrics::{Metrics, RequestLabels};
use review::{Review, Subject};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

struct Webhook {
    active: watch::Receiver<Arc<Active>>,
    bodies: BodyReader,
    metrics: Arc<Metrics>,
    events: Arc<Events>,
}

#[derive(Clone, Copy, PartialEq)]
enum Endpoint {
    Mutate,
    Validate,
}

impl Endpoint {
    fn name(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

pub(crate) fn router(
    active: watch::Receiver<Arc<Active>>,
    metrics: Arc<Metrics>,
    events: Arc<Events>,
) -> Router {
    let handler = |endpoint| {
        post(async move |State(webhook): State<Arc<Webhook>>, request: Request| {
            webhook.handle(endpoint, request).await
        })
    };
    Router::new()
        .route("/mutate", handler(Endpoint::Mutate))
        .route("/validate", handler(Endpoint::Validate))
        .with_state(Arc::new(Webhook { active, bodies: BodyReader::new(), metrics, events }))
}

impl Webhook {
    async fn handle(&self, endpoint: Endpoint, request: Request) -> Response {
        let start = Instant::now();
        match self.answer(endpoint, request, start).await {
            Ok(json) => ([(CONTENT_TYPE, JSON)], Body::from(json)).into_response(),
            Err((status, error)) => {
                let endpoint = endpoint.name();
                let labels = RequestLabels { endpoint, kind: "other", result: "rejected" };
                self.metrics.count_request(&labels, &[], start.elapsed());
                tracing::warn!(endpoint, status = status.as_u16(), error, "request rejected");
                (status, error + "\n").into_response()
            }
        }
    }

    async fn answer(
        &self,
        endpoint: Endpoint,
        request: Request,
        start: Instant,
    ) -> Result<Vec<u8>, Rejection> {
        let uri = request.uri().clone();
        let body = self.bodies.read(request.into_body()).await?;
        let malformed =
            |why| (StatusCode::BAD_REQUEST, format!("malformed AdmissionReview: {why}"));
        let review = Review::parse(&body.bytes).map_err(malformed)?;
        let active = self.active.borrow().clone();
        let decision = decide(&active, endpoint, &review, || start + patience(&uri)).await;
        let json = response::respond(&review.head, &decision);
        let labels = labels(endpoint, &review, &decision);
        self.metrics.count_request(&labels, &decision.steps, start.elapsed());
        log(&labels, &review, &decision);
        report_skips(&self.events, &review, &decision);
        Ok(json)
    }
}

/// Most of the time that the API server says it will wait, so that the answer still reaches it.
fn patience(uri: &Uri) -> Duration {
    let timeout = uri.query().and_then(|query| duration(query.strip_prefix("timeout=")?).ok());
    timeout.unwrap_or(Duration::from_secs(10)).min(Duration::from_secs(30)) * 4 / 5
}

async fn decide(
    active: &Active,
    endpoint: Endpoint,
    review: &Review<'_>,
    deadline: impl FnOnce() -> Instant,
) -> Decision {
    let head = &review.head;
    match (&review.subject, endpoint) {
        (Subject::NewPod(pod), Endpoint::Mutate) => active.admit_pod(pod, &head.namespace).await,
        (Subject::HugePod, Endpoint::Mutate) => {
            let mut decision = Decision::default();
            decision.warnings.push("credhook: the pod is too large to patch".into());
            decision
        }
        (Subject::Profile { new, old }, _) => {
            let is_last_word = endpoint == Endpoint::Validate;
            let pruning =
                Box::pin(active.profile_pruning(&head.version, old.is_some(), is_last_word)).await;
            let write =
                ProfileWrite { new, old: old.as_ref(), user: &head.user, pruning: &pruning };
            match endpoint {
                Endpoint::Mutate => active.policy.default_profile(&write),
                Endpoint::Validate => active.policy.validate_profile(&write),
            }
        }
        (Subject::Crd { new, old }, Endpoint::Validate) => {
            Box::pin(crd::guard(active, new, old, deadline().into())).await
        }
        _ => Decision::default(),
    }
}

fn labels(endpoint: Endpoint, review: &Review<'_>, decision: &Decision) -> RequestLabels {
    let kind = match review.subject {
        Subject::NewPod(_) | Subject::HugePod | Subject::OldPod => "Pod",
        Subject::Profile { .. } => "Profile",
        Subject::Crd { .. } => "CustomResourceDefinition",
        Subject::Other => "other",
    };
    let result = match (&decision.refusal, &decision.patch) {
        (Some(_), _) => "refused",
        (None, Some(_)) => "patched",
        (None, None) => "allowed",
    };
    RequestLabels { endpoint: endpoint.name(), kind, result }
}

/// The line never holds the object, whose `env` may have secrets in it.
fn log(labels: &RequestLabels, review: &Review<'_>, decision: &Decision) {
    let name = match &review.subject {
        Subject::NewPod(pod) => pod.name(),
        Subject::Profile { new, .. } => new.name(),
        Subject::Crd { new, .. } => new.name(),
        _ => "",
    };
    let rules = |is_audit| {
        let applied = decision.steps.iter().filter(|step| step.outcome == Outcome::Applied);
        let names = applied.filter(|step| step.is_audit == is_audit).map(|step| &*step.rule);
        names.collect::<Vec<_>>().join(",")
    };
    tracing::info!(
        uid = &*review.head.uid,
        endpoint = labels.endpoint,
        operation = clipped(&review.head.operation),
        kind = labels.kind,
        namespace = clipped(&review.head.namespace),
        name = clipped(name),
        result = labels.result,
        rules = rules(false),
        audited = Some(rules(true)).filter(|names| !names.is_empty()),
        warnings = (!decision.warnings.is_empty()).then(|| decision.warnings.join("; ")),
        refusal = decision.refusal,
        "review"
    );
}

/// The request's warnings go to a controller as often as to a person, and it drops them.
fn report_skips(events: &Events, review: &Review<'_>, decision: &Decision) {
    let namespace = clipped(&review.head.namespace);
    let skips = decision.steps.iter().filter(|step| step.outcome == Outcome::Skipped);
    for step in skips.filter(|step| !step.is_audit && !review.head.is_dry_run) {
        let about = match &review.subject {
            Subject::NewPod(pod) => match pod.controller() {
                Some(Owner { api_version, kind, name, uid, .. }) => ObjectReference {
                    uid: Some(clipped(&uid).into()),
                    ..events::object(
                        clipped(&api_version),
                        clipped(&kind),
                        namespace,
                        clipped(&name),
                    )
                },
                None => events::object("v1", "Pod", namespace, clipped(pod.name())),
            },
            Subject::Profile { new, .. } => {
                events::object("kubeflow.org/v1", "Profile", "", clipped(new.name()))
            }
            _ => return,
        };
        events.warn(about, "RuleSkipped", format!("rule {}: {}", step.rule, step.reason));
    }
}

/// Names are not yet validated, and so can be of any length.
fn clipped(name: &str) -> &str {
    name.get(..name.floor_char_boundary(253)).unwrap_or_default()
}
