//! Where each node stands in the run, as far as the judge has to know.

use crate::objects::{Budgets, PodHealth, PodIndex, Workload};
use crate::policy::placement::Placement;
use crate::state::{Entry, NodeBaseline, Replicas};
use std::time::Duration;

pub struct Scope<'a> {
    pub pods: &'a PodIndex,
    pub budgets: &'a Budgets,
    /// `None` if no plan drains.
    pub placement: Option<&'a Placement>,
    /// The listed nodes of all plans.
    pub turns: Vec<Turn<'a>>,
    pub place: Box<dyn Fn(&str) -> Place + 'a>,
    pub now: Duration,
    pub settle: Duration,
    pub health_timeout: Duration,
}

impl Scope<'_> {
    /// Whether the node is in its turn, and not back yet.
    pub fn is_out(&self, node: &str) -> bool {
        self.turns.iter().any(|turn| turn.role == Role::Out && *turn.entry.node == *node)
    }

    /// False if the scheduler must have another reason to refuse it.
    pub fn lacks_room(&self, pod: &PodHealth) -> bool {
        self.placement.zip(pod.footprint.as_ref()).is_none_or(|(placement, pod)| placement.may_lack_room(pod))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// It is in its turn, and back in service.
    Judged(Proof),
    Upgraded(Proof),
    /// Its pods are nobody's business just now: it is down, gone, left out, or in the middle of a turn.
    Away,
    /// An autoscaler is about to remove it, and with it the pods that belong to it.
    Leaving,
    Untouched,
}

/// When a node was back from its upgrade.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Proof {
    pub at: Duration,
    pub has_rebooted: bool,
}

impl Place {
    pub fn proof(self) -> Option<Proof> {
        if let Self::Judged(proof) | Self::Upgraded(proof) = self { Some(proof) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub entry: &'a Entry,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It is not back yet, and will be judged when it is.
    Out,
    Judged,
    /// It has failed, or is listed by a plan that is not running.
    Held,
}

impl<'a> Turn<'a> {
    pub fn before(self) -> Option<&'a NodeBaseline> {
        self.entry.baseline.as_deref()
    }

    pub fn had(self, workload: &Workload) -> Option<Replicas> {
        self.before()?.workloads.get(workload).copied()
    }

    /// How many of the workload's pods have left the node during its turn.
    pub fn gone(self, workload: &Workload, pods: &PodIndex) -> u32 {
        let Some((had, before)) = self.had(workload).zip(self.before()) else { return 0 };
        let here = pods.on(&self.entry.node).filter(|(of, pod)| *of == workload && pod.is_live());
        let stayed = here.filter(|(_, pod)| before.newest_pod.is_none_or(|newest| pod.created <= newest));
        had.here.saturating_sub(stayed.count().try_into().unwrap_or(u32::MAX))
    }

    /// Whether a pod that was waiting for a node before the turn has come to this one.
    pub fn has_taken_backlog(self, pods: &PodIndex) -> bool {
        let Some(before) = self.before().filter(|before| before.has_backlog) else { return false };
        let mut movable = pods.on(&self.entry.node).filter(|(of, pod)| of.kind() != "DaemonSet" && !pod.is_static);
        movable.any(|(of, pod)| Some(pod.created) <= before.newest_pod && !before.workloads.contains_key(of))
    }
}
