//! The order of a turn's phases, and what may cut across it.

use super::drain::Draining;
use super::patches;
use super::phase::{Exit, Next, Phase, Trouble, Turn};
use crate::objects::{Name, Node, NodePatch, Step};
use crate::rollout::agenda::Subject;
use crate::rollout::fleet::Verdict;
use crate::rollout::probes::Pull;
use crate::rollout::state::Entry;
use crate::rollout::{Action, Call, Event, Feed, Halt, Hook, Reply, Rollout};
use crate::text::span;
use std::rc::Rc;
use std::time::Duration;

impl Rollout {
    /// Takes the node's turn as far as it can go now.
    pub(in crate::rollout) fn advance(&mut self, name: &Name, mut reply: Option<Reply>) {
        let Some(mut turn) = self.turns.remove(name) else { return };
        loop {
            match self.look(&mut turn, reply.take()) {
                Next::Wait => break,
                Next::Go(phase) => self.enter(&mut turn, phase),
                Next::Fail(trouble) if self.may_retry_instead(&turn) => {
                    self.hold_notice(name, format!("it is not good yet, and so gets a new Job: {}", trouble.message));
                    self.enter(&mut turn, Phase::Clearing(Exit::HoldForRetry));
                }
                Next::Fail(trouble) => self.enter(&mut turn, Phase::Failing(trouble)),
                Next::Leave => return self.leave(&mut turn),
            }
        }
        self.ledger.put(&turn.entry, self.now.active);
        self.turns.insert(name.clone(), turn);
    }

    /// A new Job cannot help a node that is down, or one whose patch is refused.
    fn may_retry_instead(&self, turn: &Turn) -> bool {
        turn.is_judged_again
            && matches!(turn.phase, Phase::Proving | Phase::Soaking { .. } | Phase::Checking { .. })
            && self.node_of(&turn.entry).is_some_and(|node| node.ready)
    }

    /// The entry's node, unless it was deleted or another has taken its name.
    pub(super) fn node_of(&self, entry: &Entry) -> Option<Rc<Node>> {
        self.fleet.node(&entry.node).filter(|node| node.uid == entry.uid).cloned()
    }

    fn look(&mut self, turn: &mut Turn, reply: Option<Reply>) -> Next {
        let node = self.node_of(&turn.entry);
        let is_asking = self.agenda.is_asking(&turn.subject());
        // A hook can be cut short. A write has to be answered first, since it may yet take effect.
        if is_asking && !matches!(turn.phase, Phase::BeforeNode | Phase::Checking { .. }) {
            return Next::Wait;
        }
        if let (&Phase::Launching(step), Some(Reply::Created { uid })) = (&turn.phase, &reply) {
            return self.launched(turn, step, uid.clone());
        }
        if reply.is_none() && self.agenda.is_asking(&Subject::Refresh(turn.entry.node.clone())) {
            return Next::Wait;
        }
        if let Some(phase) = self.interruption(turn, node.as_deref()) {
            return Next::Go(phase);
        }
        if !self.ledger.has_passed(turn.fence) && turn.phase.needs_swap(&self.rules) {
            self.agenda.wake_after_store(turn.subject());
            return Next::Wait;
        }
        match (&turn.phase, node) {
            (Phase::Held { .. }, _) => Next::Wait,
            (Phase::Failing(_), _) => self.report_failure(turn, reply),
            (&Phase::Clearing(exit), node) => self.clear(turn, exit, node.as_deref(), reply),
            (&Phase::Restoring(exit), node) => self.restore(turn, exit, node.as_deref(), reply),
            (Phase::Absent, _) => self.await_return(turn),
            (_, None) => Next::Go(Phase::Clearing(Exit::HandBack)),
            (Phase::Recordoning, Some(node)) => self.recordon(turn, &node, reply),
            (Phase::BeforeNode, Some(_)) => {
                self.run_hook(turn, Hook::BeforeNode, reply).unwrap_or(Next::Go(Phase::Pulling))
            }
            (Phase::Pulling, Some(node)) => self.await_pull(turn, &node),
            (&Phase::Launching(step), Some(node)) => self.launch(turn, step, &node, reply),
            (Phase::Running(_), Some(node)) => self.follow_job(turn, &node, reply),
            (Phase::Cordoning, Some(node)) => self
                .patch(turn, patches::cordon(&node, &self.rules), reply, "cordoned")
                .unwrap_or_else(|| self.after_cordon(turn, &node)),
            (Phase::Draining(_), Some(node)) => {
                self.cordon_again(turn, &node).unwrap_or_else(|| self.drain(turn, reply))
            }
            (Phase::Proving, Some(node)) => self.prove(turn, &node),
            (Phase::Uncordoning, Some(node)) => self.uncordon(turn, &node, reply),
            (Phase::Soaking { .. } | Phase::Checking { .. }, Some(node)) => self.soak(turn, &node, reply),
            (Phase::Labelling, Some(node)) => self.label(turn, &node, reply),
        }
    }

    fn interruption(&mut self, turn: &Turn, node: Option<&Node>) -> Option<Phase> {
        let Some(node) = node else { return self.without_node(turn) };
        if !turn.phase.precedes_upgrade() {
            return None;
        }
        if !self.rules.keeps(&turn.entry, node) {
            return Some(Phase::Clearing(Exit::HandBack));
        }
        let is_interrupted = self.halt == Some(Halt::Interrupt);
        // A run in another namespace has its own lock, and may have reached for the node at the same moment.
        if !is_interrupted && self.neighbours.claim_on(node, &self.rules.id).is_none() {
            return None;
        }
        // The signal is most likely our own eviction. Uncordoning would invite the next pod back here.
        let is_evicted = is_interrupted && self.rules.limits.is_evictable && self.rules.is_own_node(&node.name);
        if is_evicted && matches!(turn.phase, Phase::Draining(_)) {
            self.hold_notice(&node.name, "nodeturn itself runs on it; the next run goes on with the drain".into());
            return Some(Phase::Held { retry: false });
        }
        if turn.entry.failure.is_some() {
            self.hold_notice(&node.name, "its retry was interrupted".into());
            return Some(Phase::Clearing(Exit::Hold));
        }
        Some(Phase::Clearing(Exit::HandBack))
    }

    pub(super) fn enter(&mut self, turn: &mut Turn, phase: Phase) {
        let name = turn.entry.node.clone();
        self.release(turn);
        match &phase {
            Phase::Held { retry } => drop(self.admission.held.insert(name.clone(), *retry)),
            Phase::Draining(_) => self.actions.push(Action::Watch(Feed::PodsOn(name.clone()))),
            // A reboot from before the Job must not pass for the Job's own.
            Phase::Launching(Step::Upgrade) if !turn.launch.replaces_upgrade_job => {
                if let Some(node) = self.node_of(&turn.entry) {
                    turn.entry.boot_id.clone_from(&node.boot_id);
                }
            }
            Phase::Pulling => self.forget_failed_probe(&name),
            // Whoever had cordoned it has lifted that before we touched it.
            Phase::Cordoning if turn.entry.failure.is_none() => {
                turn.entry.schedulable |= self.node_of(&turn.entry).is_some_and(|node| !node.unschedulable);
            }
            Phase::Proving => turn.entry.succeeded = true,
            Phase::Failing(_) => {
                self.count_failure();
                self.fleet.settle(&name, &turn.entry.uid, Verdict::Failed);
            }
            _ => {}
        }
        if let Some(stage) = phase.stage(&self.rules).filter(|stage| *stage != turn.entry.phase) {
            turn.entry.phase = stage;
            if !matches!(phase, Phase::Clearing(_)) {
                self.events.push(Event::NodePhase { node: name, phase: stage });
            }
            self.touch_work(&turn.entry.node);
        }
        if phase.needs_swap(&self.rules) {
            turn.fence = self.ledger.swap();
        }
        turn.phase = phase;
        turn.phase_started = self.now.active;
        turn.waiting = None;
    }

    /// Ends all that belongs to the phase which is being left (G4).
    fn release(&mut self, turn: &Turn) {
        let node = &turn.entry.node;
        self.agenda.withdraw(&turn.subject());
        self.admission.suspects.remove(node);
        match &turn.phase {
            Phase::Held { .. } => drop(self.admission.held.remove(node)),
            Phase::Pulling => self.drop_probe(node),
            Phase::Draining(draining) => {
                for pod_uid in draining.targets() {
                    self.agenda.withdraw(&Subject::Eviction { node: node.clone(), pod_uid });
                }
                self.actions.push(Action::Release(node.clone()));
            }
            Phase::BeforeNode | Phase::Running(_) | Phase::Checking { .. } => {
                self.actions.push(Action::Release(node.clone()))
            }
            _ => {}
        }
        self.agenda.touch(Subject::Admission);
    }

    fn touch_work(&mut self, node: &Name) {
        self.work.jobs_on(node).for_each(|job| self.agenda.touch(Subject::Job(job.name.clone())));
        self.work.pods_on(node).for_each(|pod| self.agenda.touch(Subject::Pod(pod.name.clone())));
    }

    fn leave(&mut self, turn: &mut Turn) {
        let name = turn.entry.node.clone();
        self.release(turn);
        self.drop_probe(&name);
        self.ledger.remove(&name);
        self.fleet.set_taken(&name, false, &self.rules);
        self.touch_work(&name);
        self.agenda.touch(Subject::Label(name));
    }

    /// Tells the user what the turn waits for, if that is news.
    pub(super) fn explain(&mut self, turn: &mut Turn, reason: Option<String>) -> Next {
        if turn.waiting != reason {
            turn.waiting.clone_from(&reason);
            self.events.push(Event::NodeWaiting { node: turn.entry.node.clone(), reason });
        }
        Next::Wait
    }

    /// True once `deadline` has come. Until then, the turn is woken for it.
    pub(super) fn is_past(&mut self, turn: &Turn, deadline: Duration) -> bool {
        if self.now.active < deadline {
            self.agenda.wake_at(turn.subject(), deadline);
        }
        self.now.active >= deadline
    }

    pub(super) fn ask_for(&mut self, turn: &Turn, call: Call) -> Next {
        self.ask(turn.subject(), call);
        Next::Wait
    }

    /// Sends the patch, again if the node changed under it. `None` once no patch is needed.
    pub(super) fn patch(
        &mut self,
        turn: &Turn,
        patch: Option<NodePatch>,
        reply: Option<Reply>,
        verb: &str,
    ) -> Option<Next> {
        let patch = patch?;
        Some(match reply {
            Some(Reply::Failed { message, .. }) => Next::fail(format!("it could not be {verb}: {message}")),
            Some(_)
                if self.now.active
                    >= turn.phase_started + self.rules.limits.node_timeout.max(Duration::from_secs(60)) =>
            {
                Next::fail(format!("it could not be {verb}: something keeps undoing the change"))
            }
            _ => self.ask_for(turn, Call::PatchNode(patch)),
        })
    }

    /// `None` once the hook has passed, or if there is none.
    pub(super) fn run_hook(&mut self, turn: &Turn, hook: Hook, reply: Option<Reply>) -> Option<Next> {
        let limits = &self.rules.limits;
        match reply {
            _ if !(if hook == Hook::Check { limits.check_hook } else { limits.before_node_hook }) => None,
            Some(Reply::Failed { message, exit_code, output }) => {
                Some(Next::Fail(Box::new(Trouble { message, exit_code, log: output, ..Trouble::default() })))
            }
            Some(_) => None,
            None if self.agenda.is_asking(&turn.subject()) => Some(Next::Wait),
            None => Some(self.ask_for(turn, Call::Run(hook, turn.entry.node.clone()))),
        }
    }

    fn await_pull(&mut self, turn: &mut Turn, node: &Node) -> Next {
        let limit = self.rules.limits.node_timeout;
        match self.pull(node) {
            Pull::Done if self.rules.prepare_image.is_some() => Next::Go(Phase::Launching(Step::Prepare)),
            Pull::Done => Next::Go(self.after_prepare()),
            Pull::Failed(cause) => Next::fail(cause),
            Pull::Waiting(why) if self.is_past(turn, turn.phase_started + limit) => {
                let why = why.or(turn.waiting.clone()).map(|why| format!(": {why}")).unwrap_or_default();
                Next::fail(format!("the image {} was not pulled within {}{why}", self.rules.image, span(limit)))
            }
            Pull::Waiting(why) => self.explain(turn, why.or(turn.waiting.clone())),
        }
    }

    pub(super) fn after_prepare(&self) -> Phase {
        if self.rules.cordon { Phase::Cordoning } else { Phase::Launching(Step::Upgrade) }
    }

    fn after_cordon(&self, turn: &mut Turn, node: &Node) -> Next {
        turn.launch.cordon_was_replaced = node.cordon_was_replaced;
        Next::Go(match self.rules.drain {
            Some(_) => Phase::Draining(Draining::default()),
            None => Phase::Launching(Step::Upgrade),
        })
    }
}
