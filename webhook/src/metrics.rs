//! What `/metrics` reports.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use credhook_policy::Step;
use prometheus_client::encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

/// Every label's values come from the code or the policy, never from a request.
pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<RequestLabels, Counter>,
    decisions: Family<DecisionLabels, Counter>,
    latency: Histogram,
    pub(crate) cache_misses: Counter,
    pub(crate) watch_failures: Counter,
    pub(crate) stale_caches: Gauge,
    pub(crate) secret_sync_failures: Counter,
    pub(crate) token_renewal_failures: Counter,
    pub(crate) dropped_log_lines: Counter,
    pub(crate) policy_is_pending: Gauge,
    pub(crate) policy_reload_failures: Counter,
    pub(crate) policy_is_stale: Gauge,
    pub(crate) certificate_reload_failures: Counter,
    pub(crate) certificate_expiry: Gauge,
    pub(crate) profile_crd_prunes: Gauge,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
pub(crate) struct RequestLabels {
    pub(crate) endpoint: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) result: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct DecisionLabels {
    rule: RuleName,
    outcome: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct RuleName(Arc<str>);

impl EncodeLabelValue for RuleName {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> fmt::Result {
        encoder.write_str(&self.0)
    }
}

const LATENCY_BUCKETS: [f64; 11] =
    [0.000_05, 0.000_1, 0.000_25, 0.000_5, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0];

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix("credhook");
        let latency = Histogram::new(LATENCY_BUCKETS);
        registry.register("request_duration_seconds", "Time to answer a review", latency.clone());
        let r = &mut registry;
        Self {
            latency,
            requests: add(r, "requests", "Reviews, by endpoint, kind and result"),
            decisions: add(r, "decisions", "What each rule did"),
            cache_misses: add(r, "cache_misses", "Lookups that had to ask the API server"),
            watch_failures: add(r, "watch_failures", "Failures to list or watch the cluster"),
            secret_sync_failures: add(r, "secret_sync_failures", "Failures to sync a pull secret"),
            stale_caches: add(r, "stale_caches", "Watches that have failed and are not yet back"),
            token_renewal_failures: add(r, "token_renewal_failures", "Failures to get a token"),
            dropped_log_lines: add(r, "dropped_log_lines", "Lines that the log had no room for"),
            policy_is_pending: add(r, "policy_pending", "1 while a namespace awaits a new Secret"),
            policy_reload_failures: add(r, "policy_reload_failures", "Policy changes refused"),
            policy_is_stale: add(r, "policy_stale", "1 while the policy file is refused"),
            certificate_reload_failures: add(
                r,
                "certificate_reload_failures",
                "Failures to load or renew the certificate",
            ),
            certificate_expiry: add(
                r,
                "certificate_expiry_timestamp_seconds",
                "When the served certificate expires, in Unix time",
            ),
            profile_crd_prunes: add(r, "profile_crd_prunes", "1 while it prunes plugin specs"),
            registry,
        }
    }

    pub(crate) fn count_request(&self, labels: &RequestLabels, steps: &[Step], took: Duration) {
        self.requests.get_or_create(labels).inc();
        self.latency.observe(took.as_secs_f64());
        for step in steps {
            let (rule, outcome) = (RuleName(step.rule.clone()), step.label());
            self.decisions.get_or_create(&DecisionLabels { rule, outcome }).inc();
        }
    }

    /// In the OpenMetrics text format.
    pub(crate) fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut text, &self.registry);
        text
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
