//! The model's objects, and the watches on them.

use crate::engine::{Feed, Observation};
use crate::objects::{
    Budget, Change, CsiNode, Job, Lease, Name, Node, NodeLease, PlanId, Pod, ServerLease, Workload, WorkloadSpec,
    Workloads,
};
use crate::policy::placement::Placement;
use crate::state::{Record, RecordKind, StoredState};
use futures::channel::mpsc::UnboundedSender;
use jiff::Timestamp;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};
use std::time::Duration;
use tokio::time::Instant;

/// How a simulated node takes an upgrade.
#[derive(Clone, Debug)]
pub struct Behaviour {
    pub job_time: Duration,
    /// So many of its upgrade pods fail before one succeeds.
    pub failing_pods: usize,
    pub failing_undo_pods: usize,
    /// It goes down for this long once its Job has ended, whether or not the plan expects that.
    pub reboot_time: Option<Duration>,
    pub has_lease: bool,
    /// Its kubelet turns so many of our pods away.
    pub rejected_pods: usize,
    /// Its upgrade leaves it without a network for this long.
    pub network_outage: Option<Duration>,
    /// Its upgrade makes every workload's pod on it crash.
    pub breaks_pods: bool,
    /// Its `prepare` says that there is nothing to do.
    pub is_up_to_date: bool,
    /// Its upgrade says that it reboots, which it does a little later.
    pub announces_reboot: bool,
    /// Its kubelet lives on while its Node object is deleted.
    pub registers_again: bool,
    /// A probe on the pod network gets its sandbox.
    pub starts_probes: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            job_time: Duration::from_secs(30),
            failing_pods: 0,
            failing_undo_pods: 0,
            reboot_time: None,
            has_lease: false,
            rejected_pods: 0,
            network_outage: None,
            breaks_pods: false,
            is_up_to_date: false,
            announces_reboot: false,
            registers_again: false,
            starts_probes: true,
        }
    }
}

/// What the controllers need to know of a Job beyond its view.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub job: Job,
    pub retries_left: u16,
    pub installs: Option<String>,
    pub reboots: bool,
    /// In place of the node's own time.
    pub takes: Option<Duration>,
}

/// A cluster in memory, with just enough of its controllers for `--simulate` and the fault tests.
pub struct Model {
    this: Weak<RefCell<Self>>,
    epoch: (Instant, Timestamp),
    revision: u64,
    pub nodes: BTreeMap<Name, Rc<Node>>,
    pub behaviours: BTreeMap<Name, Behaviour>,
    pub workloads: Workloads,
    /// What the workloads' own objects say, if a test plays their controllers. The model then replaces no pod.
    pub owners: Option<BTreeMap<Workload, WorkloadSpec>>,
    /// Each by its node.
    pub csi_nodes: BTreeMap<Name, CsiNode>,
    pub server_leases: BTreeMap<Name, ServerLease>,
    /// The answers to other requests, by their path or, for a list, by its kind's plural.
    pub served: BTreeMap<String, serde_json::Value>,
    /// Made when the first pod needs a node.
    placement: Option<Placement>,
    /// Nodes on which every workload's pod crashes.
    pub broken: BTreeSet<Name>,
    /// Nodes whose announced reboot has yet to begin.
    pub rebooting: BTreeSet<Name>,
    /// What a saved snapshot cannot tell.
    pub(super) is_saved: bool,
    pub jobs: BTreeMap<Name, Run>,
    /// The pods of Jobs, and probes.
    pub pods: BTreeMap<Name, Pod>,
    pub records: BTreeMap<(RecordKind, PlanId), Record>,
    pub leases: BTreeMap<String, Lease>,
    pub(super) watches: Vec<(Feed, UnboundedSender<(Instant, Observation)>)>,
    pub(super) lease_watches: Vec<(String, UnboundedSender<Option<Lease>>)>,
}

fn change<T>(object: T, exists: bool) -> Change<T> {
    if exists { Change::Applied(object) } else { Change::Deleted(object) }
}

impl Model {
    /// It must run inside a `LocalSet`.
    pub fn new(nodes: Vec<Node>, workloads: Workloads, now: Timestamp) -> Rc<RefCell<Self>> {
        let fresh = |node: Node| {
            let uid = if node.uid.is_empty() { node.name.clone() } else { node.uid.clone() };
            (node.name.clone(), Rc::new(Node { revision: "1".into(), uid, ..node }))
        };
        Rc::new_cyclic(|this| {
            RefCell::new(Self {
                this: this.clone(),
                epoch: (Instant::now(), now),
                revision: 1,
                nodes: nodes.into_iter().map(fresh).collect(),
                behaviours: BTreeMap::new(),
                workloads,
                owners: None,
                csi_nodes: BTreeMap::new(),
                server_leases: BTreeMap::new(),
                served: BTreeMap::new(),
                placement: None,
                broken: BTreeSet::new(),
                rebooting: BTreeSet::new(),
                is_saved: false,
                jobs: BTreeMap::new(),
                pods: BTreeMap::new(),
                records: BTreeMap::new(),
                leases: BTreeMap::new(),
                watches: Vec::new(),
                lease_watches: Vec::new(),
            })
        })
    }

    pub fn now(&self) -> Timestamp {
        self.epoch.1.saturating_add(self.epoch.0.elapsed()).unwrap_or(self.epoch.1)
    }

    pub fn next_revision(&mut self) -> Name {
        self.revision += 1;
        self.revision.to_string().into()
    }

    pub fn later(&self, delay: Duration, step: impl FnOnce(&mut Self) + 'static) {
        let this = self.this.clone();
        tokio::task::spawn_local(async move {
            tokio::time::sleep(delay).await;
            if let Some(model) = this.upgrade() {
                step(&mut model.borrow_mut());
            }
        });
    }

    pub fn behaviour(&self, node: &str) -> Behaviour {
        self.behaviours.get(node).cloned().unwrap_or_default()
    }

    pub fn pods_of(&self, job: &str) -> impl Iterator<Item = &Pod> {
        let own = self.pods.range::<str, _>((std::ops::Bound::Included(job), std::ops::Bound::Unbounded));
        own.take_while(move |(name, _)| name.starts_with(job))
            .map(|(_, pod)| pod)
            .filter(move |pod| pod.job() == Some(job))
    }

    pub fn placement(&mut self) -> &Placement {
        self.placement.get_or_insert_with(|| {
            let mut placement = Placement::new(self.workloads.catalogue.clone());
            for (name, node) in &self.nodes {
                placement.set_node(name, Some(node.clone()));
            }
            for pod in self.workloads.all_pods().filter(|pod| pod.takes_room()) {
                placement.add(&pod.node, pod.into());
            }
            placement
        })
    }

    pub fn residents(&self, node: &str) -> &[Pod] {
        self.workloads.pods.as_ref().ok().and_then(|pods| pods.get(node)).map_or(&[], Vec::as_slice)
    }

    pub fn all_residents(&self) -> impl Iterator<Item = &Pod> {
        self.workloads.all_pods()
    }

    /// The feeds that a client is watching now.
    #[cfg(test)]
    pub fn open_watches(&self) -> impl Iterator<Item = &Feed> {
        self.watches.iter().filter(|(_, sender)| !sender.is_closed()).map(|(feed, _)| feed)
    }

    /// To each watch that would see it. The credentials reach all namespaces.
    pub fn publish(&mut self, observation: Observation) {
        self.watches.retain(|(feed, sender)| {
            let seen = match (feed, &observation) {
                (Feed::Jobs(name), Observation::Job(_, change)) => Observation::Job(name.clone(), change.clone()),
                (Feed::States(name), Observation::State(_, change)) => Observation::State(name.clone(), change.clone()),
                (feed, same) if *feed == same.feed() => same.clone(),
                _ => return true,
            };
            sender.unbounded_send((Instant::now(), seen)).is_ok()
        });
    }

    pub(super) fn list(&self, feed: &Feed) -> Observation {
        match feed {
            Feed::Nodes => {
                Observation::Node(Change::Listed(self.nodes.values().map(|node| Node::clone(node)).collect()))
            }
            Feed::Jobs(name) => {
                Observation::Job(name.clone(), Change::Listed(self.jobs.values().map(|run| run.job.clone()).collect()))
            }
            Feed::OurPods(name) => Observation::OurPod(
                name.clone(),
                Change::Listed(self.pods.values().filter(|pod| pod.namespace == *name).cloned().collect()),
            ),
            Feed::Pods => {
                Observation::Pod(Change::Listed(self.all_residents().map(|pod| Box::new(pod.into())).collect()))
            }
            Feed::NodeLeases => {
                let nodes = self.behaviours.iter().filter(|(_, behaviour)| behaviour.has_lease);
                Observation::NodeLease(Change::Listed(
                    nodes.map(|(node, _)| NodeLease { node: node.clone(), renewed: None }).collect(),
                ))
            }
            Feed::ServerLeases => {
                Observation::ServerLease(Change::Listed(self.server_leases.values().cloned().collect()))
            }
            Feed::CsiNodes => Observation::CsiNode(Change::Listed(self.csi_nodes.values().cloned().collect())),
            Feed::Budgets => Observation::Budget(Change::Listed(
                self.workloads.budgets.iter().flat_map(|all| all.iter()).cloned().collect(),
            )),
            Feed::States(name) => Observation::State(name.clone(), Change::Listed(self.states().collect())),
            Feed::Pauses(name) => {
                Observation::Pause(name.clone(), Change::Listed(self.records_of(RecordKind::Pause).cloned().collect()))
            }
            Feed::PodsOn(node) => Observation::PodOn(node.clone(), Change::Listed(self.residents(node).to_vec())),
        }
    }

    pub fn change_node(&mut self, name: &str, change: impl FnOnce(&mut Node)) -> Option<Node> {
        let revision = self.next_revision();
        let node = Rc::make_mut(self.nodes.get_mut(name)?);
        change(node);
        node.revision = revision;
        let node = node.clone();
        if let Some(placement) = &mut self.placement {
            placement.set_node(&node.name, self.nodes.get(name).cloned());
        }
        self.publish(Observation::Node(Change::Applied(node.clone())));
        Some(node)
    }

    #[cfg(test)]
    pub fn add_node(&mut self, node: Node) {
        let name = node.name.clone();
        self.nodes.insert(name.clone(), Rc::new(node));
        self.change_node(&name, |_| {});
    }

    #[cfg(test)]
    pub fn delete_node(&mut self, name: &str) {
        if let Some(node) = self.nodes.remove(name) {
            if let Some(placement) = &mut self.placement {
                placement.set_node(&node.name, None);
            }
            self.publish(Observation::Node(Change::Deleted(Node::clone(&node))));
        }
    }

    pub(super) fn change_job(&mut self, name: &str, change: impl FnOnce(&mut Run)) -> Option<Job> {
        let revision = self.next_revision();
        let run = self.jobs.get_mut(name)?;
        change(run);
        run.job.revision = revision;
        let job = run.job.clone();
        self.publish(Observation::Job(job.namespace.clone(), Change::Applied(job.clone())));
        Some(job)
    }

    pub fn remove_job(&mut self, name: &str) {
        if let Some(run) = self.jobs.remove(name) {
            self.publish(Observation::Job(run.job.namespace.clone(), Change::Deleted(run.job)));
        }
    }

    pub(super) fn change_pod(&mut self, name: &str, change: impl FnOnce(&mut Pod)) -> Option<Pod> {
        let revision = self.next_revision();
        let pod = self.pods.get_mut(name)?;
        change(pod);
        pod.revision = revision;
        let pod = pod.clone();
        self.publish(Observation::OurPod(pod.namespace.clone(), Change::Applied(pod.clone())));
        Some(pod)
    }

    pub(super) fn remove_pod(&mut self, name: &str) -> Option<Pod> {
        let pod = self.pods.remove(name)?;
        self.publish(Observation::OurPod(pod.namespace.clone(), Change::Deleted(pod.clone())));
        Some(pod)
    }

    /// Adds, binds, replaces or removes a workload's pod.
    pub fn set_resident(&mut self, pod: &Pod, exists: bool) {
        let Ok(by_node) = &mut self.workloads.pods else { return };
        let by_node = Rc::make_mut(by_node);
        if let Some(pending) = by_node.get_mut("") {
            pending.retain(|pending| pending.uid != pod.uid);
        }
        let residents = by_node.entry(pod.node.clone()).or_default();
        residents.retain(|resident| resident.uid != pod.uid);
        residents.extend(exists.then(|| pod.clone()));
        self.publish(Observation::PodOn(pod.node.clone(), change(pod.clone(), exists)));
        let change = change(Box::new(pod.into()), exists);
        if let Some(placement) = &mut self.placement {
            placement.observe(&change);
        }
        self.publish(Observation::Pod(change));
    }

    pub fn set_budget(&mut self, budget: Budget) {
        let Ok(budgets) = &mut self.workloads.budgets else { return };
        budgets.insert(budget.clone());
        self.publish(Observation::Budget(Change::Applied(budget)));
    }

    pub fn records_of(&self, kind: RecordKind) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(move |((of, _), _)| *of == kind).map(|(_, record)| record)
    }

    pub fn states(&self) -> impl Iterator<Item = StoredState> {
        self.records_of(RecordKind::State).map(StoredState::from)
    }

    /// Stores the text or, without one, deletes the record. It returns the new revision.
    pub fn set_record(&mut self, kind: RecordKind, plan: &PlanId, text: Option<String>) -> Name {
        let (key, revision) = ((kind, plan.clone()), self.next_revision());
        let exists = text.is_some();
        let changed = if exists {
            let record = Record { plan: plan.clone(), revision: revision.clone(), text };
            self.records.insert(key, record.clone());
            Some(record)
        } else {
            self.records.remove(&key)
        };
        let namespace = Name::from(plan.namespace.as_str());
        match (kind, changed) {
            (RecordKind::State, Some(it)) => self.publish(Observation::State(namespace, change((&it).into(), exists))),
            (RecordKind::Pause, Some(it)) => self.publish(Observation::Pause(namespace, change(it, exists))),
            _ => {}
        }
        revision
    }

    pub fn set_lease(&mut self, namespace: &str, lease: Option<Lease>) {
        match &lease {
            Some(lease) => self.leases.insert(namespace.to_owned(), lease.clone()),
            None => self.leases.remove(namespace),
        };
        self.lease_watches
            .retain(|(watched, sender)| watched != namespace || sender.unbounded_send(lease.clone()).is_ok());
    }
}
