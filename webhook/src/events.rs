//! Kubernetes Events, for what a workload's owner would otherwise find only in credhook's log.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::sync::mpsc;

use crate::cluster::ask;

/// The same Event is not raised again for this long.
const QUIET_PERIOD: Duration = Duration::from_secs(600);
/// Bounds both those that wait to be written and those that are remembered.
const MOST_EVENTS: usize = 4096;

/// Raises warnings without waiting for them. The default one drops them.
#[derive(Default)]
pub(crate) struct Events {
    queue: Option<mpsc::Sender<Box<Event>>>,
    raised: Mutex<HashMap<u64, Instant>>,
}

impl Events {
    pub(crate) fn start(client: Client) -> Self {
        let (queue, mut events) = mpsc::channel::<Box<Event>>(MOST_EVENTS);
        tokio::spawn(async move {
            while let Some(event) = events.recv().await {
                // Where Kubernetes keeps the Events of an object that has no namespace.
                let namespace = event.involved_object.namespace.as_deref().unwrap_or("default");
                let api = Api::<Event>::namespaced(client.clone(), namespace);
                if let Err(error) = ask(api.create(&PostParams::default(), &event)).await {
                    tracing::warn!(namespace, %error, "cannot raise an Event");
                }
            }
        });
        Self { queue: Some(queue), ..Self::default() }
    }

    pub(crate) fn warn(&self, about: ObjectReference, reason: &str, message: String) {
        let Some(queue) = &self.queue else { return };
        let mut raised = self.raised.lock().unwrap_or_else(PoisonError::into_inner);
        // One Event speaks for a burst of pods that have no controller.
        let name = about.name.as_ref().filter(|_| about.kind.as_deref() != Some("Pod"));
        let key = raised.hasher().hash_one((&about.namespace, name, reason, &message));
        if raised.get(&key).is_some_and(|time| time.elapsed() < QUIET_PERIOD) {
            return;
        }
        if raised.len() >= MOST_EVENTS {
            raised.clear();
        }
        if queue.try_send(Box::new(warning(about, reason, message))).is_ok() {
            raised.insert(key, Instant::now());
        }
    }
}

/// A reference to an object; `namespace` is empty for a kind that has none.
pub(crate) fn object(
    api_version: &str,
    kind: &str,
    namespace: &str,
    name: &str,
) -> ObjectReference {
    ObjectReference {
        api_version: Some(api_version.into()),
        kind: Some(kind.into()),
        namespace: (!namespace.is_empty()).then(|| namespace.into()),
        name: Some(name.into()),
        ..ObjectReference::default()
    }
}

fn warning(about: ObjectReference, reason: &str, message: String) -> Event {
    let now = Some(Time(Timestamp::now()));
    Event {
        metadata: ObjectMeta { generate_name: Some("credhook-".into()), ..ObjectMeta::default() },
        involved_object: about,
        type_: Some("Warning".into()),
        reason: Some(reason.into()),
        message: Some(message),
        source: Some(EventSource { component: Some("credhook".into()), host: None }),
        count: Some(1),
        first_timestamp: now.clone(),
        last_timestamp: now,
        ..Event::default()
    }
}
