//! When a change may be made, and when to look at a namespace again. Pure.
//!
//! The same change, needed again and again, is failing or being undone: for a minute after an
//! upgrade, for one, the replicas hold different policies. So each repeat waits twice as long.

use std::collections::{BTreeSet, HashMap};
use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use tokio::time::Instant;

use super::content::Digest;
use super::plan::Change;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Asking whether a copy is still in use lists pods. With thousands waiting, that is spread out.
const PAUSE_FOR_EACH_WAITING: Duration = Duration::from_millis(200);
/// Lets one cache catch up with another, and a source be deleted and created anew.
const BEFORE_DELETING: Duration = Duration::from_secs(2);
/// A pod that was just given the name is not yet in any list.
const BEFORE_RELEASING: Duration = Duration::from_secs(5);
const MEMORY: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Pace {
    attempts: HashMap<String, Attempt>,
    reminders: BTreeSet<(Instant, String)>,
}

struct Attempt {
    kind: Discriminant<Change>,
    /// The digest of what is written; `None` for a deletion.
    digest: Option<Digest>,
    next: Instant,
    pause: Duration,
}

impl Pace {
    /// Whether to make this change now. Either way the namespace comes up again, to be checked.
    pub(super) fn permits(&mut self, namespace: &str, change: &Change, now: Instant) -> bool {
        let spread = PAUSE_FOR_EACH_WAITING.mul_f64(self.attempts.len() as f64);
        let (digest, next, longest) = match change {
            Change::Write { filling, .. } => (Some(filling.digest()), now, LONGEST_PAUSE),
            Change::Delete { .. } => (None, now + BEFORE_DELETING, LONGEST_PAUSE),
            Change::Release { .. } | Change::Verify { .. } => {
                (None, now + BEFORE_RELEASING, LONGEST_PAUSE.max(spread))
            }
        };
        let (kind, last) = (discriminant(change), self.attempts.remove(namespace));
        let repeated = last.filter(|last| (last.kind, last.digest) == (kind, digest));
        let mut attempt = repeated.unwrap_or(Attempt { kind, digest, next, pause: FIRST_PAUSE });
        let is_permitted = now >= attempt.next;
        if is_permitted {
            attempt.next = now + attempt.pause;
            attempt.pause = longest.min(attempt.pause * 2);
        }
        self.reminders.insert((attempt.next, namespace.into()));
        self.attempts.insert(namespace.into(), attempt);
        is_permitted
    }

    /// Makes the next change in this namespace a first attempt.
    pub(super) fn forget(&mut self, namespace: &str) {
        self.attempts.remove(namespace);
    }

    pub(super) fn forget_old(&mut self, now: Instant) {
        self.attempts.retain(|_, attempt| now < attempt.next + MEMORY);
    }

    pub(super) fn next_reminder(&self) -> Option<Instant> {
        self.reminders.first().map(|(time, _)| *time)
    }

    /// A namespace whose time has come.
    pub(super) fn take_due(&mut self, now: Instant) -> Option<String> {
        self.next_reminder().filter(|time| *time <= now)?;
        self.reminders.pop_first().map(|(_, namespace)| namespace)
    }
}

#[cfg(test)]
mod tests {
    use super::super::content::KeyDigest;
    use super::super::plan::Filling;
    use super::*;

    fn write(key: &str) -> Change {
        Change::Write {
            filling: Filling::FromKey(KeyDigest::of(key), ["gcr.io".into()].into()),
            replaces: None,
        }
    }

    /// The seconds at which a change that is always needed is made.
    fn times_made(change: &Change) -> Vec<u64> {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let is_made = |second: &u64| {
            let now = start + Duration::from_secs(*second);
            (*second == 0 || pace.take_due(now).is_some()) && pace.permits("team", change, now)
        };
        (0..100).filter(is_made).collect()
    }

    #[test]
    fn repeats_slow_down_and_a_deletion_waits_first() {
        assert_eq!(times_made(&write("a")), [0, 1, 3, 7, 15, 31, 61, 91]);
        assert_eq!(times_made(&Change::Delete { version: "7".into() })[..3], [2, 3, 5]);
    }

    #[test]
    fn a_withdrawal_does_not_inherit_the_pause_of_a_release() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let at = |second| start + Duration::from_secs(second);
        let release = Change::Release { version: "7".into(), earlier: None };
        let made = (0..40).filter(|second| pace.permits("team", &release, at(*second)));
        assert_eq!(made.collect::<Vec<_>>(), [5, 6, 8, 12, 20, 36]);
        let delete = Change::Delete { version: "7".into() };
        assert_eq!((40..).find(|second| pace.permits("team", &delete, at(*second))), Some(42));
    }

    #[test]
    fn new_content_and_other_namespaces_do_not_wait() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        assert!(pace.permits("team", &write("a"), now));
        assert!(!pace.permits("team", &write("a"), now));
        assert!(pace.permits("other", &write("a"), now));
        assert!(pace.permits("team", &write("b"), now));
    }
}
