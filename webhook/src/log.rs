//! One JSON object a line, on standard error.

use std::io::{self, BufWriter, Stderr, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use k8s_openapi::jiff::fmt::temporal::DateTimePrinter;
use serde::Serialize;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const FLUSH_EVERY: Duration = Duration::from_millis(100);

static OUTPUT: LazyLock<Mutex<BufWriter<Stderr>>> =
    LazyLock::new(|| Mutex::new(BufWriter::with_capacity(32 << 10, io::stderr())));

pub(crate) fn start(level: Level, runtime: &tokio::runtime::Runtime) {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    // Only our own lines: the Kubernetes client logs bodies that it cannot decode, Secrets included.
    let ours = Targets::new().with_target("credhook", level);
    tracing_subscriber::registry().with(lines.with_writer(|| AtOnce)).with(ours).init();
    runtime.spawn(async {
        loop {
            tokio::time::sleep(FLUSH_EVERY).await;
            flush();
        }
    });
}

/// Like `tracing::info!`, for a line that each request has. It is formatted directly and written in
/// a batch, since the usual way would be a good part of what a request costs.
pub(crate) fn frequent(message: &str, fields: &impl Serialize) {
    #[derive(Serialize)]
    struct Line<'a, T> {
        timestamp: &'a str,
        level: &'a str,
        message: &'a str,
        #[serde(flatten)]
        fields: T,
    }

    if !tracing::enabled!(Level::INFO) {
        return;
    }
    let in_microseconds = DateTimePrinter::new().precision(Some(6));
    let timestamp = &in_microseconds.timestamp_to_string(&Timestamp::now());
    // Made whole first, so that no batch ends within a line.
    let mut line = Vec::with_capacity(512);
    let _ = serde_json::to_writer(&mut line, &Line { timestamp, level: "INFO", message, fields });
    line.push(b'\n');
    let _ = output().write_all(&line);
}

/// Writes the lines that are still held.
pub(crate) fn flush() {
    let _ = output().flush();
}

fn output() -> MutexGuard<'static, BufWriter<Stderr>> {
    OUTPUT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a line now, after those that are held.
struct AtOnce;

impl Write for AtOnce {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // A log that cannot be written is no reason to stop admitting pods.
        let mut output = output();
        let _ = output.write_all(line).and_then(|()| output.flush());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
