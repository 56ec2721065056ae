//! Custom resources.

use crdlint_schema::Unknowns;

use crate::source::Document;

/// A custom resource.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub document: Document,
    /// A patch or a template adds to it, so what it lacks proves nothing.
    pub is_partial: bool,
    /// Its placeholders.
    pub unknowns: Unknowns,
}

impl Object {
    pub fn name(&self) -> &str {
        self.document.name().unwrap_or("(unnamed)")
    }
}
