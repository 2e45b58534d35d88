//! Decides when a watch has been failing for too long to go on without it.

use super::{RunError, Session};
use crate::cluster::{ApiError, Cluster};
use crate::model::Feed;
use crate::text::span;
use std::collections::BTreeMap;
use std::time::Duration;

/// A restarting API server may refuse a watch for a moment, before it has read its roles.
const PATIENCE: Duration = Duration::from_secs(30);
/// From here on, the user hears that a feed keeps failing.
const NOTED_AFTER: Duration = Duration::from_secs(5);

/// Since when, and until when, each feed has been failing.
#[derive(Default)]
pub(super) struct WatchErrors(BTreeMap<Feed, (Duration, Duration)>);

impl WatchErrors {
    pub fn note(&mut self, feed: Feed, error: ApiError, session: &Session<impl Cluster>) -> Result<(), RunError> {
        let now = session.now().active;
        self.0.retain(|_, (_, last)| now < *last + PATIENCE);
        let (since, last) = self.0.entry(feed.clone()).or_insert((now, now));
        let before = std::mem::replace(last, now);
        let patience = if error.may_pass() { PATIENCE * 10 } else { PATIENCE };
        if (before..now).contains(&(*since + NOTED_AFTER)) {
            session.notice(format!("cannot watch {feed}, and the run stops if that lasts {}: {error}", span(patience)));
        }
        if now >= *since + patience {
            return Err(RunError::while_trying(format!("watch {feed}"))(error));
        }
        Ok(())
    }
}
