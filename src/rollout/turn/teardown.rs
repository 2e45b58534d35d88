//! The way out of a turn that does not end well, in the order of dependencies (G5): pods gone,
//! unfinished Job gone, cordon undone, and only then off the list.

use super::patches;
use super::phase::{Exit, Next, Phase, Turn};
use crate::objects::{Job, Name, Node, Pod};
use crate::rollout::fleet::Verdict;
use crate::rollout::work::is_finished;
use crate::rollout::{Action, Call, Chore, Event, Failure, Reply, Rollout, Stage};
use crate::text::clipped;
use std::collections::BTreeSet;
use std::time::Duration;

/// The watch tells when a pod has gone. This is for when the watch itself has gone silent.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// A kubelet that is down will not confirm that a pod has stopped, however long we wait.
const DEAD_NODE_PATIENCE: Duration = Duration::from_secs(5);
/// The stored message is for `status`; the report has the whole of it.
const STORED_MESSAGE: usize = 200;

impl Rollout {
    pub(super) fn report_failure(&mut self, turn: &mut Turn, reply: Option<Reply>) -> Next {
        let seconds = self.seconds_in(turn);
        let node = turn.entry.node.clone();
        let Phase::Failing(trouble) = &mut turn.phase else { return Next::Wait };
        if let Some(pod) = trouble.pod.take() {
            return self.ask_for(turn, Call::ReadLog { node, pod });
        }
        let trouble = std::mem::take(trouble);
        let entry = &mut turn.entry;
        let held = entry.phase >= Stage::Upgrade && !trouble.had_no_job || entry.failure.is_some();
        let earlier = entry.failure.clone().filter(|_| entry.phase == Stage::Failed);
        let stored = Failure {
            phase: entry.phase,
            message: clipped(&trouble.message, STORED_MESSAGE),
            exit_code: trouble.exit_code,
        };
        let failure = earlier.unwrap_or(stored);
        let announcement =
            Chore::Announce { node: node.clone(), uid: entry.uid.clone(), failure: Some(trouble.message.clone()) };
        self.actions.push(Action::Chore(announcement));
        self.events.push(Event::NodeFailed {
            node,
            phase: failure.phase,
            message: trouble.message,
            exit_code: trouble.exit_code,
            job: trouble.job,
            log: if let Some(Reply::Log(lines)) = reply { lines } else { trouble.log },
            held,
            seconds,
        });
        match held {
            true => entry.failure = Some(failure),
            false => self.ledger.note_handed_back(entry.node.clone(), failure),
        }
        Next::Go(Phase::Clearing(if held { Exit::Hold } else { Exit::HandBack }))
    }

    pub(super) fn clear(&mut self, turn: &mut Turn, exit: Exit, node: Option<&Node>, reply: Option<Reply>) -> Next {
        // A held node keeps its slot anyway, and a deleted one has no kubelet to wait for.
        let must_wait = !matches!(exit, Exit::Hold | Exit::HoldForRetry) && node.is_some();
        match reply {
            Some(Reply::Work { jobs, pods }) => self.remove_remains(turn, exit, node, jobs, pods),
            Some(Reply::Failed { message, .. }) => {
                self.give_up(turn, format!("its Job could not be removed: {message}"))
            }
            Some(Reply::Removed { jobs, .. }) => {
                let reason = match exit {
                    _ if self.rules.is_abort() => "aborted",
                    _ if node.is_none() => "node-deleted",
                    Exit::Retry => "retry",
                    Exit::Hold | Exit::HoldForRetry => "failed",
                    Exit::HandBack => "handed-back",
                };
                self.events.extend(jobs.into_iter().map(|job| Event::JobDeleted {
                    node: job.node,
                    job: job.name,
                    reason,
                }));
                if must_wait { self.inspect_remains(turn) } else { Next::Go(Phase::Restoring(exit)) }
            }
            _ => self.inspect_remains(turn),
        }
    }

    fn inspect_remains(&mut self, turn: &Turn) -> Next {
        let node = &turn.entry.node;
        let unfinished = self.work.jobs_on(node).filter(|job| !self.work.is_finished(job) && !job.dormant);
        let of_live_pods = self.work.pods_on(node).filter(|pod| !pod.has_ended()).filter_map(Pod::job).map(Name::from);
        let names = unfinished.map(|job| job.name.clone()).chain(of_live_pods).chain(turn.job_names(&self.rules));
        self.ask_for(turn, Call::Inspect(names.collect::<BTreeSet<_>>().into_iter().collect()))
    }

    fn remove_remains(
        &mut self,
        turn: &mut Turn,
        exit: Exit,
        node: Option<&Node>,
        mut jobs: Vec<Job>,
        mut pods: Vec<Pod>,
    ) -> Next {
        jobs.retain(|job| self.rules.owns(job) && !is_finished(job, &pods));
        pods.retain(|pod| !pod.has_ended());
        let remaining =
            pods.first().map(|pod| format!("pod {}", pod.name)).or(jobs.first().map(|job| format!("Job {}", job.name)));
        let Some(remaining) = remaining else { return Next::Go(Phase::Restoring(exit)) };
        let is_down = node.is_some_and(|node| !node.ready);
        let patience = if is_down { DEAD_NODE_PATIENCE } else { self.rules.limits.node_timeout.max(LOOK_AGAIN * 12) };
        // Without a node, nothing would ever confirm that the pod has stopped.
        let force = self.fleet.node(&turn.entry.node).is_none();
        jobs.retain(|job| !job.deleting);
        pods.retain(|pod| pod.deleted.is_none() || force);
        let has_to_remove = !jobs.is_empty() || !pods.is_empty();
        // What has not been asked to go yet gets one more round, however late it is.
        let slack = if has_to_remove { LOOK_AGAIN * 12 } else { Duration::ZERO };
        if self.is_past(turn, turn.phase_started + patience + slack) {
            let why = if is_down {
                "the node is NotReady; bring it back or delete it"
            } else {
                "see what holds it with kubectl describe"
            };
            return self.give_up(turn, format!("{remaining} cannot be stopped: {why}"));
        }
        if has_to_remove {
            return self.ask_for(turn, Call::Remove { jobs, pods, force });
        }
        if matches!(exit, Exit::Hold | Exit::HoldForRetry) || node.is_none() {
            return Next::Go(Phase::Restoring(exit));
        }
        self.is_past(turn, self.now.active + LOOK_AGAIN);
        self.explain(turn, Some(format!("waiting for {remaining} to go")))
    }

    /// The node cannot be freed, so it stays listed: no timer alone frees a slot.
    fn give_up(&mut self, turn: &mut Turn, message: String) -> Next {
        let stored = Failure { phase: turn.entry.phase, message: clipped(&message, STORED_MESSAGE), exit_code: None };
        turn.entry.failure.get_or_insert(stored);
        turn.entry.phase = Stage::Failed;
        self.ledger.swap();
        self.hold_notice(&turn.entry.node, message);
        Next::Go(Phase::Held { retry: false })
    }

    pub(super) fn restore(&mut self, turn: &mut Turn, exit: Exit, node: Option<&Node>, reply: Option<Reply>) -> Next {
        let name = turn.entry.node.clone();
        let Some(node) = node else {
            if turn.entry.is_lost() && exit == Exit::Hold {
                return Next::Go(Phase::Held { retry: false });
            }
            // A machine that its own upgrade has replaced must not be upgraded, and replaced, for ever.
            if self.rules.limits.waivers.deleted_node && (Stage::Upgrade..Stage::Failed).contains(&turn.entry.phase) {
                self.fleet.settle(&name, &turn.entry.uid, Verdict::Skipped);
            } else if !self.fleet.failed().any(|failed| *failed == name) {
                self.fleet.deleted += 1;
            }
            self.events.push(Event::NodeSkipped { node: name, reason: "deleted" });
            return Next::Leave;
        };
        let patch = match exit {
            Exit::Retry => {
                turn.entry = self.next_attempt(&turn.entry, node);
                (turn.launch, turn.is_judged_again) = (Default::default(), false);
                return Next::Go(Phase::BeforeNode);
            }
            Exit::Hold | Exit::HoldForRetry => patches::cordon(node, &self.rules).filter(|_| self.rules.cordon),
            Exit::HandBack => patches::uncordon(node, &self.rules.id, turn.entry.schedulable),
        };
        match self.patch(turn, patch, reply, if exit == Exit::HandBack { "uncordoned" } else { "cordoned" }) {
            Some(Next::Fail(trouble)) => self.give_up(turn, trouble.message),
            Some(next) => next,
            None if exit != Exit::HandBack => Next::Go(Phase::Held { retry: exit == Exit::HoldForRetry }),
            None => {
                if self.fleet.verdict(node).is_none() {
                    self.events.push(Event::NodeHandedBack { node: name });
                }
                Next::Leave
            }
        }
    }
}
