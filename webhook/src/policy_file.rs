//! Loads the policy, and loads it again when its file changes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use credhook_policy::Policy;
use tokio::sync::watch;

use crate::files;
use crate::metrics::Metrics;

pub(crate) struct PolicyFile {
    pub(crate) path: PathBuf,
    /// Refuses a policy that needs a cluster.
    pub(crate) is_standalone: bool,
}

impl PolicyFile {
    pub(crate) fn load(&self) -> Result<Policy> {
        self.parse(&files::read(&self.path)?)
    }

    /// The current policy, from now on. A bad one is an error at first, and later keeps the old.
    pub(crate) fn follow(self, metrics: Arc<Metrics>) -> Result<watch::Receiver<Arc<Policy>>> {
        let bytes = files::read(&self.path)?;
        let (publish, current) = watch::channel(Arc::new(self.parse(&bytes)?));
        tokio::spawn(async move {
            files::poll([self.path.clone()], [bytes], |read| {
                let policy = read.and_then(|[bytes]| self.parse(bytes));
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

    fn parse(&self, bytes: &[u8]) -> Result<Policy> {
        let policy = Policy::parse(bytes).map_err(|error| files::fault(&self.path, &error))?;
        match policy.why_it_needs_a_cluster().filter(|_| self.is_standalone) {
            Some(why) => bail!("{}: {why}, and --standalone has no cluster", self.path.display()),
            None => Ok(policy),
        }
    }
}
