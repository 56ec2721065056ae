//! What every step shares.

pub(crate) mod difference;
mod document;
mod finding;
mod kubernetes;
mod memo;
pub(crate) mod placeholder;
pub(crate) mod rule;
mod source;
pub(crate) mod test_run;
mod unchecked;
mod verdict;

pub(crate) use document::{Document, DocumentId, Overwrite};
pub(crate) use finding::{Edit, Finding, Fix, Related, Severity};
pub(crate) use kubernetes::Range;
pub(crate) use memo::Memo;
pub(crate) use rule::{Example, Rule, Sample};
pub(crate) use source::{Place, Source};
pub(crate) use unchecked::{Cause, Hides, Unchecked};
pub(crate) use verdict::{Coverage, Verdict};
