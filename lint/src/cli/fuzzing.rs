//! What the targets in `fuzz/` need and the public interface does not reach.

use std::path::Path;

use clap::Parser as _;

use super::{Cli, STACK_BYTES, dispatch};

thread_local! {
    static THREAD: anyhow::Result<rayon::ThreadPool> = {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build()?)
    };
}

/// Runs a command line in this process, as if from the canonical folder `cwd`. Fails only if it
/// cannot be started: what the command makes of its files is no concern of a fuzzer.
pub fn run(command_line: &[&str], cwd: &Path) -> anyhow::Result<()> {
    let command = Cli::try_parse_from(command_line)?.command;
    THREAD.with(|thread| {
        let thread = thread.as_ref().map_err(|error| anyhow::anyhow!("{error}"))?;
        drop(thread.install(|| dispatch(command, cwd)));
        Ok(())
    })
}
