//! A watch that never gives up.

use std::fmt::Debug;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use prometheus_client::metrics::counter::Counter;
use serde::de::DeserializeOwned;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Short, because caches are stale from the API server's return until the next try.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// Passes on every event, for ever. `what` names the objects in the log.
///
/// After a long outage the events begin again with [`Event::Init`] and a whole list.
pub(crate) async fn follow<K>(
    what: &str,
    api: Api<K>,
    config: watcher::Config,
    failures: Counter,
    mut handle: impl FnMut(Event<K>),
) where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let mut events = pin!(watcher::watcher(api, config));
    let mut pause = FIRST_PAUSE;
    while let Some(event) = events.next().await {
        match event {
            Ok(event) => {
                // `Init` comes before the attempt to list, and so proves nothing.
                if !matches!(event, Event::Init) {
                    pause = FIRST_PAUSE;
                }
                handle(event);
            }
            Err(error) => {
                failures.inc();
                tracing::warn!(what, %error, "cannot watch the cluster; trying again");
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }
}
