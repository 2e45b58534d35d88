//! Launches a turn's Job and follows it to its verdict.

use super::phase::{Exit, Next, Phase, Trouble, Turn};

use crate::objects::{Job, JobEnd, Name, Node, Pod, PodPhase, Step};
use crate::rollout::probes::{hindrance, pull_failure};
use crate::rollout::{Action, Call, Failure, Reply, Rollout, Stage};
use crate::text::span;
use std::time::Duration;

/// How long the watch gets to show a Job, or to agree with a fresh read, before the next read.
const WATCH_LAG: Duration = Duration::from_secs(3);
/// A Job's deadline removes its pod, and the log with it. Longer Jobs are followed to keep the end.
const FOLLOW_AFTER: Duration = Duration::from_secs(5);
/// A Job has its pod within moments, unless the pod is refused.
const POD_OVERDUE: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub(super) struct Running {
    pub step: Step,
    /// Until then, bad news from the cache is put down to its lag.
    trust_cache_from: Duration,
    /// Since when its pod cannot start or its node is down.
    stuck_since: Option<Duration>,
    running_since: Option<Duration>,
    followed: Option<Name>,
    last_pod: Option<Name>,
}

impl Running {
    pub fn resumed() -> Self {
        Self::default()
    }
}

enum Progress {
    Succeeded,
    Underway,
    Failed(String),
    /// It ran out of tries, but so many of them went to pods that the kubelet turned away.
    Rejected(u16, String),
    Gone,
}

impl Rollout {
    pub(super) fn launched(&mut self, turn: &mut Turn, step: Step, uid: Option<Name>) -> Next {
        if step == Step::Upgrade {
            turn.entry.job_uid = uid;
        }
        (turn.launch.refused_since, turn.launch.hindered_since) = (None, None);
        let trust_cache_from = self.now.active + WATCH_LAG;
        Next::Go(Phase::Running(Running { step, trust_cache_from, ..Running::default() }))
    }

    /// A listed node's Jobs are never swept, so one that is not this attempt's has to end by itself.
    pub(super) fn await_other_work(&mut self, turn: &mut Turn) -> Option<Next> {
        let (node, own) = (&turn.entry.node, turn.job_names(&self.rules));
        let is_own = |job: &str| own.iter().any(|name| **name == *job);
        let job = self.work.jobs_on(node).find(|job| !is_own(&job.name) && !job.dormant && !self.work.is_finished(job));
        let pod = self.work.pods_on(node).find(|pod| !pod.has_ended() && !pod.job().is_some_and(is_own));
        let other = job.map(|job| &job.name).or(pod.map(|pod| &pod.name))?.clone();
        let limit = self.job_patience();
        Some(match self.is_past(turn, turn.phase_started + limit) {
            true => Next::fail_without_job(format!(
                "{other}, which is not from this attempt, did not end within {}",
                span(limit)
            )),
            false => self.explain(turn, Some(format!("waiting for {other} to end"))),
        })
    }

    /// Kubernetes enforces the Job's own deadline. Ours is for when it cannot: a dead node or controller.
    fn job_patience(&self) -> Duration {
        self.rules.job_deadline.unwrap_or_default() + self.rules.limits.node_timeout
    }

    pub(super) fn follow_job(&mut self, turn: &mut Turn, node: &Node, reply: Option<Reply>) -> Next {
        let Phase::Running(running) = &turn.phase else { return Next::Wait };
        let mut running = running.clone();
        let name = turn.job_name(running.step, &self.rules);
        self.admission.suspects.remove(&node.name);
        let is_fresh = matches!(reply, Some(Reply::Work { .. }));
        let (job, mut pods) = match reply {
            Some(Reply::Work { jobs, pods }) => (jobs.into_iter().next(), pods),
            Some(Reply::Failed { message, .. }) => return Next::fail(format!("its Job could not be read: {message}")),
            _ => (self.work.jobs.get(&name).map(|job| Job::clone(job)), self.work.pods_of(&name).cloned().collect()),
        };
        let known_uid = turn.entry.job_uid.clone().filter(|_| running.step == Step::Upgrade);
        let job = job.filter(|job| known_uid.as_ref().is_none_or(|uid| *uid == job.uid));
        if running.step == Step::Upgrade && known_uid.is_none() {
            turn.entry.job_uid = job.as_ref().map(|job| job.uid.clone());
        }
        pods.sort_by_key(|pod| (!pod.has_ended(), pod.created));
        self.follow_log(turn, &mut running, pods.last());

        let stuck = self.stuck_on(turn, &running, node, &pods);
        running.stuck_since = stuck.as_ref().map(|_| running.stuck_since.unwrap_or(self.now.active));
        let progress = self.progress(turn, &running, job.as_ref(), &pods, stuck.as_deref());
        let next = match progress {
            Progress::Succeeded if running.step == Step::Prepare => {
                turn.launch = Default::default();
                Next::Go(self.after_prepare())
            }
            Progress::Succeeded => {
                turn.job_ended = self.now.active;
                Next::Go(Phase::Proving)
            }
            Progress::Underway => {
                running.trust_cache_from = if is_fresh { self.now.active + WATCH_LAG } else { Duration::ZERO };
                if is_fresh {
                    self.agenda.wake_at(turn.subject(), running.trust_cache_from);
                }
                let retrying = pods.iter().rfind(|pod| pod.phase == PodPhase::Failed).map(|pod| match pod.exit_code {
                    Some(code) => format!("a pod exited with code {code}; the Job tries again"),
                    None => "a pod failed; the Job tries again".to_owned(),
                });
                self.explain(turn, stuck.or(retrying))
            }
            _ if !is_fresh && !self.is_past(turn, running.trust_cache_from) => Next::Wait,
            _ if !is_fresh => {
                self.admission.suspects.insert(node.name.clone());
                self.ask_for(turn, Call::Inspect(vec![name]))
            }
            // The run that labelled the node died before it took it off the list.
            Progress::Gone if self.rules.is_done(node, &turn.entry.hash, turn.entry.rerun.as_deref()) => {
                Next::Go(Phase::Clearing(Exit::HandBack))
            }
            // The run that listed the node died before it made the Job.
            Progress::Gone if running.step == Step::Upgrade && known_uid.is_none() && pods.is_empty() => {
                Next::Go(self.start_over(turn))
            }
            _ if turn.is_outdated(&self.rules) && self.rules.keeps(&turn.entry, node) => {
                let message = "its Job for an earlier version of the plan failed".into();
                turn.entry.failure = Some(Failure { phase: Stage::Upgrade, message, exit_code: None });
                Next::Go(self.start_over(turn))
            }
            Progress::Gone => {
                failure("its Job was deleted before it ended, so the outcome is unknown".into(), name, &pods, &running)
            }
            Progress::Rejected(pods_rejected, cause) => self
                .launch_again(turn, running.step, pods_rejected, &cause)
                .unwrap_or_else(|| failure(cause, name, &pods, &running)),
            Progress::Failed(cause) => failure(cause, name, &pods, &running),
        };
        turn.phase = Phase::Running(running);
        next
    }

    /// Back through admission, so that the window and the quorum have their say.
    fn start_over(&self, turn: &mut Turn) -> Phase {
        if turn.entry.failure.is_none() {
            return Phase::Clearing(Exit::HandBack);
        }
        turn.entry.phase = Stage::Failed;
        Phase::Held { retry: !self.rules.scope.excludes(&turn.entry.node) }
    }

    fn image_of(&self, step: Step) -> &str {
        self.rules.prepare_image.as_deref().filter(|_| step == Step::Prepare).unwrap_or(&self.rules.image)
    }

    fn stuck_on(&mut self, turn: &Turn, running: &Running, node: &Node, pods: &[Pod]) -> Option<String> {
        if !node.ready {
            return Some("the node is NotReady".into());
        }
        if pods.is_empty() && running.last_pod.is_none() && self.is_past(turn, turn.phase_started + POD_OVERDUE) {
            let job = turn.job_name(running.step, &self.rules);
            return Some(format!("its Job has no pod; see: kubectl -n {} describe job {job}", self.rules.id.namespace));
        }
        hindrance(self.image_of(running.step), pods.last()?)
    }

    fn progress(
        &mut self,
        turn: &Turn,
        running: &Running,
        job: Option<&Job>,
        pods: &[Pod],
        stuck: Option<&str>,
    ) -> Progress {
        let end = job.and_then(|job| job.end.as_ref());
        if end == Some(&JobEnd::Succeeded) || pods.iter().any(|pod| pod.phase == PodPhase::Succeeded) {
            return Progress::Succeeded;
        }
        // A pod that outlives its Job still tells the outcome.
        let has_live_pod = pods.iter().any(|pod| !pod.has_ended() && pod.deleted.is_none());
        let unpullable = pods.last().and_then(|pod| pull_failure(self.image_of(running.step), pod));
        let (limit, step) = (self.rules.limits.node_timeout, running.step.name());
        match (end, unpullable, stuck.zip(running.stuck_since)) {
            (Some(JobEnd::Failed { reason }), ..) if reason == "DeadlineExceeded" => {
                let deadline = self.rules.job_deadline.map(|d| format!(" of {}", span(d))).unwrap_or_default();
                let why = stuck.or(turn.waiting.as_deref()).map(|why| format!("; {why}")).unwrap_or_default();
                Progress::Failed(format!("the {step} Job passed its deadline{deadline} (jobActiveDeadlineSecs){why}"))
            }
            (Some(JobEnd::Failed { reason }), ..) => {
                let how = pods.last().and_then(|pod| pod.trouble_text()).filter(|text| text != "Error");
                let tries =
                    if reason == "BackoffLimitExceeded" { "on every try".into() } else { format!("({reason})") };
                let cause =
                    format!("the {step} Job failed {tries}{}", how.map(|how| format!(": {how}")).unwrap_or_default());
                match u16::try_from(pods.iter().filter(|pod| pod.rejected).count()) {
                    Ok(rejected @ 1..) if reason == "BackoffLimitExceeded" => Progress::Rejected(rejected, cause),
                    _ => Progress::Failed(cause),
                }
            }
            _ if job.is_none_or(|job| job.deleting) && !has_live_pod => Progress::Gone,
            (_, Some(cause), _) => Progress::Failed(cause),
            (.., Some((why, since))) if self.is_past(turn, since + limit) => {
                Progress::Failed(format!("after {}, {why}", span(limit)))
            }
            _ if self.rules.job_deadline.is_some() && self.is_past(turn, turn.phase_started + self.job_patience()) => {
                Progress::Failed(format!("the {step} Job did not end within {}", span(self.job_patience())))
            }
            _ => Progress::Underway,
        }
    }

    fn follow_log(&mut self, turn: &Turn, running: &mut Running, newest: Option<&Pod>) {
        let Some(pod) = newest else { return };
        running.last_pod = Some(pod.name.clone());
        if pod.phase == PodPhase::Pending || running.followed.as_ref() == Some(&pod.name) {
            return;
        }
        let since = *running.running_since.get_or_insert(self.now.active);
        let delay = self.rules.job_deadline.map_or(FOLLOW_AFTER, |deadline| FOLLOW_AFTER.min(deadline / 10));
        let may_lose_it = !pod.has_ended() && (pod.deleted.is_some() || self.is_past(turn, since + delay));
        if self.rules.limits.follow_logs || may_lose_it {
            running.followed = Some(pod.name.clone());
            self.actions.push(Action::Follow { node: turn.entry.node.clone(), pod: pod.name.clone() });
        }
    }
}

fn failure(message: String, job: Name, pods: &[Pod], running: &Running) -> Next {
    let has_run = pods.iter().rfind(|pod| pod.phase != PodPhase::Pending && !pod.rejected);
    Next::Fail(Box::new(Trouble {
        message,
        exit_code: has_run.and_then(|pod| pod.exit_code),
        job: Some(job),
        pod: has_run.map(|pod| pod.name.clone()).or(running.followed.clone()),
        ..Trouble::default()
    }))
}
