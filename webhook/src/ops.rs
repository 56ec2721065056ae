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
use tracing_appender::non_blocking::ErrorCounter;

use crate::cluster::Active;
use crate::http::Phase;
use crate::metrics::Metrics;
use crate::tls::ServingCertificate;

pub(crate) struct Ops {
    pub(crate) active: watch::Receiver<Arc<Active>>,
    pub(crate) certificate: ServingCertificate,
    pub(crate) phase: watch::Receiver<Phase>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) dropped_log_lines: ErrorCounter,
    pub(crate) has_synced: Arc<AtomicBool>,
    /// Once filled, caches never make a replica unready again. What empties one, a new policy or
    /// an absent API server, comes to every replica at once.
    pub(crate) caches_have_filled: AtomicBool,
}

pub(crate) fn router(ops: Ops) -> Router {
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
    let counted = &ops.metrics.dropped_log_lines;
    counted.inc_by((ops.dropped_log_lines.dropped_lines() as u64).saturating_sub(counted.get()));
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
            if !self.has_synced.load(Relaxed) {
                return Some("waiting to sync the pull secrets".into());
            }
            self.caches_have_filled.store(true, Relaxed);
        }
        (!self.certificate.is_set()).then(|| "waiting for the certificate".into())
    }
}
