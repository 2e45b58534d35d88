//! This plan's Jobs and pods, as the watches show them. What is missing here proves nothing.

use crate::objects::{Job, Name, Pod, PodPhase};
use std::collections::{BTreeMap, BTreeSet};

/// Pairs of a key and an object's name.
#[derive(Default)]
struct Index(BTreeSet<(Name, Name)>);

impl Index {
    fn under<'a>(&'a self, key: &Name) -> impl Iterator<Item = &'a Name> + use<'a> {
        let key = key.clone();
        self.0.range((key.clone(), Name::default())..).take_while(move |(k, _)| *k == key).map(|(_, name)| name)
    }

    fn set(&mut self, key: &Name, name: &Name, present: bool) {
        match present {
            true => self.0.insert((key.clone(), name.clone())),
            false => self.0.remove(&(key.clone(), name.clone())),
        };
    }
}

#[derive(Default)]
pub struct Work {
    pub jobs: BTreeMap<Name, Box<Job>>,
    pub pods: BTreeMap<Name, Box<Pod>>,
    jobs_by_node: Index,
    pods_by_node: Index,
    pods_by_job: Index,
    /// Nodes on which something of this plan runs, or is about to.
    pub busy: BTreeSet<Name>,
}

/// With one completion a pod's success is final, and it shows a second before the Job's condition.
pub fn is_finished<'p>(job: &Job, pods: impl IntoIterator<Item = &'p Pod>) -> bool {
    job.end.is_some() || pods.into_iter().any(|pod| pod.phase == PodPhase::Succeeded && pod.job() == Some(&job.name))
}

pub fn is_probe(pod: &Pod) -> bool {
    pod.labels.has(crate::objects::keys::PROBE)
}

impl Work {
    pub fn jobs_on(&self, node: &Name) -> impl Iterator<Item = &Job> {
        self.jobs_by_node.under(node).filter_map(|name| self.jobs.get(name)).map(Box::as_ref)
    }

    /// Without probes.
    pub fn pods_on(&self, node: &Name) -> impl Iterator<Item = &Pod> {
        self.pods_by_node.under(node).filter_map(|name| self.pods.get(name)).map(Box::as_ref)
    }

    pub fn pods_of(&self, job: &Name) -> impl Iterator<Item = &Pod> {
        self.pods_by_job.under(job).filter_map(|name| self.pods.get(name)).map(Box::as_ref)
    }

    pub fn is_finished(&self, job: &Job) -> bool {
        is_finished(job, self.pods_of(&job.name))
    }

    /// Replaces or removes a Job, and returns the nodes concerned.
    pub fn set_job(&mut self, name: &Name, job: Option<Job>) -> Vec<Name> {
        let mut nodes = Vec::new();
        if let Some(old) = self.jobs.remove(name) {
            self.jobs_by_node.set(&old.node, name, false);
            nodes.push(old.node);
        }
        if let Some(job) = job {
            self.jobs_by_node.set(&job.node, name, true);
            nodes.push(job.node.clone());
            self.jobs.insert(name.clone(), Box::new(job));
        }
        self.reckon(nodes)
    }

    /// Replaces or removes a pod, and returns the nodes concerned.
    pub fn set_pod(&mut self, name: &Name, pod: Option<Pod>) -> Vec<Name> {
        let mut nodes = Vec::new();
        if let Some(old) = self.pods.remove(name) {
            self.index_pod(&old, false, &mut nodes);
        }
        if let Some(pod) = pod {
            self.index_pod(&pod, true, &mut nodes);
            self.pods.insert(name.clone(), Box::new(pod));
        }
        self.reckon(nodes)
    }

    fn index_pod(&mut self, pod: &Pod, present: bool, nodes: &mut Vec<Name>) {
        nodes.push(pod.node.clone());
        self.pods_by_node.set(&pod.node, &pod.name, present && !is_probe(pod));
        if let Some(job) = pod.job() {
            self.pods_by_job.set(&job.into(), &pod.name, present);
            nodes.extend(self.jobs.get(job).map(|job| job.node.clone()));
        }
    }

    fn reckon(&mut self, mut nodes: Vec<Name>) -> Vec<Name> {
        nodes.dedup();
        for node in &nodes {
            let is_busy = self.pods_on(node).any(|pod| !pod.has_ended())
                || self.jobs_on(node).any(|job| !job.dormant && !job.deleting && !self.is_finished(job));
            match is_busy {
                true => self.busy.insert(node.clone()),
                false => self.busy.remove(node),
            };
        }
        nodes
    }
}
