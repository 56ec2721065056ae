//! Single requests to the API server, outside the admission path.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::core::Status;

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// What became of a write that was guarded by a resourceVersion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Written {
    Done,
    /// The object changed first, most likely at the hands of another replica.
    Overtaken,
}

/// Awaits a write that names a resourceVersion.
pub(crate) async fn guarded<T>(request: impl Future<Output = kube::Result<T>>) -> Result<Written> {
    ask(async {
        match request.await {
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(Written::Overtaken),
            result => result.map(|_| Written::Done),
        }
    })
    .await
}

/// Awaits a request for a bounded time, and words a refusal as the API server did.
pub(crate) async fn ask<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(REQUEST_TIMEOUT, request).await;
    answer.context("the API server did not answer")?.map_err(|error| match error {
        kube::Error::Api(status) => Refusal(status).into(),
        error => error.into(),
    })
}

/// The API server's refusal, which prints as its message alone.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) Box<Status>);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Refusal {}

/// The HTTP status of an error that is the API server's refusal.
pub(crate) fn status_code(error: &anyhow::Error) -> Option<u16> {
    Some(error.downcast_ref::<Refusal>()?.0.code)
}
