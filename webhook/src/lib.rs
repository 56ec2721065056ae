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
mod ownership;
mod policy_file;
mod preview;
mod serve;
mod sync;
mod tls;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
}

/// Runs the command line. Exit status 2 means that the job could not be done.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(options) => serve::run(*options).map(|()| ExitCode::SUCCESS),
        Command::Preview(options) => preview::run(&options),
    };
    result.unwrap_or_else(|error| {
        eprintln!("credhook: {error:#}");
        ExitCode::from(2)
    })
}
