//! The kubelets and controllers of the model: just enough of them to take a rollout's timing.

use super::model::{Behaviour, Model, Run};
#[cfg(test)]
use crate::model::{Change, Observation};
use crate::model::{Job, JobEnd, JobKind, Name, Owner, Pod, PodPhase, keys};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
const PULL_TIME: Duration = Duration::from_secs(6);
pub const STOP_TIME: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_secs(10);
const REBOOT_TIME: Duration = Duration::from_secs(45);
pub const HEARTBEAT: Duration = Duration::from_secs(10);

impl Model {
    /// A kubelet does nothing while its node is down, and catches up when it is back.
    fn on_kubelet(&self, node: Name, delay: Duration, step: impl FnOnce(&mut Self) + 'static) {
        self.later(delay, move |model| match model.nodes.get(&node) {
            Some(found) if found.ready => step(model),
            None if !model.behaviour(&node).registers_again => {}
            _ => model.on_kubelet(node, HEARTBEAT, step),
        });
    }

    #[cfg(test)]
    pub fn beat(&self, node: Name) {
        self.on_kubelet(node.clone(), HEARTBEAT, move |model| {
            let lease = crate::model::NodeLease { node: node.clone(), renewed: Some(model.now()) };
            model.publish(Observation::NodeLease(Change::Applied(lease)));
            model.beat(node);
        });
    }

    pub fn add_job(&mut self, mut run: Run) -> Job {
        (run.job.uid, run.job.created) = (self.next_revision(), self.now());
        let job = run.job.clone();
        self.jobs.insert(job.name.clone(), run);
        self.start_pod(&job, Duration::from_millis(50));
        self.change_job(&job.name, |_| {}).unwrap_or(job)
    }

    fn add_pod(&mut self, pod: Pod) -> Name {
        let name = pod.name.clone();
        let pod = Pod { uid: self.next_revision(), created: self.now(), ..pod };
        self.pods.insert(name.clone(), pod);
        self.change_pod(&name, |_| {});
        name
    }

    fn start_pod(&self, job: &Job, delay: Duration) {
        let job = job.clone();
        self.later(delay, move |model| {
            if !model
                .jobs
                .get(&job.name)
                .is_some_and(|run| run.job.uid == job.uid && !run.job.deleting && !run.job.dormant)
            {
                return;
            }
            let name = format!("{}-{}", job.name, model.next_revision()).into();
            let name = model.add_pod(Pod {
                name,
                namespace: job.namespace.clone(),
                node: job.node.clone(),
                labels: [(keys::CONTROLLER, &*job.controller), (keys::PLAN, &*job.plan)].into_iter().collect(),
                owner: Some(Owner::Job(job.name.clone())),
                ..Pod::default()
            });
            model.on_kubelet(job.node.clone(), SECOND, move |model| {
                if model.is_alive(&name) && model.rejects(&job.node, &name) {
                    model.note_failed_pod(&job.name);
                } else if model.is_alive(&name) {
                    model.change_pod(&name, |pod| pod.phase = PodPhase::Running);
                    let time = model
                        .jobs
                        .get(&job.name)
                        .and_then(|run| run.takes)
                        .unwrap_or(model.behaviour(&job.node).job_time);
                    model.on_kubelet(job.node.clone(), time, move |model| model.end_pod(&name, &job));
                }
            });
        });
    }

    fn rejects(&mut self, node: &Name, pod: &str) -> bool {
        let Some(behaviour) = self.behaviours.get_mut(node).filter(|behaviour| behaviour.rejected_pods > 0) else {
            return false;
        };
        behaviour.rejected_pods -= 1;
        self.change_pod(pod, |pod| (pod.phase, pod.rejected) = (PodPhase::Failed, true));
        true
    }

    fn is_alive(&self, pod: &str) -> bool {
        self.pods.get(pod).is_some_and(|pod| pod.deleted.is_none())
    }

    fn end_pod(&mut self, name: &str, job: &Job) {
        if !self.is_alive(name) {
            return;
        }
        let behaviour = self.behaviours.entry(job.node.clone()).or_default();
        if job.kind == JobKind::Upgrade && behaviour.failing_pods > 0 {
            behaviour.failing_pods -= 1;
            self.change_pod(name, |pod| (pod.phase, pod.exit_code) = (PodPhase::Failed, Some(1)));
            return self.note_failed_pod(&job.name);
        }
        if job.kind == JobKind::Upgrade {
            self.take_effect(job);
        }
        let Behaviour { is_up_to_date, announces_reboot, .. } = self.behaviour(&job.node);
        self.change_pod(name, |pod| {
            (pod.phase, pod.exit_code) = (PodPhase::Succeeded, Some(0));
            (pod.says_unchanged, pod.says_rebooting) = (is_up_to_date, announces_reboot);
        });
        let job = job.name.clone();
        self.later(SECOND, move |model| drop(model.change_job(&job, |run| run.job.end = Some(JobEnd::Succeeded))));
    }

    fn take_effect(&mut self, job: &Job) {
        let run = self.jobs.get(&job.name).cloned().unwrap_or_default();
        let down_time = self.behaviour(&job.node).reboot_time.or(run.reboots.then_some(REBOOT_TIME));
        self.change_node(&job.node, |node| {
            node.kubelet_version = run.installs.unwrap_or(node.kubelet_version.clone());
            node.ready = down_time.is_none();
        });
        if self.behaviour(&job.node).announces_reboot && down_time.is_none() {
            let (node, boot_id) = (job.node.clone(), self.next_revision().to_string());
            self.rebooting.insert(node.clone());
            self.later(REBOOT_TIME, move |model| {
                model.rebooting.remove(&node);
                model.change_node(&node, |node| node.boot_id = boot_id);
            });
        }
        if self.behaviour(&job.node).breaks_pods {
            self.set_broken(&job.node, true);
        }
        if let Some(outage) = self.behaviour(&job.node).network_outage {
            let node = job.node.clone();
            self.change_node(&node, |node| node.bad_conditions = vec!["NetworkUnavailable".into()]);
            self.later(outage, move |model| drop(model.change_node(&node, |node| node.bad_conditions.clear())));
        }
        if let Some(down_time) = down_time {
            let (node, boot_id) = (job.node.clone(), self.next_revision().to_string());
            self.later(down_time, move |model| {
                drop(model.change_node(&node, |node| (node.ready, node.boot_id) = (true, boot_id)))
            });
        }
    }

    fn note_failed_pod(&mut self, job: &str) {
        let changed = self.change_job(job, |run| match run.retries_left.checked_sub(1) {
            Some(left) => run.retries_left = left,
            None => run.job.end = Some(JobEnd::Failed { reason: "BackoffLimitExceeded".into() }),
        });
        if let Some(job) = changed.filter(|job| job.end.is_none()) {
            self.start_pod(&job, RETRY_DELAY);
        }
    }

    pub(super) fn add_probe(&mut self, pod: Pod) {
        let node = pod.node.clone();
        let name = self.add_pod(pod);
        self.on_kubelet(node.clone(), PULL_TIME, move |model| {
            if !model.rejects(&node, &name) {
                model.change_pod(&name, |pod| (pod.phase, pod.image_pulled) = (PodPhase::Failed, true));
            }
        });
    }

    /// Foreground deletion: the Job goes once its pods have.
    pub fn delete_job(&mut self, name: &Name) {
        self.change_job(name, |run| run.job.deleting = true);
        for pod in self.pods_of(name).map(|pod| pod.name.clone()).collect::<Vec<_>>() {
            self.delete_pod(&pod, false);
        }
        self.collect_garbage(name.clone());
    }

    pub fn pods_of(&self, job: &str) -> impl Iterator<Item = &Pod> {
        let own = self.pods.range::<str, _>((std::ops::Bound::Included(job), std::ops::Bound::Unbounded));
        own.take_while(move |(name, _)| name.starts_with(job))
            .map(|(_, pod)| pod)
            .filter(move |pod| pod.job() == Some(job))
    }

    fn collect_garbage(&self, job: Name) {
        self.later(Duration::from_millis(200), move |model| {
            if model.jobs.get(&job).is_some_and(|run| run.job.deleting) && model.pods_of(&job).next().is_none() {
                model.remove_job(&job);
            }
        });
    }

    pub fn delete_pod(&mut self, name: &Name, force: bool) {
        let now = self.now();
        let Some(pod) = self.change_pod(name, |pod| pod.deleted = Some(now)) else { return };
        let name = name.clone();
        let finish = move |model: &mut Self| {
            let Some(pod) = model.remove_pod(&name) else { return };
            let Some(job) = pod.job() else { return };
            if !pod.has_ended() {
                model.note_failed_pod(job);
            }
            model.collect_garbage(job.into());
        };
        if force || pod.has_ended() { finish(self) } else { self.on_kubelet(pod.node, STOP_TIME, finish) }
    }
}
