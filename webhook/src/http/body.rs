//! Reads request bodies within one memory budget.

use std::time::Duration;

use axum::body::Body;
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::Body as _;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

/// The API server takes objects of 3 MiB, escaping can make their JSON six times that, and an
/// update carries two.
const LARGEST_BODY: usize = 40 << 20;
/// What all bodies that are not small may take together.
const BUDGET: usize = 48 << 20;
/// Nearly every review. These never wait for larger ones; the limit on connections bounds them.
pub(crate) const SMALL_BODY: usize = 64 << 10;
/// For a large body to find room and arrive.
const LARGE_BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// A request that gets no review, and why.
pub(crate) type Rejection = (StatusCode, String);

pub(crate) struct BodyReader(Semaphore);

/// A whole body, which holds its share of the budget until it is dropped.
pub(crate) struct HeldBody<'a> {
    pub(crate) bytes: Vec<u8>,
    _share: Option<SemaphorePermit<'a>>,
}

impl BodyReader {
    pub(crate) fn new() -> Self {
        Self(Semaphore::new(BUDGET))
    }

    pub(crate) async fn read(&self, mut body: Body) -> Result<HeldBody<'_>, Rejection> {
        let declared = body.size_hint().exact().map(|size| size.try_into().unwrap_or(usize::MAX));
        let mut bytes = Vec::new();
        if declared.is_none_or(|size| size <= SMALL_BODY) {
            bytes.reserve_exact(declared.unwrap_or_default());
            if fill(&mut bytes, &mut body, SMALL_BODY).await? {
                return Ok(HeldBody { bytes, _share: None });
            }
        }
        let result = self.read_large(bytes, &mut body, declared.unwrap_or(LARGEST_BODY)).await;
        if result.is_err() {
            // A caller that is still sending would get a reset in place of our answer.
            let discard = async { while let Some(Ok(_)) = body.frame().await {} };
            let _ = tokio::time::timeout(Duration::from_secs(3), discard).await;
        }
        result
    }

    async fn read_large(
        &self,
        mut bytes: Vec<u8>,
        body: &mut Body,
        size: usize,
    ) -> Result<HeldBody<'_>, Rejection> {
        let deadline = Instant::now() + LARGE_BODY_TIMEOUT;
        let permits = u32::try_from(size).ok().filter(|_| size <= LARGEST_BODY);
        let share = timeout_at(deadline, self.0.acquire_many(permits.ok_or_else(too_large)?)).await;
        let Ok(Ok(share)) = share else {
            return Err((StatusCode::SERVICE_UNAVAILABLE, "too many large reviews at once".into()));
        };
        // With room for the one chunk that may take it past the limit.
        bytes.reserve_exact(size + SMALL_BODY);
        match timeout_at(deadline, fill(&mut bytes, body, size)).await {
            Ok(Ok(true)) => Ok(HeldBody { bytes, _share: Some(share) }),
            Ok(Ok(false)) => Err(too_large()),
            Ok(Err(rejection)) => Err(rejection),
            Err(_) => Err((StatusCode::REQUEST_TIMEOUT, "the body came too slowly".into())),
        }
    }
}

/// Reads to the body's end (true), or until there is more than `limit` (false).
async fn fill(bytes: &mut Vec<u8>, body: &mut Body, limit: usize) -> Result<bool, Rejection> {
    while bytes.len() <= limit {
        let Some(frame) = body.frame().await else { return Ok(true) };
        let frame = frame.map_err(|e| (StatusCode::BAD_REQUEST, format!("broken body: {e}")))?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
    }
    Ok(false)
}

fn too_large() -> Rejection {
    (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", LARGEST_BODY >> 20))
}
