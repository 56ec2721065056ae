//! The open connections. When they are too many, the one that has rested longest makes room.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{Instant, sleep};

/// An API server has at most a few hundred writes in flight.
pub(super) const MOST_CONNECTIONS: u32 = 1024;
/// One that opened or began a request more recently than this is left to finish.
const GRACE: Duration = Duration::from_secs(1);

/// When a connection opened, or last began a request.
pub(super) struct LastUse(Mutex<Instant>);

impl LastUse {
    pub(super) fn touch(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn get(&self) -> Instant {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(super) struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, (Arc<LastUse>, AbortHandle)>,
}

impl Connections {
    /// Waits for room, and then serves a connection.
    pub(super) async fn add<F>(&mut self, serve: impl FnOnce(Arc<LastUse>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        while self.count() >= MOST_CONNECTIONS as usize {
            self.make_room().await;
        }
        let last_use = Arc::new(LastUse(Mutex::new(Instant::now())));
        let task = self.tasks.spawn(serve(last_use.clone()));
        self.open.insert(task.id(), (last_use, task));
    }

    /// Closes the one that has rested longest or, if all are busy, waits a moment.
    pub(super) async fn make_room(&mut self) {
        self.count();
        match self.open.values().min_by_key(|(last_use, _)| last_use.get()) {
            Some((last_use, task)) if last_use.get().elapsed() > GRACE => {
                task.abort();
                tokio::task::yield_now().await;
            }
            _ => sleep(GRACE / 10).await,
        }
    }

    /// Waits until all have ended.
    pub(super) async fn close(mut self) {
        while self.tasks.join_next().await.is_some() {}
    }

    fn count(&mut self) -> usize {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        self.open.len()
    }
}
