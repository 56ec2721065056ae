//! What the commands print. Text from a file or a cluster stays text, in a terminal or a CI log.

use std::io::{self, Write};
use std::process::ExitCode;

use crdlint_manifest::text::{inert, inert_json, no_workflow_commands};
use serde_json::Value;

pub(crate) fn lines(lines: &[String]) -> String {
    lines.iter().map(|line| no_workflow_commands(&inert(line)) + "\n").collect()
}

/// A JSON object with a list, and then the fields of `rest`. The entries come from [`inert_json`],
/// since thousands of them would take far more memory as values.
pub(crate) fn json(list: &str, entries: impl IntoIterator<Item = String>, rest: &Value) -> String {
    let indented = |entry: String| format!("\n{}", entry.trim_end()).replace('\n', "\n    ");
    let entries: Vec<_> = entries.into_iter().map(indented).collect();
    format!("{{\n  \"{list}\": [{}\n  ],{}", entries.join(","), &inert_json(rest)[1..])
}

/// Prints a report, and gives the exit status. A reader may leave early, as `head` does.
pub(crate) fn finish(report: &str, has_failed: bool) -> anyhow::Result<ExitCode> {
    match io::stdout().write_all(report.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ if has_failed => Ok(ExitCode::FAILURE),
        _ => Ok(ExitCode::SUCCESS),
    }
}
