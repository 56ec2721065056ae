//! What checking a policy can find wrong.

use crdlint_manifest::Path;

/// A mistake in the policy that takes more than one value to see.
pub(crate) struct Fault {
    pub(crate) path: Path,
    pub(crate) cause: String,
}

impl Fault {
    pub(crate) fn at(path: impl Into<Path>, cause: impl Into<String>) -> Self {
        Self { path: path.into(), cause: cause.into() }
    }

    pub(crate) fn below(self, parent: &Path) -> Self {
        Self { path: parent.join(&self.path), ..self }
    }
}
