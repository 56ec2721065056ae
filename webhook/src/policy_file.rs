//! Loads the policy, and loads it again when its file changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use credhook_policy::Policy;
use tokio::sync::watch;

use crate::files;
use crate::metrics::Metrics;

pub(crate) fn load(path: &Path) -> Result<Policy> {
    parse(path, &files::read(path)?, false)
}

/// The current policy, from now on. A bad one is an error at first, and later keeps the old.
pub(crate) fn follow(
    path: PathBuf,
    is_standalone: bool,
    metrics: Arc<Metrics>,
) -> Result<watch::Receiver<Arc<Policy>>> {
    let bytes = files::read(&path)?;
    let (publish, current) = watch::channel(Arc::new(parse(&path, &bytes, is_standalone)?));
    tokio::spawn(async move {
        files::poll([path.clone()], [bytes], |read| {
            let policy = read.and_then(|[bytes]| parse(&path, bytes, is_standalone));
            metrics.policy_is_stale.set(policy.is_err().into());
            match policy {
                Ok(policy) => {
                    publish.send_replace(Arc::new(policy));
                    tracing::info!("policy reloaded");
                }
                Err(error) => {
                    metrics.policy_reload_failures.inc();
                    tracing::error!(%error, "policy not reloaded; keeping the old one");
                }
            }
        })
        .await;
        // Those who follow the policy take a closed channel for the end.
        publish.closed().await;
    });
    Ok(current)
}

fn parse(path: &Path, bytes: &[u8], is_standalone: bool) -> Result<Policy> {
    let policy = Policy::parse(bytes).map_err(|error| files::fault(path, &error))?;
    match policy.why_it_needs_a_cluster().filter(|_| is_standalone) {
        Some(why) => bail!("{}: {why}, and --standalone has no cluster", path.display()),
        None => Ok(policy),
    }
}
