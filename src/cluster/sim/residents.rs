//! The workloads of the model: their pods are evicted, replaced, scheduled and broken.

use super::controllers::{HEARTBEAT, STOP_TIME};
use super::model::Model;
use crate::cluster::{ApiError, Cause};
use crate::model::{Budget, Change, Name, Observation, Owner, Pod, PodPhase, SurgeMark};
use crate::policy::placement::Placement;
use std::time::Duration;

const START_TIME: Duration = Duration::from_secs(5);
const SCHEDULE_AGAIN: Duration = Duration::from_secs(3);

impl Model {
    pub fn set_broken(&mut self, node: &Name, is_broken: bool) {
        match is_broken {
            true => self.broken.insert(node.clone()),
            false => self.broken.remove(node),
        };
        for uid in self.residents(node).iter().map(|pod| pod.uid.clone()).collect::<Vec<_>>() {
            self.run_resident(node, &uid);
        }
    }

    /// It becomes Ready, or crashes if its node is broken.
    pub fn run_resident(&mut self, node: &str, uid: &str) {
        let Some(pod) = self.residents(node).iter().find(|pod| *pod.uid == *uid && !pod.has_ended()) else { return };
        let trouble = self.broken.contains(node).then(|| Box::new(("CrashLoopBackOff".into(), "simulated".into())));
        self.set_resident(&Pod { ready: trouble.is_none(), trouble, ..pod.clone() }, true);
    }

    pub(super) fn evict(&mut self, pod: &Pod, ask_budgets: bool) -> Result<(), ApiError> {
        let guarding: Vec<Budget> = self.workloads.budgets.iter().flat_map(|all| all.guarding(pod)).cloned().collect();
        let budget = match &guarding[..] {
            _ if pod.deleted.is_some() => return Ok(()),
            [_, _, ..] if ask_budgets => {
                return Err(ApiError::new(Cause::NotNow, "more than one PodDisruptionBudget selects the pod"));
            }
            // The operator behind a custom resource is taken to relax its budget after the cordon.
            [budget]
                if ask_budgets
                    && budget.allowed_now == 0
                    && pod.owner != Some(Owner::CustomResource)
                    && !budget.has_operator =>
            {
                return Err(ApiError::new(Cause::NotNow, "it would violate the pod's disruption budget"));
            }
            [budget] if budget.allowed_now > 0 => Some(budget.path.clone()),
            _ => None,
        };
        self.adjust_budget(budget.as_ref(), -1);
        let pod = Pod { deleted: Some(self.now()), ..pod.clone() };
        self.set_resident(&pod, true);
        self.stop_evicted(pod, budget, STOP_TIME);
        Ok(())
    }

    /// The pods of a deleted node go too: the pod collector does what its kubelet no longer can.
    fn stop_evicted(&self, pod: Pod, budget: Option<Name>, delay: Duration) {
        self.later(delay, move |model| {
            if model.nodes.get(&pod.node).is_some_and(|node| !node.ready) {
                return model.stop_evicted(pod, budget, HEARTBEAT);
            }
            model.set_resident(&pod, false);
            if pod.owner.is_some() && !pod.has_ended() && pod.surged.is_none() {
                model.replace(pod, budget);
            }
        });
    }

    /// Makes a pod like this one, which is Pending until it fits somewhere.
    pub fn replace(&mut self, pod: Pod, budget: Option<Name>) {
        let uid = self.next_revision();
        let name = format!("{}-{uid}", pod.name.rsplit_once('-').map_or(&*pod.name, |(stem, _)| stem)).into();
        let pod = Pod {
            node: Name::default(),
            name,
            uid,
            phase: PodPhase::Pending,
            deleted: None,
            ready: false,
            trouble: None,
            surged: None,
            ..pod
        };
        self.set_resident(&pod, true);
        self.schedule(pod, budget);
    }

    fn schedule(&mut self, pod: Pod, budget: Option<Name>) {
        if !self.residents("").iter().any(|pending| pending.uid == pod.uid) {
            return;
        }
        let Ok(node) = self.placement().find_node(&pod.footprint) else {
            return self.later(SCHEDULE_AGAIN, move |model| model.schedule(pod, budget));
        };
        self.set_resident(&pod, false);
        self.set_resident(&Pod { node: node.clone(), phase: PodPhase::Running, ..pod.clone() }, true);
        self.later(START_TIME, move |model| {
            model.run_resident(&node, &pod.uid);
            model.adjust_budget(budget.as_ref(), 1);
        });
    }

    fn placement(&mut self) -> &Placement {
        self.placement.get_or_insert_with(|| {
            let mut placement = Placement::new(self.workloads.catalogue.clone());
            self.nodes.iter().for_each(|(name, node)| placement.set_node(name, Some(node.clone())));
            self.workloads
                .all_pods()
                .filter(|pod| pod.takes_room())
                .for_each(|pod| placement.add(&pod.node, pod.into()));
            placement
        })
    }

    fn present(&self, pod: &Pod) -> Option<Pod> {
        self.residents(&pod.node).iter().find(|known| known.uid == pod.uid && known.deleted.is_none()).cloned()
    }

    fn budget_over(&self, pod: &Pod) -> Option<Name> {
        self.workloads.budgets.iter().flat_map(|all| all.over(pod)).map(|budget| budget.path.clone()).next()
    }

    /// `None` if the pod is gone.
    pub(super) fn set_loose(&mut self, pod: &Pod, plan: String) -> Option<()> {
        let pod = self.present(pod)?;
        if pod.surged.is_none() {
            let mark = SurgeMark { plan, hash: String::new(), replica_set: String::new(), uid: String::new() };
            let revision = self.next_revision();
            self.set_resident(&Pod { surged: Some(mark.into()), revision, ..pod.clone() }, true);
            let budget = self.budget_over(&pod);
            self.replace(pod, budget);
        }
        Some(())
    }

    /// Its ReplicaSet then deletes the pod that it has too many, one that is not Ready if it can.
    pub(super) fn give_back(&mut self, pod: &Pod) -> Option<()> {
        let pod = self.present(pod)?;
        if pod.surged.is_some() {
            let revision = self.next_revision();
            self.set_resident(&Pod { surged: None, revision, ..pod.clone() }, true);
            let siblings = self
                .all_residents()
                .filter(|other| other.workload == pod.workload && other.deleted.is_none() && other.surged.is_none());
            let surplus = siblings.min_by_key(|other| (!other.node.is_empty(), other.ready))?.clone();
            self.set_resident(&surplus, false);
            self.adjust_budget(self.budget_over(&pod).filter(|_| !surplus.node.is_empty()).as_ref(), -1);
        }
        Some(())
    }

    fn adjust_budget(&mut self, path: Option<&Name>, by: isize) {
        let Ok(budgets) = &mut self.workloads.budgets else { return };
        let Some(budget) = path.and_then(|path| budgets.get(path)) else { return };
        let budget = Budget { allowed_now: budget.allowed_now.saturating_add_signed(by), ..budget.clone() };
        budgets.insert(budget.clone());
        self.publish(Observation::Budget(Change::Applied(budget)));
    }
}
