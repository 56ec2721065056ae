//! Tells a connection that is stuck in a request from one that is resting between two.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;

/// From a request's first byte to its answer's. A new connection has this long for its first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// Longer than the API server's 90 seconds, so that it closes first. If we did, a review could be
/// on its way.
const IDLE_TIMEOUT: Duration = Duration::from_secs(100);

/// A stream that counts the turns of its conversation: even while a request is open, then odd.
pub(super) struct Tracked<S> {
    stream: S,
    turn: Arc<AtomicU64>,
}

/// Watches a [`Tracked`] stream from outside.
pub(super) struct Progress {
    turn: Arc<AtomicU64>,
    seen: u64,
    since: Instant,
}

impl<S> Tracked<S> {
    pub(super) fn new(stream: S) -> (Self, Progress) {
        let turn = Arc::new(AtomicU64::new(0));
        (Self { stream, turn: turn.clone() }, Progress { turn, seen: 0, since: Instant::now() })
    }

    fn set_in_request(&self, in_request: bool) {
        let turn = self.turn.load(Relaxed);
        if turn.is_multiple_of(2) != in_request {
            self.turn.store(turn + 1, Relaxed);
        }
    }
}

impl Progress {
    /// Whether the current turn has lasted too long. Call it often: a turn is timed from the call
    /// that first sees it.
    pub(super) fn is_overdue(&mut self) -> bool {
        let turn = self.turn.load(Relaxed);
        if turn != self.seen {
            (self.seen, self.since) = (turn, Instant::now());
        }
        self.since.elapsed() > if turn.is_multiple_of(2) { REQUEST_TIMEOUT } else { IDLE_TIMEOUT }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Tracked<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let result = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        self.set_in_request(true);
        Poll::Ready(result)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Tracked<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let result = ready!(Pin::new(&mut self.stream).poll_write(context, bytes));
        self.set_in_request(false);
        Poll::Ready(result)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_overdue_after(progress: &mut Progress, seconds: u64) -> bool {
        progress.is_overdue();
        progress.since -= Duration::from_secs(seconds);
        progress.is_overdue()
    }

    #[test]
    fn a_rest_may_last_longer_than_a_request() {
        let (stream, mut progress) = Tracked::new(());
        stream.set_in_request(false);
        assert!(!is_overdue_after(&mut progress, 95));
        assert!(is_overdue_after(&mut progress, 10));
    }

    #[test]
    fn more_bytes_do_not_extend_a_request() {
        let (stream, mut progress) = Tracked::new(());
        assert!(!is_overdue_after(&mut progress, 10));
        stream.set_in_request(true);
        assert!(is_overdue_after(&mut progress, 10));
    }
}
