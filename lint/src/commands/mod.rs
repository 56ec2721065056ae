//! The command line: arguments in, text and an exit status out.

mod check;

use std::process::ExitCode;

use anyhow::Context as _;
use clap::{Parser, Subcommand};

use crate::terminal;

/// Parsers and evaluators recurse up to their depth limits, which the default stack may not hold.
const STACK_BYTES: usize = 64 << 20;

/// Finds CRD changes that make Kubernetes prune data, and pipelines that cannot pull their images.
#[derive(Parser)]
#[command(
    name = "crdlint",
    version,
    after_help = "Exit status: 0 clean, 1 findings, 2 could not do the job."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check CRDs, objects, pipelines and cluster definitions
    Check(check::Arguments),
}

/// How a command ended when it could do its job.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Clean,
    Findings,
}

/// Runs `crdlint` with the arguments of this process.
pub fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(Outcome::Clean) => ExitCode::SUCCESS,
        Ok(Outcome::Findings) => ExitCode::from(1),
        Err(error) => {
            terminal::say(&format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> anyhow::Result<Outcome> {
    let cwd = std::env::current_dir()
        .and_then(|cwd| cwd.canonicalize())
        .context("cannot find the working directory")?;
    let threads = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build()
        .context("cannot start threads")?;
    threads.install(|| match command {
        Command::Check(arguments) => check::run(&arguments, &cwd),
    })
}
