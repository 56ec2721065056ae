//! What the targets in `fuzz/` need and the public interface does not reach.

use std::sync::Arc;

use credhook_policy::Policy;
use tokio::sync::watch;

use crate::metrics::Metrics;
use crate::{admission, cluster};

/// The endpoints of a standalone webhook, without TLS or a socket. Call it within a runtime.
pub fn endpoints(policy: Policy) -> axum::Router {
    let metrics = Arc::new(Metrics::new());
    let (_, policies) = watch::channel(Arc::new(policy));
    let active = cluster::follow_policy(policies, None, Arc::clone(&metrics));
    admission::router(active, metrics, Arc::default())
}
