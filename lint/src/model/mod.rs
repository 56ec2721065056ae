//! What every step shares.

pub(crate) mod difference;
mod document;
mod finding;
pub(crate) mod image;
mod kubernetes;
mod memo;
pub(crate) mod placeholder;
mod reason;
mod rule;
pub(crate) mod secrets;
mod source;
pub(crate) mod test_run;
mod unchecked;

pub(crate) use document::{Document, DocumentId, Overwrite};
pub(crate) use finding::{Basis, Edit, Finding, Fix, Found, Related, Severity};
pub(crate) use kubernetes::Range;
pub(crate) use memo::Memo;
pub(crate) use reason::Reason;
pub(crate) use rule::{About, Example, Rule, Sample};
pub(crate) use secrets::Secrets;
pub(crate) use source::{Place, Source};
pub(crate) use unchecked::{Cause, Hides, Unchecked};
