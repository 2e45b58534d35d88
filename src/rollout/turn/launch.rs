//! Creates a turn's Job. A drain may take long, so what admitted the node is judged again first.

use super::phase::{Exit, Next, Phase, Turn};
use crate::job::JobOrder;
use crate::objects::{Node, Step, names};
use crate::rollout::obstacles::Obstacle;
use crate::rollout::{Call, Failure, Reply, Rollout, Stage};
use crate::text::{clipped, span};
use std::time::Duration;

const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// The node is cordoned meanwhile, and may be the very place that a webhook needs to come back.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(120);
const AFTER_REJECTION: Duration = Duration::from_secs(5);
const MOST_CORDONS: u32 = 5;

#[derive(Default)]
pub(super) struct Launch {
    /// As it was when the drain began.
    pub cordon_was_replaced: bool,
    cordons_lifted: u32,
    not_before: Duration,
    pub refused_since: Option<Duration>,
    pub hindered_since: Option<Duration>,
    rejected_since: Option<Duration>,
    /// What is left of the retries, for a Job that replaces one whose pods were rejected.
    retries: Option<u16>,
    pub replaces_upgrade_job: bool,
}

impl Rollout {
    pub(super) fn launch(&mut self, turn: &mut Turn, step: Step, node: &Node, reply: Option<Reply>) -> Next {
        let (name, now) = (turn.job_name(step, &self.rules), self.now.active);
        let is_fresh = matches!(reply, Some(Reply::Done));
        let patience = REFUSAL_PATIENCE.min(self.rules.limits.node_timeout);
        match reply {
            Some(Reply::NotNow { message, retry_after })
                if now < *turn.launch.refused_since.get_or_insert(now) + patience =>
            {
                turn.launch.not_before = now + retry_after.unwrap_or(LOOK_AGAIN);
                self.explain(turn, Some(format!("its Job is not created yet: {message}")));
            }
            Some(Reply::Failed { message, .. } | Reply::NotNow { message, .. }) => {
                return Next::fail_without_job(format!("its Job could not be created: {message}"));
            }
            _ => {}
        }
        // Pods can outlive their Job, and would be taken for those of a second one of the same name.
        if self.work.pods_of(&name).next().is_some() {
            return self.launched(turn, step, None);
        }
        if !self.is_past(turn, turn.launch.not_before) {
            return Next::Wait;
        }
        if let Some(next) = self.await_other_work(turn) {
            return next;
        }
        if step == Step::Upgrade {
            if let Some(next) = self.cordon_again(turn, node).or_else(|| self.await_safety(turn, node)) {
                return next;
            }
            // The watch may lag by half a minute.
            let mut relied_on = Vec::new();
            if !turn.entry.roles.is_worker() || node.is_control_plane() {
                relied_on.extend(self.fleet.control_plane().filter(|server| server.name != node.name));
            }
            if !is_fresh && (self.rules.cordon || !relied_on.is_empty()) {
                let known = relied_on.into_iter().chain([node]).map(Node::as_seen);
                return self.ask_for(turn, Call::ReadNodes(known.collect()));
            }
            if !turn.launch.replaces_upgrade_job && turn.entry.boot_id != node.boot_id {
                return Next::Go(Phase::Launching(step));
            }
        }
        let order = JobOrder { name, node: node.name.clone(), windows: node.is_windows(), step };
        self.ask_for(turn, Call::CreateJob(order, turn.launch.retries.unwrap_or(self.rules.limits.job_retries)))
    }

    /// Pods may have landed while the cordon was off, so the drain is repeated too.
    pub(super) fn cordon_again(&mut self, turn: &mut Turn, node: &Node) -> Option<Next> {
        if !self.rules.cordon || node.unschedulable && node.cordon_was_replaced == turn.launch.cordon_was_replaced {
            return None;
        }
        turn.launch.cordons_lifted += 1;
        Some(match turn.launch.cordons_lifted < MOST_CORDONS {
            true => Next::Go(Phase::Cordoning),
            false => Next::fail_without_job(format!("something has lifted its cordon {MOST_CORDONS} times")),
        })
    }

    fn await_safety(&mut self, turn: &mut Turn, node: &Node) -> Option<Next> {
        let overtakes = || match self.servers_first(node) {
            Some(Obstacle::Lasting(why)) => Some(why),
            _ => None,
        };
        let down = (!node.ready).then(|| "the node is NotReady".to_owned());
        let why = down.or_else(|| self.quorum_fault(node)).or_else(overtakes).or_else(|| self.version_fault(node))?;
        let limit = self.rules.limits.node_timeout;
        if self.now.active < *turn.launch.hindered_since.get_or_insert(self.now.active) + limit {
            self.is_past(turn, self.now.active + LOOK_AGAIN);
            return Some(self.explain(turn, Some(why)));
        }
        if turn.entry.failure.is_none() {
            return Some(Next::Go(Phase::Clearing(Exit::HandBack)));
        }
        self.hold_notice(&node.name, format!("after {}, still {why}", span(limit)));
        Some(Next::Go(Phase::Clearing(Exit::Hold)))
    }

    /// Kubernetes counts a pod that the kubelet rejects as a try. A new Job gives those tries back.
    pub(super) fn launch_again(&mut self, turn: &mut Turn, step: Step, rejected: u16, cause: &str) -> Option<Next> {
        let now = self.now.active;
        if now >= *turn.launch.rejected_since.get_or_insert(now) + self.rules.limits.node_timeout {
            return None;
        }
        (turn.launch.retries, turn.launch.not_before) = (Some(rejected - 1), now + AFTER_REJECTION);
        turn.entry.token = names::fingerprint(&[&turn.entry.token]);
        if step == Step::Upgrade {
            // From here on the node cannot be handed back, whatever becomes of the new Job.
            turn.entry.failure = Some(Failure { phase: Stage::Upgrade, message: clipped(cause, 200), exit_code: None });
            (turn.entry.job_uid, turn.launch.replaces_upgrade_job) = (None, true);
        }
        Some(Next::Go(Phase::Launching(step)))
    }
}
