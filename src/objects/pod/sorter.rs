//! Sorts pods by node as they arrive. One list of a large cluster's would take tens of megabytes more.

use crate::objects::{Name, Pod, PodsByNode, Workload};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Default)]
pub struct PodSorter {
    by_node: BTreeMap<Name, Vec<Pod>>,
    workloads: BTreeSet<Workload>,
}

impl PodSorter {
    pub fn finish(mut self) -> PodsByNode {
        for pods in self.by_node.values_mut() {
            pods.sort_unstable_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
            pods.shrink_to_fit();
        }
        Rc::new(self.by_node)
    }
}

impl Extend<Pod> for PodSorter {
    fn extend<I: IntoIterator<Item = Pod>>(&mut self, pods: I) {
        for mut pod in pods {
            // Replicas and neighbours share one copy of these names.
            if let Some(workload) = &mut pod.workload {
                self.workloads.insert(workload.clone());
                *workload = self.workloads.get(workload).unwrap_or(workload).clone();
            }
            let neighbours = self.by_node.entry(pod.node.clone());
            pod.node = neighbours.key().clone();
            neighbours.or_default().push(pod);
        }
    }
}
