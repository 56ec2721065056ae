//! Single requests to the API server, outside the admission path.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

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
        kube::Error::Api(status) => anyhow!(status.message),
        error => error.into(),
    })
}
