//! credhook, registered with a real API server, and as a process that someone operates.

mod caches;
mod federation;
pub mod fixture;
mod keys;
mod limits;
mod operations;
mod preview;
pub mod profiles;
mod pull_secrets;
