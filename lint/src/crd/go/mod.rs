//! The Go types that CRDs are generated from, read without a Go toolchain.

pub(super) mod generated;
mod link;
mod read;
mod scalars;
mod syntax;
mod types;
pub(super) mod values;
mod walk;

pub(super) use link::{link, types_at};
pub(crate) use read::Reader;
pub(crate) use types::Types;
pub(super) use walk::{GoNode, MOST_NODES};
