//! Finds CRD changes that make Kubernetes prune data, and pipelines that cannot pull their images.
//!
//! The interface is the command line. Inside, `check` sends data one way:
//! `input` → `crd` | `gke` → `triage` → `report`.

mod check;
mod cli;
mod crd;
mod gke;
mod input;
mod model;
mod report;
mod terminal;
mod triage;

#[cfg(test)]
use check::testing;
#[cfg(feature = "fuzzing")]
pub use cli::fuzzing;
pub use cli::main;
