//! Finds CRD changes that make Kubernetes prune data, and pipelines that cannot pull their images.
//!
//! The interface is the command line. Inside, data goes one way:
//! `files` → `read` → `facts` (an `inventory`) → `rules` → `finding`s → `judge` → `verdict` →
//! `report`.

mod commands;
mod config;
mod edit;
mod facts;
mod files;
mod finding;
mod inventory;
mod judge;
mod live;
mod migrate;
mod placeholder;
mod placement;
mod reach;
mod read;
mod report;
mod rules;
mod source;
mod terminal;
#[cfg(test)]
mod testing;
mod verdict;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use commands::fuzzing;
pub use commands::main;
