//! From a Job that succeeded to the done label: a Job's exit code does not prove that a node is well.
//!
//! Each patch applies only to the revision of the node that was judged, so a lagging watch cannot
//! get a node labelled that has gone down.

use super::patches;
use super::phase::{Next, Phase, Trouble, Turn};
use crate::objects::{Node, PodPhase, Step};
use crate::rollout::fleet::Verdict;
use crate::rollout::{Event, Hook, Reply, Rollout};
use crate::text::span;

impl Rollout {
    /// What still speaks against the node.
    fn doubt(&self, turn: &Turn, node: &Node) -> Option<String> {
        let settle = self.rules.limits.settle;
        let is_silent = !settle.is_zero() && !self.fleet.has_renewed_since(&node.name, turn.job_ended + settle);
        let silence = || format!("the node has yet to send a heartbeat {} or more after its Job", span(settle));
        self.rules.flaw(&turn.entry, node).or_else(|| is_silent.then(silence))
    }

    pub(super) fn prove(&mut self, turn: &mut Turn, node: &Node) -> Next {
        let limits = &self.rules.limits;
        let (limit, settle) = (limits.node_timeout, limits.settle);
        // The settle time is no delay of the node's, so it does not eat into a short timeout.
        let awaits_heartbeat = node.ready && !self.fleet.has_renewed_since(&node.name, turn.job_ended + settle);
        let deadline = turn.job_ended + limit + if awaits_heartbeat { settle } else { Default::default() };
        match self.doubt(turn, node) {
            None => Next::Go(Phase::Uncordoning),
            Some(doubt) if self.is_past(turn, deadline) => {
                self.fail_after_job(turn, format!("its Job succeeded, but after {} {doubt}", span(limit)))
            }
            doubt => self.explain(turn, doubt),
        }
    }

    /// The Job's log is still the best clue to what it did.
    fn fail_after_job(&self, turn: &Turn, message: String) -> Next {
        let job = turn.job_name(Step::Upgrade, &self.rules);
        let pod = self.work.pods_of(&job).find(|pod| pod.phase == PodPhase::Succeeded).map(|pod| pod.name.clone());
        Next::Fail(Box::new(Trouble { message, job: Some(job), pod, ..Trouble::default() }))
    }

    pub(super) fn uncordon(&mut self, turn: &Turn, node: &Node, reply: Option<Reply>) -> Next {
        if self.doubt(turn, node).is_some() {
            return Next::Go(Phase::Proving);
        }
        let patch = patches::restore(node, &self.rules, turn.entry.schedulable);
        self.patch(turn, patch, reply, "uncordoned")
            .unwrap_or(Next::Go(Phase::Soaking { boot_id: node.boot_id.clone() }))
    }

    pub(super) fn soak(&mut self, turn: &Turn, node: &Node, reply: Option<Reply>) -> Next {
        let (Phase::Soaking { boot_id } | Phase::Checking { boot_id }) = &turn.phase else { return Next::Wait };
        if !node.ready || node.boot_id != *boot_id {
            return self.fail_after_job(turn, "the node went down during the soak".into());
        }
        match turn.phase {
            Phase::Checking { .. } => self.run_hook(turn, Hook::Check, reply).unwrap_or(Next::Go(Phase::Labelling)),
            _ if self.is_past(turn, turn.phase_started + self.rules.soak) => {
                Next::Go(Phase::Checking { boot_id: boot_id.clone() })
            }
            _ => Next::Wait,
        }
    }

    pub(super) fn label(&mut self, turn: &Turn, node: &Node, reply: Option<Reply>) -> Next {
        let (rules, entry) = (&self.rules, &turn.entry);
        // An old Job never earns the new hash, and `disabled` is not ours to overwrite.
        let is_disabled = node.labels.get(&rules.done_key) == Some(crate::objects::keys::DISABLED);
        if entry.hash != rules.hash {
            self.events.push(Event::NodeHandedBack { node: node.name.clone() });
            return Next::Leave;
        }
        if !is_disabled && !rules.is_done(node, &entry.hash, rules.rerun.as_deref().or(entry.rerun.as_deref())) {
            if self.doubt(turn, node).is_some() {
                return Next::Go(Phase::Proving);
            }
            let patch = patches::done_patch(node, rules, entry.rerun.as_deref());
            return self.patch(turn, Some(patch), reply, "labelled as done").unwrap_or(Next::Wait);
        }
        self.fleet.settle(&node.name, &node.uid, Verdict::Done);
        self.admission.passed += 1;
        self.events.push(Event::NodeDone { node: node.name.clone(), seconds: self.seconds_in(turn) });
        Next::Leave
    }

    pub(super) fn seconds_in(&self, turn: &Turn) -> f64 {
        self.now.active.saturating_sub(turn.started).as_millis() as f64 / 1000.0
    }
}
