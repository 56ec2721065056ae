//! Finds CRD changes that make Kubernetes prune data, and pipelines that cannot pull their images.
//!
//! The interface is the command line. Inside, data goes one way:
//! `files` → `read` → `facts` (an `inventory`) → `rules` → `finding`s → `report`.

mod commands;
mod facts;
mod files;
mod finding;
mod inventory;
mod placeholder;
mod read;
mod report;
mod rules;
mod source;
mod terminal;
#[cfg(test)]
mod testing;

pub use commands::main;
