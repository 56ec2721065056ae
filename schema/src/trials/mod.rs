//! What a suite of tests could put to a CRD: its constraints, and a write that breaks each.

mod demands;
mod search;
mod waiver;

pub use demands::Demand;
pub use search::{Trial, Trials};
