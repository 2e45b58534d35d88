//! The state as it should be, and how much of that has reached the cluster.
//!
//! One write is under way at a time and carries every change made before it, so many admissions
//! cost one swap.

use super::state::{ApplyingList, Entry};
use super::{Failure, State};
use crate::objects::Name;
use std::time::Duration;

/// How long a change that nothing waits for may wait for a write that is needed anyway.
const LINGER: Duration = Duration::from_millis(300);

/// A long list is costly for the server to store, so its writes keep a distance, and carry more each.
const LONG_LIST: usize = 40;
const LONG_LIST_DISTANCE: Duration = Duration::from_millis(200);

const MOST_NOTED: usize = 20;

/// Names a write. Whatever rests on a swap waits until its fence has passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence(u64);

pub struct Ledger {
    state: State,
    sent: Fence,
    stored: Fence,
    write_at: Option<Duration>,
    not_before: Duration,
}

impl Ledger {
    pub fn new(state: State) -> Self {
        Self { state, sent: Fence(0), stored: Fence(0), write_at: None, not_before: Duration::ZERO }
    }

    pub fn list(&self) -> &ApplyingList {
        &self.state.applying
    }

    pub fn put(&mut self, entry: &Entry, now: Duration) {
        if self.list().get(&entry.node) != Some(entry) {
            self.state.applying.put(entry.clone());
            self.write_at.get_or_insert(now + LINGER);
        }
    }

    pub fn remove(&mut self, node: &str) {
        self.state.applying.remove(node);
        self.swap();
    }

    pub fn note_handed_back(&mut self, node: Name, failure: Failure) {
        if self.state.handed_back.len() < MOST_NOTED {
            self.state.handed_back.insert(node, failure);
        }
    }

    /// Asks for a write now, even if nothing has changed: its success proves that the list is ours.
    pub fn swap(&mut self) -> Fence {
        self.write_at = Some(Duration::ZERO);
        self.latest()
    }

    /// The write that carries every change so far.
    pub fn latest(&self) -> Fence {
        Fence(self.sent.0 + u64::from(self.write_at.is_some()))
    }

    pub fn has_passed(&self, fence: Fence) -> bool {
        self.stored >= fence
    }

    /// When the next write is due, if none is under way.
    pub fn next_write(&self) -> Option<Duration> {
        self.write_at.filter(|_| self.sent == self.stored).map(|at| at.max(self.not_before))
    }

    pub fn take_write(&mut self, now: Duration) -> Option<State> {
        self.next_write().filter(|at| *at <= now)?;
        self.sent = self.latest();
        self.write_at = None;
        if self.list().entries().len() >= LONG_LIST {
            self.not_before = now + LONG_LIST_DISTANCE;
        }
        Some(self.state.clone())
    }

    pub fn stored(&mut self) {
        self.stored = self.sent;
    }
}
