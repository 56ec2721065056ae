//! What the readers of HCL, Jinja, shell and cluster definitions compute with, and its limits.

mod limits;
mod text;
mod value;

pub(super) use limits::Limits;
pub(super) use value::{Data, Entries, NODE_SIZE, Value, snake_case, spelt};
