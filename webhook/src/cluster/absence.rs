//! Keeps a burst of pods from each asking the API server for the same missing object.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use credhook_policy::Fact;
use tokio::time::Instant;

/// Before this many answers, a pod that follows its Secret closely still gets a fresh one.
const DOUBTED_ANSWERS: u8 = 3;
/// Should the object be created meanwhile, the watch usually says so much sooner.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

/// How often in a row an object was not found, and when last.
type Record = tokio::sync::Mutex<Option<(u8, Instant)>>;

#[derive(Default)]
pub(super) struct Absences(Mutex<HashMap<Box<str>, Arc<Record>>>);

impl Absences {
    /// Awaits `fetch`, one caller at a time, unless the object has been absent again and again.
    pub(super) async fn ask<T>(
        &self,
        key: Box<str>,
        fetch: impl Future<Output = Fact<T>>,
    ) -> Fact<T> {
        let record = self.record(key);
        let mut record = record.lock().await;
        let answers = match *record {
            Some((DOUBTED_ANSWERS.., last)) if is_recent(last) => return Fact::Absent,
            Some((answers, _)) => answers,
            None => 0,
        };
        let fact = fetch.await;
        *record = matches!(fact, Fact::Absent).then(|| (answers.saturating_add(1), Instant::now()));
        fact
    }

    fn record(&self, key: Box<str>) -> Arc<Record> {
        let mut records = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !records.contains_key(&key) {
            let is_spent = |record: &Record| {
                record.try_lock().is_ok_and(|it| it.is_none_or(|(_, last)| !is_recent(last)))
            };
            records.retain(|_, record| !is_spent(record));
        }
        records.entry(key).or_default().clone()
    }
}

fn is_recent(time: Instant) -> bool {
    time.elapsed() < TRUSTED_FOR
}
