//! The model of one API server, and all that it remembers between questions.

use std::sync::Arc;

use crate::pattern::Patterns;
use crate::witness::Explorations;

/// Answers as an API server would. A clone is the same server, and threads may share one.
///
/// It keeps the patterns that it has compiled, and compiles only 32 very large ones. [`Crd::admit`],
/// [`Crd::problems`] and [`Comparison::new`] each use a new server, so hold one to ask many questions.
///
/// [`Crd::admit`]: crate::Crd::admit
/// [`Crd::problems`]: crate::Crd::problems
/// [`Comparison::new`]: crate::Comparison::new
#[derive(Clone, Default)]
pub struct ApiServer {
    pub(crate) patterns: Arc<Patterns>,
    pub(crate) explorations: Arc<Explorations>,
}

impl std::fmt::Debug for ApiServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApiServer").finish_non_exhaustive()
    }
}
