//! All pods that have not ended, by node and by workload.

use crate::objects::{Change, Name, PodHealth, Readiness, Workload};
use jiff::Timestamp;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct PodIndex {
    /// Boxed, since a tree's nodes are half empty, and so that a list's pods move in without a second copy.
    pods: BTreeMap<u64, Box<PodHealth>>,
    /// Those that have no node are under the empty name.
    by_node: BTreeMap<Name, BTreeSet<u64>>,
    by_workload: BTreeMap<Workload, BTreeSet<u64>>,
    not_ready: BTreeSet<u64>,
    newest: Option<Timestamp>,
}

impl PodIndex {
    /// `on_change` gets each pod as it was in the index, and as it is now. Both have a workload.
    pub fn apply(
        &mut self,
        change: Change<Box<PodHealth>>,
        mut on_change: impl FnMut(Option<&PodHealth>, Option<&PodHealth>),
    ) {
        match change {
            Change::Listed(pods) => {
                let present: BTreeSet<u64> = pods.iter().map(|pod| pod.id).collect();
                let gone: Vec<u64> = self.pods.keys().filter(|id| !present.contains(id)).copied().collect();
                for id in gone {
                    on_change(self.remove(id).as_deref(), None);
                }
                for pod in pods {
                    self.put(pod, &mut on_change);
                }
            }
            Change::Applied(pod) => self.put(pod, &mut on_change),
            Change::Deleted(pod) => on_change(self.remove(pod.id).as_deref(), None),
        }
    }

    fn put(&mut self, mut pod: Box<PodHealth>, on_change: &mut impl FnMut(Option<&PodHealth>, Option<&PodHealth>)) {
        // Replicas and neighbours share one copy of these names.
        if let Some((shared, _)) = pod.workload.as_ref().and_then(|workload| self.by_workload.get_key_value(workload)) {
            pod.workload = Some(shared.clone());
        }
        if let Some((shared, _)) = self.by_node.get_key_value(&pod.node) {
            pod.node = shared.clone();
        }
        let old = self.remove(pod.id);
        on_change(old.as_deref(), pod.workload.is_some().then_some(&*pod));
        let (Some(workload), false) = (&pod.workload, matches!(pod.readiness, Readiness::Ended(_))) else { return };
        self.by_workload.entry(workload.clone()).or_default().insert(pod.id);
        self.by_node.entry(pod.node.clone()).or_default().insert(pod.id);
        if pod.is_not_ready() {
            self.not_ready.insert(pod.id);
        }
        self.newest = self.newest.max(Some(pod.created));
        self.pods.insert(pod.id, pod);
    }

    fn remove(&mut self, id: u64) -> Option<Box<PodHealth>> {
        let pod = self.pods.remove(&id)?;
        self.not_ready.remove(&id);
        self.by_node.get_mut(&pod.node)?.remove(&id);
        let workload = pod.workload.as_ref()?;
        let replicas = self.by_workload.get_mut(workload)?;
        replicas.remove(&id);
        if replicas.is_empty() {
            self.by_workload.remove(workload);
        }
        Some(pod)
    }

    pub fn get(&self, id: u64) -> Option<&PodHealth> {
        self.pods.get(&id).map(Box::as_ref)
    }

    pub fn all(&self) -> impl Iterator<Item = &PodHealth> {
        self.pods.values().map(Box::as_ref)
    }

    /// Each with its workload.
    pub fn on(&self, node: &str) -> impl Iterator<Item = (&Workload, &PodHealth)> + Clone + use<'_> {
        let pods = self.by_node.get(node).into_iter().flatten().filter_map(|id| self.get(*id));
        pods.filter_map(|pod| Some((pod.workload.as_ref()?, pod)))
    }

    pub fn of(&self, workload: &Workload) -> impl Iterator<Item = &PodHealth> + Clone + use<'_> {
        self.by_workload.get(workload).into_iter().flatten().filter_map(|id| self.get(*id))
    }

    pub fn not_ready(&self) -> impl Iterator<Item = &PodHealth> {
        self.not_ready.iter().filter_map(|id| self.get(*id))
    }

    /// When the last pod was made, by the API server's clock.
    pub fn newest(&self) -> Option<Timestamp> {
        self.newest
    }
}
