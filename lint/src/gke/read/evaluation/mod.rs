//! What the readers of HCL, Jinja, shell and cluster definitions compute with, and its limits.

mod budget;
mod text;
mod value;

pub(super) use budget::Budget;
pub(super) use value::{Data, Entries, NODE_SIZE, Value, snake_case, spelt};
