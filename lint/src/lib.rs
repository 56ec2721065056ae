//! Finds CRD changes that make Kubernetes prune data, and pipelines that cannot pull their images.
//!
//! The interface is the command line. Inside, data goes one way:
//! `cli` → `input` → `crd` | `gke` → `triage` → `report`.

mod cli;
mod crd;
mod gke;
mod input;
mod report;
mod triage;

// What joins those steps.
mod inventory;
mod kubernetes;
mod linter;
mod registry;

// What they share.
mod acceptance;
mod difference;
mod document;
mod finding;
mod memo;
mod placeholder;
mod rule;
mod source;
mod terminal;
mod test_run;
#[cfg(test)]
mod testing;
mod verdict;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use cli::fuzzing;
pub use cli::main;
