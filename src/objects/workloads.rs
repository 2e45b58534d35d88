//! The pods of a whole cluster, with what decides whether they can be drained.

use super::wire;
use super::{Budgets, Catalogue, Name, Owner, Pod, PodSorter, Workload, WorkloadSpec};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// An answer, or why there is none. A check that lacks its answer is reported as not made.
pub type Seen<T> = Result<T, String>;

/// The namespace and name of each DaemonSet that exists.
pub type DaemonSets = BTreeSet<(Name, Name)>;

pub type PodsByNode = Rc<BTreeMap<Name, Vec<Pod>>>;

/// What preflight has read of the cluster's pods and budgets. Each part may be an error, if it could not be read.
#[derive(Clone)]
pub struct Workloads {
    pub pods: Seen<PodsByNode>,
    pub budgets: Seen<Budgets>,
    pub daemon_sets: Seen<DaemonSets>,
    pub catalogue: Rc<Catalogue>,
    /// Why the catalogue has no volumes.
    pub unseen_volumes: Option<String>,
    /// The Deployments that forbid a second pod beside an old one.
    pub unsurgeable: BTreeSet<Workload>,
}

impl Default for Workloads {
    fn default() -> Self {
        Self {
            pods: Ok(Rc::default()),
            budgets: Ok(Budgets::default()),
            daemon_sets: Ok(DaemonSets::new()),
            catalogue: Rc::default(),
            unseen_volumes: None,
            unsurgeable: BTreeSet::new(),
        }
    }
}

impl Workloads {
    pub fn by_node(pods: impl IntoIterator<Item = Pod>) -> PodsByNode {
        let mut sorter = PodSorter::default();
        sorter.extend(pods);
        sorter.finish()
    }

    pub fn all_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().flat_map(|by_node| by_node.values()).flatten()
    }

    pub fn note_volume(&mut self, volume: wire::Volume) {
        Rc::make_mut(&mut self.catalogue).volumes.add(volume);
    }

    pub fn note_namespace(&mut self, wire::AnyKind { metadata }: wire::AnyKind) {
        Rc::make_mut(&mut self.catalogue).namespaces.insert(metadata.name.into(), metadata.labels);
    }

    pub fn note_deployment(&mut self, deployment: wire::Workload) {
        if !WorkloadSpec::from(&deployment).can_surge {
            self.unsurgeable.insert(Workload::new(
                "Deployment",
                &deployment.metadata.namespace,
                &deployment.metadata.name,
            ));
        }
    }

    /// Where they could not be listed, each DaemonSet that a pod names is taken to exist.
    pub fn known_daemon_sets(&self) -> DaemonSets {
        self.daemon_sets.clone().unwrap_or_else(|_| {
            let owner = |pod: &Pod| match &pod.owner {
                Some(Owner::DaemonSet(name)) => Some((pod.namespace.clone(), name.clone())),
                _ => None,
            };
            self.all_pods().filter_map(owner).collect()
        })
    }
}
