//! All that the scheduler reads of a pod. Replicas share one copy.

use crate::objects::wire::{self, Container, Requirements};
use crate::objects::{Labels, Name, NodeSelector, PodTerm, Resources, Spread, Toleration};
use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Footprint {
    pub namespace: Name,
    pub labels: Labels,
    /// If a drain evicts it, its owner makes another for the scheduler to place.
    pub is_replaced: bool,
    /// It has another scheduler, or resource claims, so nothing here says where it fits.
    pub is_opaque: bool,
    pub requests: Resources,
    pub host_ports: Vec<HostPort>,
    pub tolerations: Vec<Toleration>,
    /// A node must meet each.
    pub node_selectors: Vec<NodeSelector>,
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    pub spread: Vec<Spread>,
    /// The names of its PersistentVolumeClaims.
    pub claims: Vec<Name>,
    pub priority: i32,
    pub may_preempt: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u16,
    protocol: String,
    /// `None` for all of the node's.
    address: Option<String>,
}

impl HostPort {
    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.port, &self.protocol) == (other.port, &other.protocol)
            && self.address.as_ref().zip(other.address.as_ref()).is_none_or(|(own, other)| own == other)
    }
}

thread_local! {
    static IN_USE: RefCell<HashSet<Rc<Footprint>>> = RefCell::default();
}

impl Footprint {
    pub fn of(pod: &wire::Pod, is_replaced: bool) -> Rc<Self> {
        let wire::Pod { metadata, spec, .. } = pod;
        let (namespace, labels) = (metadata.namespace.as_str(), metadata.labels.clone());
        let affinity = spec.affinity.as_deref();
        let terms =
            |terms: Option<&Vec<_>>| terms.into_iter().flatten().map(|term| PodTerm::new(term, namespace)).collect();
        let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
        let ports = spec.containers.iter().chain(sidecars).flat_map(|container| container.ports.iter());
        let host_ports = ports.filter(|port| port.host_port > 0).map(|port| HostPort {
            port: port.host_port,
            protocol: port.protocol.clone().unwrap_or("TCP".into()),
            address: port.host_ip.clone().filter(|address| !["", "0.0.0.0"].contains(&address.as_str())),
        });
        let claims = spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
        Self {
            is_replaced,
            is_opaque: !["", "default-scheduler"].contains(&spec.scheduler_name.as_str())
                || !spec.resource_claims.is_empty(),
            requests: requests(pod),
            host_ports: host_ports.collect(),
            tolerations: spec.tolerations.clone(),
            // A DaemonSet's pod names its own node, and would be alike to no other.
            node_selectors: if is_replaced { NodeSelector::all_of(spec) } else { Vec::new() },
            affinity: terms(
                affinity.and_then(|it| {
                    it.pod_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
                }),
            ),
            anti_affinity: terms(affinity.and_then(|it| {
                it.pod_anti_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
            })),
            spread: spec
                .topology_spread_constraints
                .iter()
                .filter_map(|it| Spread::new(it, namespace, &labels))
                .collect(),
            claims: claims.map(|claim| claim.claim_name.as_str().into()).collect(),
            priority: spec.priority,
            may_preempt: spec.preemption_policy != "Never",
            namespace: namespace.into(),
            labels,
        }
        .shared()
    }

    pub fn shared(self) -> Rc<Self> {
        IN_USE.with_borrow_mut(|in_use| {
            if let Some(known) = in_use.get(&self) {
                return known.clone();
            }
            if in_use.len() == in_use.capacity() {
                in_use.retain(|known| Rc::strong_count(known) > 1);
                in_use.reserve(in_use.len());
            }
            let new = Rc::new(self);
            in_use.insert(new.clone());
            new
        })
    }
}

/// The pod's resource requests, added up as the scheduler does it.
fn requests(wire::Pod { spec, status, .. }: &wire::Pod) -> Resources {
    let read = |requirements: &Requirements| Resources::read(&requirements.requests);
    // While a pod is resized in place, it takes the most of what it asks for and what it has.
    let of = |container: &Container| {
        let mut requests = read(&container.resources);
        for status in status.containers().filter(|status| status.name == container.name) {
            requests.merge(&read(&status.resources), i64::max);
        }
        requests
    };
    let (mut total, mut peak) = (Resources::default(), Resources::default());
    for container in &spec.init_containers {
        let mut at_once = of(container);
        at_once.merge(&total, i64::saturating_add);
        match container.is_sidecar() {
            true => total = at_once,
            false => peak.merge(&at_once, i64::max),
        }
    }
    for container in &spec.containers {
        total.merge(&of(container), i64::saturating_add);
    }
    total.merge(&peak, i64::max);
    total.merge(&read(&spec.resources), |_, of_pod| of_pod);
    total.merge(&Resources::read(&spec.overhead), i64::saturating_add);
    total
}
