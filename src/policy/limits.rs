//! What the flags say for all plans of a run.

use std::collections::BTreeSet;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub grace: Duration,
    pub settle: Duration,
    pub node_timeout: Duration,
    pub health_timeout: Duration,
    pub job_retries: u16,
    pub wait_for_window: bool,
    pub ignore_window: bool,
    pub finish_by: Option<super::finish_by::FinishBy>,
    pub parallel: bool,
    pub after_node_hook: bool,
    pub before_node_hook: bool,
    pub check_hook: bool,
    /// Follow every Job's log, and not only those that may outlive their pod.
    pub follow_logs: bool,
    /// Pull even what a node already has.
    pub always_pull: bool,
    /// nodeturn runs in a pod, which the drain of its own node evicts.
    pub is_evictable: bool,
    pub waivers: Waivers,
}

/// The checks that are made again at each admission, unless `--allow` names them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waivers {
    pub quorum: bool,
    pub order: bool,
    pub downgrade: bool,
    pub skip_minor: bool,
    pub deleted_node: bool,
}

/// `--only` and `--skip`.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub only: BTreeSet<String>,
    pub skip: BTreeSet<String>,
    /// The nodes of `--approved`.
    pub approved: Option<BTreeSet<String>>,
}

impl Scope {
    pub fn excludes(&self, node: &str) -> bool {
        self.skip.contains(node)
            || self.approved.as_ref().is_some_and(|approved| !approved.contains(node))
            || !self.only.is_empty() && !self.only.contains(node)
    }
}
