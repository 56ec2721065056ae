//! One JSON object a line, on standard error.
//!
//! A thread of its own writes them, since a log that cannot be written is no reason to stop
//! admitting pods.

use std::io::{self, BufWriter, Stderr, Write};
use std::time::Duration;

use tracing::Level;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// More than this many waiting lines are dropped.
const MOST_LINES: usize = 4096;
/// Waking the thread for each line would cost a fifth of a review.
const BATCH_PAUSE: Duration = Duration::from_millis(20);

/// Returns the count of dropped lines, and a guard that writes out the rest when it is dropped.
pub(crate) fn start(level: Level) -> (ErrorCounter, WorkerGuard) {
    let queue = NonBlockingBuilder::default().buffered_lines_limit(MOST_LINES);
    let (writer, guard) = queue.finish(Batches(BufWriter::new(io::stderr())));
    let dropped = writer.error_counter();
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    // Only our own lines: the Kubernetes client logs bodies that it cannot decode, Secrets included.
    let ours = Targets::new().with_target("credhook", level);
    tracing_subscriber::registry().with(lines.with_writer(writer)).with(ours).init();
    (dropped, guard)
}

/// Rests after each flush, which comes whenever the queue is empty, so that lines gather.
struct Batches(BufWriter<Stderr>);

impl Write for Batches {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.0.flush();
        std::thread::sleep(BATCH_PAUSE);
        result
    }
}
