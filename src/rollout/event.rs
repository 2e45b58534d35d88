//! What a rollout has to tell. The names and fields are those of `apply -o json`.

use super::{Reason, Stage};
use crate::objects::Name;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    PlanStarted {
        version: String,
        hash: String,
        concurrency: usize,
        nodes: usize,
    },
    NodeStarted {
        node: Name,
        reason: Reason,
        attempt: u32,
    },
    NodePhase {
        node: Name,
        phase: Stage,
    },
    /// `reason` is null once the wait is over.
    NodeWaiting {
        node: Name,
        reason: Option<String>,
    },
    NodeDone {
        node: Name,
        seconds: f64,
    },
    NodeFailed {
        node: Name,
        phase: Stage,
        message: String,
        exit_code: Option<i32>,
        job: Option<Name>,
        log: Vec<String>,
        /// It stays on the applying list.
        held: bool,
        seconds: f64,
    },
    NodeSkipped {
        node: Name,
        reason: &'static str,
    },
    NodeHandedBack {
        node: Name,
    },
    /// It stays on the list for a later run, without having failed in this one.
    NodeHeld {
        node: Name,
        reason: String,
    },
    JobDeleted {
        node: Name,
        job: Name,
        reason: &'static str,
    },
    PodDeleted {
        node: Name,
        pod: Name,
        reason: &'static str,
    },
    Log {
        node: Name,
        line: String,
    },
    Waiting {
        reason: Option<String>,
    },
    /// The API server is away or, with a null `reason`, back.
    Outage {
        reason: Option<String>,
    },
    Notice {
        message: String,
    },
}

impl Event {
    /// The node that is no longer in flight after this event.
    pub fn ended_turn(&self) -> Option<&Name> {
        match self {
            Self::NodeDone { node, .. }
            | Self::NodeFailed { node, .. }
            | Self::NodeSkipped { node, .. }
            | Self::NodeHandedBack { node }
            | Self::NodeHeld { node, .. } => Some(node),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Upgraded by this run.
    pub done: usize,
    pub failed: usize,
    /// Selected, but in need of no Job, left out, or deleted.
    pub skipped: usize,
    pub remaining: usize,
}

impl Tally {
    /// A node that was counted as done, by this run or an earlier one, turns out not to be.
    pub fn reopen(&mut self, by_this_run: bool) {
        let counted = if by_this_run { &mut self.done } else { &mut self.skipped };
        *counted = counted.saturating_sub(1);
        self.remaining += 1;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            done: a.done + b.done,
            failed: a.failed + b.failed,
            skipped: a.skipped + b.skipped,
            remaining: a.remaining + b.remaining,
        })
    }
}

/// Why no more nodes were started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Every node that could be taken was.
    Exhausted,
    /// `concurrency` is 0.
    Paused,
    Failure,
    Halted(super::Halt),
    Blocked(String),
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub stop: Stop,
    /// Nodes that were left out because they are down.
    pub down: Vec<Name>,
    pub failed: Vec<Name>,
    /// The nodes that count as done, and whether this run upgraded each.
    pub done: std::collections::BTreeMap<Name, bool>,
}

impl Outcome {
    pub fn before_start(stop: Stop) -> Self {
        Self { stop, down: Vec::new(), failed: Vec::new(), done: Default::default() }
    }
}
