//! Reads files, and notices their changes by comparing contents.
//!
//! File events would not do: Kubernetes updates a mounted volume by swapping a symlink above it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use crdlint_manifest::Limit;

const INTERVAL: Duration = Duration::from_millis(400);

/// Reads a whole file, or standard input for `-`, up to the size that can be parsed.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), Limit::Size.most());
    let mut take = |input: &mut dyn Read| input.take(most as u64 + 1).read_to_end(&mut bytes);
    let result = match path.to_str() {
        Some("-") => take(&mut std::io::stdin()),
        _ => File::open(path).and_then(|mut file| take(&mut file)),
    };
    result.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() <= most, "{} is {}", path.display(), Limit::Size);
    Ok(bytes)
}

/// A fault in a file, as `FILE:LINE:COLUMN: cause`.
pub(crate) fn fault(path: &Path, error: &crdlint_manifest::Error) -> anyhow::Error {
    let crdlint_manifest::Position { line, column } = error.position;
    anyhow!("{}:{line}:{column}: {}", path.display(), error.cause)
}

/// Calls `changed` whenever the files come to differ from `current`, or cannot be read.
///
/// Only what two reads in a row agree on counts, so a file that is being written is let be.
pub(crate) async fn poll<const N: usize>(
    paths: [PathBuf; N],
    current: [Vec<u8>; N],
    mut changed: impl FnMut(Result<&[Vec<u8>; N]>),
) {
    // A pipe gives its contents once.
    if !paths.iter().all(|path| path.is_file()) {
        return;
    }
    let mut reported = Ok(current);
    let mut previous = reported.clone();
    loop {
        tokio::time::sleep(INTERVAL).await;
        let latest = read_all(&paths).map_err(|error| format!("{error:#}"));
        if latest == previous && latest != reported {
            changed(latest.as_ref().map_err(|cause| anyhow!("{cause}")));
            reported = latest.clone();
        }
        previous = latest;
    }
}

fn read_all<const N: usize>(paths: &[PathBuf; N]) -> Result<[Vec<u8>; N]> {
    let mut contents = [const { Vec::new() }; N];
    for (bytes, path) in contents.iter_mut().zip(paths) {
        *bytes = read(path)?;
    }
    Ok(contents)
}
