//! Runs the real `kustomize` or `helm`, for `--render`. Nothing else starts a program but git.

use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Context as _;
use crdlint_manifest::decode;

use super::{manifest, unparsed};
use crate::model::{Document, Place, Unchecked};

/// The documents that `command` prints, or what it has against the chart or kustomization at
/// `subject`. Fails if the program cannot be run at all.
pub(super) fn run(
    command: &mut Command,
    subject: &Place,
) -> anyhow::Result<Result<Vec<Document>, Unchecked>> {
    let program = command.get_program().display().to_string();
    let verb = command.get_args().next().unwrap_or_default().display().to_string();
    let output = (command.stdin(Stdio::null()).output())
        .with_context(|| format!("--render needs `{program}` on the PATH"))?;
    let name = format!("{program} {verb}");
    let read = || {
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let line = complaint
                .lines()
                .find_map(|line| line.strip_prefix("Error: "))
                .unwrap_or(&complaint);
            // kustomize names every folder on the way, and the cause last.
            let cause = line.rsplit("recursed accumulation of path ").next().unwrap_or(line);
            let cause: String = cause.trim().chars().take(1000).collect();
            return Err(format!("`{name}` fails: {cause}"));
        }
        let unreadable = |error| format!("`{name}` prints what cannot be read: {error}");
        let (text, _) = decode(&output.stdout).map_err(unreadable)?;
        let source: Arc<_> = subject.source.inner(Some(name.clone()), text, Vec::new());
        manifest::parse(&source, Arc::clone(&source.text)).map_err(unreadable)
    };
    Ok(read().map_err(|message| unparsed::build(subject.clone(), message)))
}
