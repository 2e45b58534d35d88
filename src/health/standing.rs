//! How one unit's pods are, and how they were.

use crate::state::Excuse;
use std::collections::BTreeSet;
use std::time::Duration;

#[derive(Debug, Default)]
pub struct Standing {
    /// The most pods that were well at once. It falls only by the owner's wish, or by an excuse.
    pub had: u32,
    pub well: u32,
    /// Ready with no restart, and not yet well.
    pub calm: u32,
    /// All other pods that are live: not Ready, or restarted a short while ago.
    pub shaky: BTreeSet<u64>,
    /// How many of those have a node.
    pub placed: u32,
    pub excuse: Option<Excuse>,
    /// Its excuse is only for pods that were starting at the baseline, and none has shown a fault since.
    pub is_only_starting: bool,
    /// Since when it has had too few pods, with no new one becoming Ready.
    pub short_since: Option<Duration>,
}

impl Standing {
    pub fn steady(&self) -> u32 {
        self.well + self.calm
    }

    pub fn live(&self) -> u32 {
        self.steady().saturating_add(self.shaky.len().try_into().unwrap_or(u32::MAX))
    }

    pub fn excused_pods(&self) -> u32 {
        self.excuse.map_or(0, |excuse| excuse.failing)
    }

    /// If not, the judge would find nothing.
    pub fn may_be_worse(&self) -> bool {
        self.steady() < self.had || self.placed > self.excused_pods()
    }

    /// The pods that it can be held to. One that was only starting counts once it is Ready, as it would have at the
    /// baseline.
    pub fn proven(&self) -> u32 {
        if self.is_only_starting { self.steady() } else { self.well }
    }

    /// An excuse ends only when all is well, and not while its failing pod is merely between two nodes.
    pub fn has_outlived_its_excuse(&self) -> bool {
        self.excuse.is_some_and(|excuse| self.proven() == self.live() && self.proven() > excuse.ready)
    }
}
