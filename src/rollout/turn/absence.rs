//! A node whose Node object is deleted after its upgrade has begun: the upgrade may have killed it,
//! or a reboot may register it again. It keeps its slot either way.

use super::jobs::Running;
use super::patches;
use super::phase::{Exit, Next, Phase, Trouble, Turn};
use crate::objects::{Node, Step};
use crate::rollout::state::{Deleted, Entry};
use crate::rollout::{Reply, Rollout, Stage};
use crate::text::span;

const WAY_ON: &str = "If it is gone for good, pass --skip with its name";

impl Rollout {
    fn awaits_deleted_nodes(&self) -> bool {
        !self.rules.is_abort() && !self.rules.limits.waivers.deleted_node
    }

    pub(super) fn without_node(&self, turn: &Turn) -> Option<Phase> {
        match turn.phase {
            Phase::Absent | Phase::Failing(_) | Phase::Clearing(Exit::HandBack) | Phase::Restoring(Exit::HandBack) => {
                None
            }
            _ if turn.entry.is_lost() => None,
            _ if turn.is_underway() && self.awaits_deleted_nodes() => Some(Phase::Absent),
            _ => Some(Phase::Clearing(Exit::HandBack)),
        }
    }

    /// Brings a stored entry up to date with its node.
    pub(super) fn recognise(&self, entry: &mut Entry) {
        let Some(node) = self.fleet.node(&entry.node) else { return };
        if entry.is_lost() || self.rules.is_abort() && node.cordon_mark() == Some(&self.rules.id.to_string()) {
            (entry.uid, entry.deleted) = (node.uid.clone(), Some(Deleted::Returned));
        }
        if entry.uid == node.uid && entry.roles.is_worker() {
            entry.roles = node.roles();
        }
    }

    pub(super) fn phase_without_node(&self, entry: &Entry) -> Phase {
        let job = crate::job::job_name(&self.rules.id.name, &entry.node, Step::Upgrade, &entry.token).into();
        let has_job =
            entry.job_uid.is_some() || self.work.jobs.contains_key(&job) || self.work.pods_of(&job).next().is_some();
        let has_begun = match entry.phase {
            Stage::Upgrade => has_job || entry.failure.is_some(),
            phase => matches!(phase, Stage::Verify | Stage::Soak),
        };
        if !self.awaits_deleted_nodes() || self.rules.scope.skip.contains(&*entry.node) {
            Phase::Clearing(Exit::HandBack)
        } else if entry.is_lost() && self.rules.scope.excludes(&entry.node) {
            Phase::Held { retry: false }
        } else if entry.is_lost() {
            let message = format!("it was deleted during its upgrade, and has not registered again. {WAY_ON}");
            Phase::Failing(Box::new(Trouble { message, ..Trouble::default() }))
        } else if has_begun {
            Phase::Absent
        } else {
            Phase::Clearing(Exit::HandBack)
        }
    }

    pub(super) fn await_return(&mut self, turn: &mut Turn) -> Next {
        let limit = self.rules.limits.node_timeout;
        if let Some(node) = self.fleet.node(&turn.entry.node) {
            (turn.entry.uid, turn.entry.deleted) = (node.uid.clone(), Some(Deleted::Returned));
            return Next::Go(Phase::Recordoning);
        }
        if !self.is_past(turn, turn.phase_started + limit) {
            return self.explain(turn, Some("its Node object was deleted, and it has yet to register again".into()));
        }
        turn.entry.deleted = Some(Deleted::Lost);
        Next::fail(format!(
            "it was deleted during its upgrade, and did not register again within {}. {WAY_ON}",
            span(limit)
        ))
    }

    pub(super) fn recordon(&mut self, turn: &mut Turn, node: &Node, reply: Option<Reply>) -> Next {
        let patch = patches::cordon(node, &self.rules).filter(|_| self.rules.cordon);
        self.patch(turn, patch, reply, "cordoned").unwrap_or_else(|| {
            turn.job_ended = self.now.active;
            Next::Go(if turn.entry.job_has_succeeded() { Phase::Proving } else { Phase::Running(Running::resumed()) })
        })
    }
}
