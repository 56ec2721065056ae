//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use hyper::StatusCode;
use hyper::header::CONTENT_TYPE;
use tokio::sync::watch;

use crate::cluster::Active;
use crate::http::Phase;
use crate::metrics::Metrics;
use crate::tls::ServingCertificate;

struct Ops {
    active: watch::Receiver<Arc<Active>>,
    certificate: ServingCertificate,
    phase: watch::Receiver<Phase>,
    metrics: Arc<Metrics>,
    /// Once filled, caches never make a replica unready again. What empties one, a new policy or
    /// an absent API server, comes to every replica at once.
    caches_have_filled: AtomicBool,
}

pub(crate) fn router(
    active: watch::Receiver<Arc<Active>>,
    certificate: ServingCertificate,
    phase: watch::Receiver<Phase>,
    metrics: Arc<Metrics>,
) -> Router {
    let ops = Ops { active, certificate, phase, metrics, caches_have_filled: false.into() };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .with_state(Arc::new(ops))
}

async fn readiness(State(ops): State<Arc<Ops>>) -> (StatusCode, String) {
    match ops.why_not_ready() {
        None => (StatusCode::OK, "ok\n".into()),
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, why + "\n"),
    }
}

async fn scrape(State(ops): State<Arc<Ops>>) -> impl IntoResponse {
    let prunes = ops.active.borrow().caches.profile_crd_prunes();
    ops.metrics.profile_crd_prunes.set(prunes.into());
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(CONTENT_TYPE, format)], ops.metrics.render())
}

impl Ops {
    fn why_not_ready(&self) -> Option<String> {
        if *self.phase.borrow() != Phase::Serving {
            return Some("shutting down".into());
        }
        if !self.caches_have_filled.load(Relaxed) {
            let unfilled = self.active.borrow().caches.unfilled();
            if !unfilled.is_empty() {
                return Some(format!("waiting to list {}", unfilled.join(", ")));
            }
            self.caches_have_filled.store(true, Relaxed);
        }
        (!self.certificate.is_set()).then(|| "waiting for the certificate".into())
    }
}
