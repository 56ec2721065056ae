//! The command line: arguments in, text and an exit status out.

mod check;
mod explain;
mod inputs;
mod preview;

use std::process::ExitCode;

use anyhow::Context as _;
use clap::{CommandFactory as _, Parser, Subcommand};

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
    /// Print what the API server would store for an object
    Preview(preview::Arguments),
    /// Explain a rule, or list them all
    Explain(explain::Arguments),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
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
        Command::Preview(arguments) => preview::run(&arguments, &cwd),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Completions { shell } => completions(shell),
    })
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crdlint", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Clean)
}
