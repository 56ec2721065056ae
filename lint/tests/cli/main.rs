//! Runs the `crdlint` binary as a user would, and asserts on what the user reads.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod accept;
mod action;
mod bases;
mod checkouts;
mod commands;
mod configuration;
mod disguises;
mod docs;
mod fixing;
mod go;
mod inputs;
mod layout;
mod limits;
mod outputs;
mod packages;
mod plans;
mod project;
mod released;
mod suites;
