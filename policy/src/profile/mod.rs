//! Kubeflow Profiles: what their controller does with a plugin, and what the policy does about it.
//!
//! The controller updates every Profile on every reconcile, and stops at the first error, before it
//! handles the finalizer. So only what a write adds or changes is ever filled or judged.

mod defaulting;
mod kind;
mod problems;
mod pruning;
mod rules;
mod validation;
mod write;

pub use kind::PluginKind;
pub use problems::{Effect, PluginProblem, plugin_problems};
pub use pruning::{PluginPart, Pruning};
pub(crate) use rules::ProfileRules;
pub use write::{Profile, ProfileWrite};
