//! The gate, and all that it consults: the only place that decides what blocks.

mod comments;
pub(crate) mod config;
mod earlier;
pub(crate) mod entries;
mod gate;
pub(crate) mod ignores;
mod merge;
mod novelty;
mod overlaps;
pub(crate) mod stale_acceptance;
mod suppression;
mod verdict;

pub(crate) use self::earlier::Earlier;
pub(crate) use self::gate::{Gate, Judged, Scope, Triaged};
pub(crate) use self::ignores::Ignore;
pub(crate) use self::merge::merge;
pub(crate) use self::verdict::{Coverage, Verdict};
