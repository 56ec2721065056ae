//! Whether a decision is acted on.

use serde::{Deserialize, Serialize};

/// The value of a `mode` key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Mode {
    #[default]
    Enforce,
    /// Decide, log and count, but patch and refuse nothing.
    Audit,
}

impl Mode {
    /// A part's mode within the whole policy's. Audit wins, so that one line switches all off.
    pub(crate) fn within(self, policy: Self) -> Self {
        if policy == Self::Audit { policy } else { self }
    }
}
