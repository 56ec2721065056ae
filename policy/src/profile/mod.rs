//! Kubeflow Profiles: what their controller does with a plugin, and what the policy does about it.

mod admit;
mod kind;
mod problems;
mod rules;
mod write;

pub use kind::PluginKind;
pub use problems::{Effect, PluginProblem, plugin_problems};
pub(crate) use rules::ProfileRules;
pub use write::{Profile, ProfileWrite, Pruning};
