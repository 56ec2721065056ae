//! An admission webhook that gives pods pull secrets or GCP credentials, and defaults Kubeflow
//! Profiles.
//!
//! The decisions are in `credhook-policy`. This crate is what surrounds them: HTTPS, certificates,
//! caches of the cluster, metrics and the command line.

mod admission;
mod certs;
mod cluster;
mod events;
mod files;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod http;
mod log;
mod metrics;
mod ops;
mod output;
mod ownership;
mod policy_file;
mod preview;
mod serve;
mod sync;
mod tls;
mod why;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use crdlint_manifest::text::inert_lines;

/// Gives pods their pull secrets and GCP credentials, and Kubeflow Profiles their plugins.
#[derive(Parser)]
#[command(name = "credhook", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(Box<serve::Options>),
    /// Show what the policy would do to pods and Profiles, and why
    Preview(preview::Options),
    /// Say why pods cannot pull their images, and what mends it; only reads
    Why(why::Options),
}

/// Runs the command line. Exit status 2 means that the job could not be done.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(options) => serve::run(*options).map(|()| ExitCode::SUCCESS),
        Command::Preview(options) => preview::run(&options),
        Command::Why(options) => why::run(&options),
    };
    result.unwrap_or_else(|error| {
        eprintln!("credhook: {}", inert_lines(&format!("{error:#}")));
        ExitCode::from(2)
    })
}
