//! Keeps a burst of pods from each asking the API server the same question.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use credhook_policy::Fact;
use tokio::time::Instant;

/// Before this many answers, a pod that follows a change closely still gets a fresh one.
const DOUBTED_ANSWERS: u8 = 3;
/// Should the object change meanwhile, the watch usually says so much sooner.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

/// The last answer about an object.
struct Answer<T> {
    fact: Fact<T>,
    time: Instant,
    /// How often in a row it has been the same.
    count: u8,
}

type Record<T> = tokio::sync::Mutex<Option<Answer<T>>>;

pub(super) struct Answers<T>(Mutex<HashMap<Box<str>, Arc<Record<T>>>>);

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone + PartialEq> Answers<T> {
    /// Awaits `fetch`, one caller at a time. `None` if there is no need, since it has given what is
    /// cached again and again.
    pub(super) async fn ask(
        &self,
        key: Box<str>,
        cached: impl FnOnce() -> Fact<T>,
        fetch: impl Future<Output = Fact<T>>,
    ) -> Option<Fact<T>> {
        let record = self.record(key);
        let mut record = record.lock().await;
        let is_trusted = |last: &Answer<T>| {
            last.count >= DOUBTED_ANSWERS && last.is_recent() && last.fact == cached()
        };
        if record.as_ref().is_some_and(is_trusted) {
            return None;
        }
        let fact = fetch.await;
        let earlier = record.take().filter(|last| last.fact == fact).map_or(0, |last| last.count);
        let count = earlier.saturating_add(1);
        *record = Some(Answer { fact: fact.clone(), time: Instant::now(), count });
        Some(fact)
    }

    fn record(&self, key: Box<str>) -> Arc<Record<T>> {
        let mut records = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !records.contains_key(&key) {
            let is_spent = |record: &Record<T>| {
                record.try_lock().is_ok_and(|last| !last.as_ref().is_some_and(Answer::is_recent))
            };
            records.retain(|_, record| !is_spent(record));
        }
        records.entry(key).or_default().clone()
    }
}

impl<T> Answer<T> {
    fn is_recent(&self) -> bool {
        self.time.elapsed() < TRUSTED_FOR
    }
}
