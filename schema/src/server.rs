//! The model of one API server, and all that it remembers between questions.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::pattern::Patterns;
use crate::witness::Explorations;
use crate::{Feature, Kubernetes};

/// Answers as an API server would, by default one of Kubernetes 1.34. A clone is the same server,
/// and threads may share one.
///
/// It keeps the patterns that it has compiled, and compiles only 32 very large ones.
#[derive(Clone, Default)]
pub struct ApiServer {
    version: Kubernetes,
    /// The minor version of the newest feature that an answer has rested on.
    relied_on: Arc<AtomicU8>,
    /// A rule that stops with an error passes. No real server does that.
    pub(crate) forgives_rule_errors: bool,
    pub(crate) patterns: Arc<Patterns>,
    pub(crate) explorations: Arc<Explorations>,
}

impl ApiServer {
    /// A server of another version, which shares this one's compiled patterns.
    #[must_use]
    pub fn with_version(&self, version: Kubernetes) -> Self {
        Self { version, relied_on: Arc::default(), ..self.clone() }
    }

    pub(crate) fn forgiving_rule_errors(&self) -> Self {
        Self { forgives_rule_errors: true, ..self.clone() }
    }

    /// The version that it answers as.
    pub fn version(&self) -> Kubernetes {
        self.version
    }

    /// Ask only where the answer matters: each yes costs [`Self::problems_by_version`] a pass.
    pub(crate) fn has(&self, feature: Feature) -> bool {
        let has = feature.since() <= self.version;
        if has {
            self.relied_on.fetch_max(feature.since().minor(), Ordering::Relaxed);
        }
        has
    }

    /// Whether an older version would have given every answer that this server has given.
    pub(crate) fn speaks_for(&self, older: Kubernetes) -> bool {
        self.relied_on.load(Ordering::Relaxed) <= older.minor()
    }
}

impl std::fmt::Debug for ApiServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApiServer").field("version", &self.version).finish_non_exhaustive()
    }
}
