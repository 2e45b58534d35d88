//! Harvests finished Jobs, and deletes what is out of turn (G2) once it has had its grace (G3).
//!
//! The caches only raise suspicion. A deletion rests on a swap of the list, then on a fresh read,
//! and carries preconditions.

use super::agenda::Subject;
use super::ledger::Fence;
use super::state::ApplyingList;
use super::work::{is_finished, is_probe};
use super::{Action, Call, Chore, Event, Reply, Rollout, Stage, Standing};
use crate::objects::{Job, JobEnd, Name, Pod, PodPhase, Step};
use jiff::Timestamp;
use std::time::Duration;

/// How long a cache that a fresh read has contradicted gets to catch up.
const CATCH_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub enum Sweep {
    /// The TTL is set once this write has recorded the result.
    Recording(Fence),
    Recorded,
    Fencing(Fence),
    Removing,
    Resting(Duration),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Finished,
    Keep,
    /// Keep it for this long.
    Young(Duration),
    OutOfTurn,
}

/// The checks of one of our Jobs, in their order: the list comes last.
pub fn judge(job: &Job, finished: bool, list: &ApplyingList, grace: Duration, now: Timestamp) -> Judgement {
    match grace_left(job.created, grace, now).filter(|_| job.dormant) {
        _ if finished => Judgement::Finished,
        _ if job.deleting => Judgement::Keep,
        Some(left) => Judgement::Young(left),
        None if list.contains(&job.node) => Judgement::Keep,
        None => Judgement::OutOfTurn,
    }
}

fn grace_left(created: Timestamp, grace: Duration, now: Timestamp) -> Option<Duration> {
    let age = Duration::try_from(now.duration_since(created)).unwrap_or_default();
    grace.checked_sub(age).filter(|left| !left.is_zero())
}

impl Rollout {
    fn judge(&self, job: &Job, finished: bool) -> Judgement {
        judge(job, finished, self.ledger.list(), self.rules.limits.grace, self.now.wall)
    }

    pub(super) fn sweep_job(&mut self, name: &Name, reply: Option<Reply>) {
        let subject = Subject::Job(name.clone());
        let cached = self.work.jobs.get(name).map(|job| Job::clone(job));
        match reply {
            _ if self.agenda.is_asking(&subject) => return,
            Some(Reply::Work { jobs, pods }) => {
                let is_out_of_turn = |job: &Job| {
                    self.rules.owns(job) && self.judge(job, is_finished(job, &pods)) == Judgement::OutOfTurn
                };
                if let Some(job) = jobs.into_iter().find(is_out_of_turn) {
                    self.sweeps.insert(subject.clone(), Sweep::Removing);
                    return self.ask(subject, Call::Remove { jobs: vec![job], pods, force: false });
                }
                self.rest(&subject);
            }
            Some(reply) => self.note_removal(&subject, reply),
            None => {}
        }
        let Some(job) = cached else { return self.end_sweep(&subject) };
        match self.judge(&job, self.work.is_finished(&job)) {
            Judgement::Finished => self.record(&job),
            Judgement::Keep => self.end_sweep(&subject),
            Judgement::Young(left) => self.agenda.wake_at(subject, self.now.active + left),
            Judgement::OutOfTurn => {
                if self.has_fresh_swap(&subject) {
                    self.ask(subject, Call::Inspect(vec![job.name]));
                }
            }
        }
    }

    pub(super) fn sweep_pod(&mut self, name: &Name, reply: Option<Reply>) {
        let subject = Subject::Pod(name.clone());
        let suspect = self.work.pods.get(name).filter(|pod| self.is_unregistered(pod)).map(|pod| Pod::clone(pod));
        let has_no_job = match reply {
            _ if self.agenda.is_asking(&subject) => return,
            Some(Reply::Work { jobs, .. }) if jobs.is_empty() => true,
            Some(Reply::Work { .. }) => {
                self.rest(&subject);
                false
            }
            Some(reply) => {
                self.note_removal(&subject, reply);
                false
            }
            None => false,
        };
        let Some(pod) = suspect else { return self.end_sweep(&subject) };
        let is_hopeless = pod.has_ended() || pod.pull_fault().is_some();
        if let Some(left) = grace_left(pod.created, self.rules.limits.grace, self.now.wall).filter(|_| !is_hopeless) {
            return self.agenda.wake_at(subject, self.now.active + left);
        }
        if !has_no_job && !self.has_fresh_swap(&subject) {
            return;
        }
        match pod.job().filter(|_| !has_no_job) {
            Some(job) => self.ask(subject, Call::Inspect(vec![job.into()])),
            None => {
                self.sweeps.insert(subject.clone(), Sweep::Removing);
                self.ask(subject, Call::Remove { jobs: Vec::new(), pods: vec![pod], force: false });
            }
        }
    }

    /// The pods of a turn's own Job are its evidence, even if that Job is gone.
    fn is_unregistered(&self, pod: &Pod) -> bool {
        let of_turn = |job: &str| {
            self.turns.get(&pod.node).is_some_and(|turn| turn.job_names(&self.rules).iter().any(|name| **name == *job))
        };
        let has_job = pod.job().is_some_and(|job| self.work.jobs.contains_key(job) || of_turn(job));
        let awaits_its_turn = self.rules.stands_by() && self.ledger.list().contains(&pod.node);
        !(pod.deleted.is_some() || has_job || awaits_its_turn || is_probe(pod) && self.is_own_probe(pod))
    }

    /// Asks for a swap if there is none yet, and is true once it has succeeded.
    pub(super) fn has_fresh_swap(&mut self, subject: &Subject) -> bool {
        match self.sweeps.get(subject) {
            Some(Sweep::Fencing(fence)) if self.ledger.has_passed(*fence) => return true,
            Some(Sweep::Fencing(_)) => self.agenda.wake_after_store(subject.clone()),
            Some(Sweep::Resting(until)) if self.now.active < *until => self.agenda.wake_at(subject.clone(), *until),
            _ => {
                self.sweeps.insert(subject.clone(), Sweep::Fencing(self.ledger.swap()));
                self.agenda.wake_after_store(subject.clone());
            }
        }
        false
    }

    fn end_sweep(&mut self, subject: &Subject) {
        self.sweeps.remove(subject);
    }

    fn rest(&mut self, subject: &Subject) {
        self.sweeps.insert(subject.clone(), Sweep::Resting(self.now.active + CATCH_UP));
    }

    fn note_removal(&mut self, subject: &Subject, reply: Reply) {
        match (subject, reply) {
            (_, Reply::Stale) => return self.end_sweep(subject),
            (Subject::Job(name) | Subject::Pod(name), Reply::Failed { message, .. }) => {
                self.events.push(Event::Notice { message: format!("{name} is out of turn, but stays: {message}") });
                self.sweeps.insert(subject.clone(), Sweep::Resting(self.now.active + self.rules.limits.node_timeout));
                return;
            }
            (_, Reply::Removed { jobs, pods }) => {
                let event = match (jobs.into_iter().next(), pods.into_iter().next()) {
                    (Some(job), _) => Some(Event::JobDeleted { node: job.node, job: job.name, reason: "out-of-turn" }),
                    (_, pod) => {
                        pod.map(|pod| Event::PodDeleted { node: pod.node, pod: pod.name, reason: "unregistered" })
                    }
                };
                self.events.extend(event);
            }
            _ => {}
        }
        self.rest(subject);
    }

    /// Gives a finished Job its TTL, but only once the stored list no longer needs it as evidence.
    fn record(&mut self, job: &Job) {
        let subject = Subject::Job(job.name.clone());
        let is_evidence = match self.ledger.list().get(&job.node) {
            Some(entry) => entry.phase != Stage::Failed,
            None => self.is_harvest(job),
        };
        if job.has_ttl || job.deleting || is_evidence || self.rules.is_abort() || self.rules.stands_by() {
            return self.end_sweep(&subject);
        }
        let fence = match self.sweeps.get(&subject) {
            Some(Sweep::Recorded) => return,
            Some(Sweep::Recording(fence)) => *fence,
            _ => self.ledger.latest(),
        };
        if self.ledger.has_passed(fence) {
            self.actions.push(Action::Chore(Chore::SetTtl { job: job.name.clone(), uid: job.uid.clone() }));
            self.sweeps.insert(subject, Sweep::Recorded);
        } else {
            self.sweeps.insert(subject.clone(), Sweep::Recording(fence));
            self.agenda.wake_after_store(subject);
        }
    }

    /// An upgrade that succeeded, and whose result nobody recorded: its node need not run it again.
    pub(super) fn is_harvest(&self, job: &Job) -> bool {
        let succeeded = job.end == Some(JobEnd::Succeeded)
            || self.work.pods_of(&job.name).any(|pod| pod.phase == PodPhase::Succeeded);
        // Without the boot ID from before, a reboot could not be proved.
        let can_be_proved = self.rules.rerun.is_none() && !self.rules.expects_reboot();
        let is_wanted = self.fleet.node(&job.node).is_some_and(|node| {
            self.fleet.verdict(node).is_none() && self.fleet.standing(&job.node) == Some(Standing::Pending)
        });
        succeeded
            && !job.has_ttl
            && job.step == Step::Upgrade
            && *job.hash == self.rules.hash
            && can_be_proved
            && is_wanted
    }
}
