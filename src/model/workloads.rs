//! The pods of a whole cluster, with what decides whether they can be drained.

use super::{Budgets, Name, Owner, Pod};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// An answer, or why there is none. A check that lacks its answer is reported as not made.
pub type Seen<T> = Result<T, String>;

/// The namespace and name of each DaemonSet that exists.
pub type DaemonSets = BTreeSet<(Name, Name)>;

pub type PodsByNode = Rc<BTreeMap<Name, Vec<Pod>>>;

#[derive(Clone)]
pub struct Workloads {
    pub pods: Seen<PodsByNode>,
    pub budgets: Seen<Budgets>,
    pub daemon_sets: Seen<DaemonSets>,
}

impl Default for Workloads {
    fn default() -> Self {
        Self { pods: Ok(Rc::default()), budgets: Ok(Budgets::default()), daemon_sets: Ok(DaemonSets::new()) }
    }
}

impl Workloads {
    pub fn by_node(mut pods: Vec<Pod>) -> PodsByNode {
        let mut sizes: BTreeMap<Name, usize> = BTreeMap::new();
        pods.iter().for_each(|pod| *sizes.entry(pod.node.clone()).or_default() += 1);
        let mut by_node: BTreeMap<Name, Vec<Pod>> =
            sizes.into_iter().map(|(node, size)| (node, Vec::with_capacity(size))).collect();
        pods.sort_unstable_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        for pod in pods {
            by_node.entry(pod.node.clone()).or_default().push(pod);
        }
        Rc::new(by_node)
    }

    /// Where they could not be listed, each DaemonSet that a pod names is taken to exist.
    pub fn known_daemon_sets(&self) -> DaemonSets {
        self.daemon_sets.clone().unwrap_or_else(|_| {
            let pods = self.pods.iter().flat_map(|by_node| by_node.values()).flatten();
            let owner = |pod: &Pod| match &pod.owner {
                Some(Owner::DaemonSet(name)) => Some((pod.namespace.clone(), name.clone())),
                _ => None,
            };
            pods.filter_map(owner).collect()
        })
    }
}
