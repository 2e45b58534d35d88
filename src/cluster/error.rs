//! What a request can come to, sorted by what to do about it.

use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

/// How long a command that holds no lock keeps trying a server that does not answer well.
const BRIEF_PATIENCE: Duration = Duration::from_secs(3);
/// A server that takes the connection and says nothing is dead too.
const FIRST_ANSWER: Duration = Duration::from_secs(12);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub cause: Cause,
    pub message: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// No answer, or one that says "later". A write may have taken effect all the same.
    Unavailable,
    Unauthorized,
    Forbidden,
    NotFound,
    AlreadyExists,
    Conflict,
    /// An eviction that a budget or a terminating namespace holds up.
    NotNow,
    Refused,
}

impl ApiError {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), retry_after: None }
    }

    /// Credentials are read anew after a 401, so that too is worth another try.
    pub fn may_pass(&self) -> bool {
        matches!(self.cause, Cause::Unavailable | Cause::Unauthorized)
    }
}

pub trait Found<T> {
    /// Turns "not found" into `None`.
    fn found(self) -> Result<Option<T>, ApiError>;
}

impl<T> Found<T> for Result<T, ApiError> {
    fn found(self) -> Result<Option<T>, ApiError> {
        self.map(Some).or_else(|error| if error.cause == Cause::NotFound { Ok(None) } else { Err(error) })
    }
}

/// Repeats a request through a hiccup, but not through an outage.
pub async fn briefly<T>(request: impl AsyncFn() -> Result<T, ApiError>) -> Result<T, ApiError> {
    let mut first_failure = None;
    loop {
        let error = match request().await {
            Err(error) if error.cause == Cause::Unavailable => error,
            result => return result,
        };
        // A server that asks for patience is alive.
        let patience = BRIEF_PATIENCE * if error.retry_after.is_some() { 10 } else { 1 };
        if first_failure.get_or_insert_with(Instant::now).elapsed() >= patience {
            return Err(error);
        }
        sleep(error.retry_after.unwrap_or(Duration::from_millis(300))).await;
    }
}

/// A command's first request, which finds a dead server out in good time.
pub async fn first_contact<T>(request: impl AsyncFn() -> Result<T, ApiError>) -> Result<T, ApiError> {
    let silent = |_| Err(ApiError::new(Cause::Unavailable, format!("no answer within {}s", FIRST_ANSWER.as_secs())));
    timeout(FIRST_ANSWER, briefly(request)).await.unwrap_or_else(silent)
}
