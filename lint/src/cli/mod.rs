//! The command line: arguments in, text and an exit status out.

mod accept;
mod base;
mod charts;
mod check;
mod diff;
mod explain;
mod fix;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod given;
mod history;
mod init;
mod inputs;
mod migrate;
mod preview;
mod release;
mod stored;
mod subject;
mod test;

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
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
    /// Write .crdlint.toml for this repository, or add to it, and print the lines for CI
    Init,
    /// Check CRDs, objects, pipelines and cluster definitions
    Check(check::Arguments),
    /// Record in .crdlint.toml that the present findings are intended, or remove stale entries
    Accept(accept::Arguments),
    /// List what changed in each CRD, the breaking changes first
    Diff(diff::Arguments),
    /// Print what the API server would store for an object
    Preview(preview::Arguments),
    /// Run suites of test cases against a CRD, with no cluster
    Test(test::Arguments),
    /// Turn v1beta1 CRDs into v1 ones that lose nothing
    Migrate(migrate::Arguments),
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
    // The process is about to end, and threads that hand back their memory would only delay that.
    ManuallyDrop::new(threads).install(|| guarded(|| dispatch(command, &cwd)))
}

/// A crash must end as "could not do the job", since CI acts on the exit status.
fn guarded(job: impl FnOnce() -> anyhow::Result<Outcome>) -> anyhow::Result<Outcome> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|_| {
        anyhow::bail!("crdlint crashed, so it has no verdict; please report the message above")
    })
}

fn dispatch(command: Command, cwd: &Path) -> anyhow::Result<Outcome> {
    match command {
        Command::Init => init::run(cwd),
        Command::Check(arguments) => check::run(&arguments, cwd),
        Command::Accept(arguments) => accept::run(&arguments, cwd),
        Command::Diff(arguments) => diff::run(&arguments, cwd),
        Command::Preview(arguments) => preview::run(&arguments, cwd),
        Command::Test(arguments) => test::run(&arguments, cwd),
        Command::Migrate(arguments) => migrate::run(&arguments, cwd),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crdlint", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Clean)
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    #[test]
    fn a_panic_on_any_thread_is_an_error() {
        let ended = super::guarded(|| {
            (0..8).into_par_iter().for_each(|rule| assert_ne!(rule, 7));
            Ok(super::Outcome::Clean)
        });
        assert!(ended.err().unwrap().to_string().starts_with("crdlint crashed"));
    }
}
