//! One JSON object a line, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) fn start(level: Level) {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    // A log that cannot be written is no reason to stop admitting pods.
    let lines = lines.with_writer(std::io::stderr).log_internal_errors(false);
    // Only our own lines: the Kubernetes client logs bodies that it cannot decode, Secrets included.
    let ours = Targets::new().with_target("credhook", level);
    tracing_subscriber::registry().with(lines).with(ours).init();
}
