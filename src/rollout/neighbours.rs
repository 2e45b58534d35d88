//! Nodes that another plan or another controller is working on.

use super::{Change, StoredState};
use crate::objects::{Job, Name, Node};
use crate::plan::PlanId;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Neighbours {
    /// For a forecast: claims that will have ended by the time the plan starts.
    pub overlooked: BTreeSet<Name>,
    lists: BTreeMap<PlanId, super::State>,
    /// Unfinished Jobs by node and UID, each with its description.
    jobs: BTreeMap<Name, BTreeMap<Name, String>>,
}

pub struct Claim {
    pub text: String,
    /// A plan in our own namespace cannot move while we hold the lock.
    pub may_end: bool,
}

impl Neighbours {
    pub fn observe_state(&mut self, change: Change<StoredState>, us: &PlanId) {
        let states = match change {
            Change::Listed(states) => {
                self.lists.clear();
                states
            }
            Change::Applied(stored) => vec![stored],
            Change::Deleted(stored) => {
                self.lists.remove(&stored.plan);
                Vec::new()
            }
        };
        let others = states.into_iter().filter(|stored| stored.plan != *us);
        self.lists.extend(others.filter_map(|stored| Some((stored.plan, stored.state.ok()?))));
    }

    pub fn entries(&self) -> impl Iterator<Item = &super::Entry> {
        self.lists.values().flat_map(|state| state.applying.entries())
    }

    pub fn forget_jobs(&mut self) {
        self.jobs.clear();
    }

    pub fn observe_job(&mut self, job: &Job, exists: bool) {
        let is_over = job.end.is_some() || job.is_nodeturns() && (job.has_ttl || job.dormant);
        let on_node = self.jobs.entry(job.node.clone()).or_default();
        match exists && !is_over {
            true => {
                on_node.insert(job.uid.clone(), format!("Job {}/{} of {}", job.namespace, job.name, job.controller))
            }
            false => on_node.remove(&job.uid),
        };
        if on_node.is_empty() {
            self.jobs.remove(&job.node);
        }
    }

    pub fn claim_on(&self, node: &Node, us: &PlanId) -> Option<Claim> {
        if self.overlooked.contains(&node.name) {
            return None;
        }
        let by_plan = |how: &str, namespace: &str, plan: &str| Claim {
            text: format!(
                "{} is {how} plan {namespace}/{plan}; finish that with --plan {plan}, or: nodeturn abort {plan} -n {namespace}",
                node.name
            ),
            may_end: namespace != us.namespace,
        };
        if let Some((plan, _)) = self.lists.iter().find(|(_, state)| state.applying.contains(&node.name)) {
            return Some(by_plan("on the applying list of", &plan.namespace, &plan.name));
        }
        if let Some((namespace, plan)) = node.cordon_mark().and_then(|mark| mark.split_once('/'))
            && (namespace, plan) != (&us.namespace, &us.name)
        {
            return Some(by_plan("cordoned by", namespace, plan));
        }
        let job = self.jobs.get(&node.name)?.values().next()?;
        Some(Claim { text: format!("{} is running the upgrade {job}", node.name), may_end: true })
    }
}
