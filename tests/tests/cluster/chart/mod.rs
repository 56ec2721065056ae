//! The chart, and what credhook does once installed from it, on a control plane with no node.

mod certificates;
mod confinement;
pub mod fixture;
mod guard;
mod profiles;
mod registration;
mod render;
mod site;
mod sync;
mod withdrawal;
