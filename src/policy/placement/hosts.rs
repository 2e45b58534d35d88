//! Which pods are on which node. A clone shares all that it does not change, so a drain is tried out on one.

use super::cohorts::Cohorts;
use super::fit::PodFit;
use super::topology::DomainCounts;
use crate::objects::{Catalogue, Change, Footprint, HOSTNAME, Name, Node, Pod, PodHealth, Resources};
use crate::report::Unschedulable;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// Of so many nodes that fit, the emptiest first, the one with the fewest replicas is taken, much as the scheduler does.
const CONSIDERED: usize = 4;

#[derive(Clone)]
pub struct Resident {
    pub id: u64,
    pub footprint: Rc<Footprint>,
}

impl From<&Pod> for Resident {
    fn from(pod: &Pod) -> Self {
        Self { id: PodHealth::id_of(&pod.uid), footprint: pod.footprint.clone() }
    }
}

#[derive(Clone, Default)]
pub(super) struct Host {
    /// `None` for a node that only its pods have named so far, or that is deleted.
    pub node: Option<Rc<Node>>,
    /// Whether it is cordoned, in place of what the node says.
    pub cordon: Option<bool>,
    pub residents: Vec<Resident>,
    pub requested: Resources,
}

#[derive(Clone, Default)]
struct Names {
    hosts: HashMap<Name, usize>,
    by_hostname: HashMap<String, BTreeSet<usize>>,
}

/// The scheduler's view of the cluster: each node, with the pods on it and what they request.
#[derive(Clone, Default)]
pub struct Placement {
    pub(super) catalogue: Rc<Catalogue>,
    pub(super) cohorts: Rc<Cohorts>,
    pub(super) hosts: Vec<Rc<Host>>,
    /// For each cohort, the host of each of its pods.
    pub(super) members: Vec<Rc<Vec<usize>>>,
    pub(super) domain_counts: DomainCounts,
    names: Rc<Names>,
    /// The hosts that are open, the emptiest first.
    by_load: BTreeSet<(i64, usize)>,
}

impl Host {
    pub fn is_cordoned(&self) -> bool {
        self.cordon.unwrap_or(self.node.as_ref().is_none_or(|node| node.unschedulable))
    }

    /// A node that is taken to be back from its turn is taken to be Ready too.
    pub fn is_up(&self) -> bool {
        self.node.as_ref().is_some_and(|node| node.ready || self.cordon == Some(false))
    }

    /// `None` while it is closed.
    fn load(&self) -> Option<i64> {
        if !self.is_up() || self.is_cordoned() {
            return None;
        }
        let node = self.node.as_ref()?;
        let share = |name| self.requested.get(name) as f64 / node.allocatable.get(name).max(1) as f64;
        Some((((share("cpu") + share("memory")) * 1e6) as i64).saturating_add(self.residents.len() as i64))
    }
}

impl Placement {
    pub fn new(catalogue: Rc<Catalogue>) -> Self {
        Self { catalogue, ..Self::default() }
    }

    fn host_named(&mut self, node: &Name) -> usize {
        self.names.hosts.get(node).copied().unwrap_or_else(|| {
            Rc::make_mut(&mut self.names).hosts.insert(node.clone(), self.hosts.len());
            self.hosts.push(Rc::default());
            self.hosts.len() - 1
        })
    }

    fn change<T>(&mut self, index: usize, change: impl FnOnce(&mut Host) -> T) -> T {
        let host = Rc::make_mut(&mut self.hosts[index]);
        host.load().inspect(|load| _ = self.by_load.remove(&(*load, index)));
        let result = change(host);
        self.by_load.extend(host.load().map(|load| (load, index)));
        result
    }

    /// `None` deletes it.
    pub fn set_node(&mut self, name: &Name, node: Option<Rc<Node>>) {
        let index = self.host_named(name);
        if self.hosts[index].node.as_ref().map(|old| &old.labels) != node.as_ref().map(|new| &new.labels) {
            self.domain_counts = DomainCounts::default();
            if let Some(hostname) = node.as_ref().and_then(|node| node.labels.get(HOSTNAME)) {
                Rc::make_mut(&mut self.names).by_hostname.entry(hostname.into()).or_default().insert(index);
            }
        }
        self.change(index, |host| host.node = node);
    }

    /// `None` goes by the node itself again.
    pub fn assume_cordon(&mut self, node: &Name, cordon: Option<bool>) {
        let index = self.host_named(node);
        self.change(index, |host| host.cordon = cordon);
    }

    pub fn add(&mut self, node: &Name, pod: Resident) {
        let index = self.host_named(node);
        let cohort = self.cohorts.find(&pod.footprint).unwrap_or_else(|| {
            self.members.push(Rc::default());
            Rc::make_mut(&mut self.cohorts).add(&pod.footprint)
        });
        Rc::make_mut(&mut self.members[cohort]).push(index);
        self.change(index, |host| {
            host.requested.merge(&pod.footprint.requests, i64::saturating_add);
            host.residents.push(pod);
        });
    }

    /// Takes the chosen pods off the node, and returns them.
    pub fn remove(&mut self, node: &str, is_chosen: impl Fn(&Resident) -> bool) -> Vec<Resident> {
        let Some(index) = self.names.hosts.get(node).copied() else { return Vec::new() };
        let removed = self.change(index, |host| {
            let removed: Vec<Resident> = host.residents.extract_if(.., |pod| is_chosen(pod)).collect();
            for pod in &removed {
                host.requested.merge(&pod.footprint.requests, i64::saturating_sub);
            }
            removed
        });
        for cohort in removed.iter().filter_map(|pod| self.cohorts.find(&pod.footprint)) {
            let members = Rc::make_mut(&mut self.members[cohort]);
            members.iter().position(|host| *host == index).inspect(|place| _ = members.swap_remove(*place));
        }
        removed
    }

    pub fn observe(&mut self, change: &Change<Box<PodHealth>>) {
        let present = match change {
            Change::Listed(pods) => {
                let nodes = std::mem::replace(self, Self::new(self.catalogue.clone())).hosts;
                for node in nodes.iter().flat_map(|host| &host.node) {
                    self.set_node(&node.name, Some(node.clone()));
                }
                &pods[..]
            }
            Change::Applied(pod) | Change::Deleted(pod) => {
                // Pods that wait for the scheduler are kept under the empty name.
                for node in ["", &pod.node] {
                    self.remove(node, |known| known.id == pod.id);
                }
                if matches!(change, Change::Applied(_)) { std::slice::from_ref(pod) } else { &[] }
            }
        };
        for (pod, footprint) in present.iter().filter_map(|pod| Some((pod, pod.footprint.clone()?))) {
            self.add(&pod.node, Resident { id: pod.id, footprint });
        }
    }

    /// The node that the scheduler may well choose.
    pub fn find_node(&self, pod: &Rc<Footprint>) -> Result<Name, Unschedulable> {
        self.choose(pod, &PodFit::new(self, pod))
    }

    /// Whether other pods may be all that keeps it from a node.
    pub fn may_lack_room(&self, pod: &Rc<Footprint>) -> bool {
        !self.catalogue.can_judge(pod) || self.find_node(pod).is_err_and(|why| why.is_for_other_pods())
    }

    pub(super) fn choose(&self, pod: &Rc<Footprint>, fit: &PodFit) -> Result<Name, Unschedulable> {
        let (mut unschedulable, mut fitting) = (Unschedulable::Closed, Vec::new());
        let candidates: Box<dyn Iterator<Item = usize>> = match fit.named_nodes() {
            Some((names, why)) => {
                unschedulable = why;
                let named =
                    |name| self.names.by_hostname.get(name).into_iter().flatten().chain(self.names.hosts.get(name));
                Box::new(names.into_iter().flat_map(named).copied())
            }
            None => {
                let cordoned = (0..if fit.tolerates_cordon { self.hosts.len() } else { 0 })
                    .filter(|it| self.hosts[*it].is_cordoned());
                Box::new(self.by_load.iter().map(|(_, index)| *index).chain(cordoned))
            }
        };
        for host in candidates.map(|index| &*self.hosts[index]) {
            match fit.unschedulable(host) {
                Some(why) => unschedulable = unschedulable.max(why),
                None => fitting.push(host),
            }
            if fitting.len() == CONSIDERED {
                break;
            }
        }
        let replicas = |host: &&Host| host.residents.iter().filter(|other| Rc::ptr_eq(&other.footprint, pod)).count();
        let chosen = fitting.into_iter().min_by_key(replicas).or_else(|| fit.by_preemption());
        chosen.and_then(|host| Some(host.node.as_ref()?.name.clone())).ok_or(unschedulable)
    }

    /// The chosen pods of a node whose replacements find no other node while they themselves are still there.
    pub fn crowded_out(&mut self, node: &Name, is_chosen: impl Fn(&Resident) -> bool) -> Vec<(u64, Unschedulable)> {
        self.assume_cordon(node, Some(true));
        let residents = self.names.hosts.get(node).into_iter().flat_map(|index| &self.hosts[*index].residents);
        let judged = residents.filter(|pod| is_chosen(pod) && self.catalogue.can_judge(&pod.footprint));
        judged.filter_map(|pod| Some((pod.id, self.find_node(&pod.footprint).err()?))).collect()
    }

    /// Cordons the node and moves the pods that leave it. Returns each of them, with why it has no node if it has none.
    pub fn drain(
        &mut self,
        node: &Name,
        leaves: impl Fn(&Footprint) -> bool,
    ) -> Vec<(Resident, Option<Unschedulable>)> {
        self.assume_cordon(node, Some(true));
        let mut pods = self.remove(node, |pod| leaves(&pod.footprint));
        // Nothing is said of a pod that cannot be judged. It is taken to come back.
        let unjudged: Vec<Resident> = pods.extract_if(.., |pod| !self.catalogue.can_judge(&pod.footprint)).collect();
        for pod in &unjudged {
            self.add(node, pod.clone());
        }
        pods.sort_by_key(|pod| std::cmp::Reverse(pod.footprint.priority));
        let mut results: Vec<_> = pods.into_iter().map(|pod| (pod, Some(Unschedulable::Closed))).collect();
        // The scheduler tries again too: one pod's move may be what another's affinity or spread waits for.
        while self.place_once(&mut results) {}
        results.extend(unjudged.into_iter().map(|pod| (pod, None)));
        results
    }

    /// True if another round could place more.
    fn place_once(&mut self, pods: &mut [(Resident, Option<Unschedulable>)]) -> bool {
        let mut has_moved = false;
        for (pod, unschedulable) in pods.iter_mut().filter(|(_, unschedulable)| unschedulable.is_some()) {
            *unschedulable = self.find_node(&pod.footprint).map(|node| self.add(&node, pod.clone())).err();
            has_moved |= unschedulable.is_none();
        }
        has_moved
            && pods.iter().any(|(_, unschedulable)| {
                matches!(unschedulable, Some(Unschedulable::Affinity | Unschedulable::Spread))
            })
    }
}
