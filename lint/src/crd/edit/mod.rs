//! Changes a manifest by rewriting only the bytes that must change.

mod apply;
mod fixes;
mod generator;
mod patch;
mod save;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use apply::{Applied, apply};
pub(crate) use fixes::{lift, preserve, rename};
pub(crate) use generator::reminder;
pub(crate) use patch::{patch, reprint, value_at};
pub(crate) use save::{create, save};
pub(crate) use text::{Splice, Text};

/// The preserve marker.
pub(crate) const MARKER: &str = "x-kubernetes-preserve-unknown-fields";
