//! One JSON object a line, on standard error.

use std::io::{self, BufWriter, Stderr, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tracing::{Level, Metadata};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

/// The target of the line for each review. These are written in batches: a system call apiece
/// would be a good part of what a review costs. Every other line is written at once.
pub(crate) const REVIEWS: &str = "credhook::review";

const FLUSH_EVERY: Duration = Duration::from_millis(100);

static OUTPUT: LazyLock<Mutex<BufWriter<Stderr>>> =
    LazyLock::new(|| Mutex::new(BufWriter::with_capacity(32 << 10, io::stderr())));

pub(crate) fn start(level: Level, runtime: &tokio::runtime::Runtime) {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    // Only our own lines: the Kubernetes client logs bodies that it cannot decode, Secrets
    // included.
    let ours = Targets::new().with_target("credhook", level);
    tracing_subscriber::registry().with(lines.with_writer(Lines)).with(ours).init();
    runtime.spawn(async {
        loop {
            tokio::time::sleep(FLUSH_EVERY).await;
            flush();
        }
    });
}

/// Writes the lines that are still held.
pub(crate) fn flush() {
    let _ = Lines.make_writer().flush();
}

struct Lines;

struct Line {
    output: MutexGuard<'static, BufWriter<Stderr>>,
    can_wait: bool,
}

impl MakeWriter<'_> for Lines {
    type Writer = Line;

    fn make_writer(&self) -> Line {
        Line { output: OUTPUT.lock().unwrap_or_else(PoisonError::into_inner), can_wait: false }
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Line {
        let mut line = self.make_writer();
        line.can_wait = event.target() == REVIEWS;
        line
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A log that cannot be written is no reason to stop admitting pods.
        let _ = self.output.write_all(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if !self.can_wait {
            let _ = self.flush();
        }
    }
}
