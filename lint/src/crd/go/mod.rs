//! The Go types that CRDs are generated from, read without a Go toolchain.

pub(super) mod constants;
pub(super) mod decoded;
pub(super) mod embedded;
pub(super) mod generated;
pub(super) mod kubernetes;
mod link;
mod module;
mod package;
mod read;
mod scalars;
pub(super) mod sent;
mod syntax;
mod types;
mod walk;

pub(super) use link::{link, types_at};
pub(crate) use read::{LazyTypes, Reader, read_later};
pub(crate) use types::Types;
pub(super) use walk::{GoNode, MOST_NODES};
