//! What preflight wants to know, and the cluster's answers.

use super::Right;
use crate::drain::{Budgets, DaemonSets};
use crate::job::JobOptions;
use crate::objects::{Job, Name, Node, Owner, Pod};
use crate::plan::{Companion, CompanionKind, ObjectName, PlanId, Target, references};
use jiff::Timestamp;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// An answer, or why there is none. A check that lacks its answer is reported as not made.
pub type Seen<T> = Result<T, String>;

pub struct Inquiry<'a> {
    pub targets: &'a [Rc<Target>],
    pub companions: &'a [Companion],
    pub options: JobOptions,
    pub rerun: bool,
}

impl Inquiry<'_> {
    pub fn namespaces(&self) -> BTreeSet<&str> {
        let of_plans = self.targets.iter().map(|target| target.plan.id.namespace.as_str());
        of_plans.chain(self.companions.iter().map(|companion| companion.namespace.as_str())).collect()
    }

    pub fn objects(&self) -> BTreeSet<ObjectName> {
        let referred = self.targets.iter().flat_map(|target| references(&target.plan).into_keys());
        referred.chain(self.companions.iter().map(ObjectName::from)).collect()
    }

    pub fn companion(&self, object: &ObjectName) -> Option<&Companion> {
        self.companions.iter().find(|companion| companion.is(object.kind, &object.namespace, &object.name))
    }
}

pub struct Snapshot {
    pub taken: Timestamp,
    pub nodes: Vec<Rc<Node>>,
    /// Empty unless a plan drains.
    pub workloads: Workloads,
    pub jobs: Seen<Vec<Job>>,
    pub namespaces: BTreeMap<String, Seen<Option<Namespace>>>,
    pub objects: BTreeMap<ObjectName, Seen<Presence>>,
    /// Why the server would refuse to create an object that is absent.
    pub refused_creations: BTreeMap<ObjectName, String>,
    /// Each right that a run needs, and whether it is denied.
    pub denied: Seen<BTreeMap<Right, bool>>,
    /// What a server-side dry run of each plan's Job says against it.
    pub refusals: BTreeMap<PlanId, Seen<Option<String>>>,
    pub peer_plans: Seen<Vec<PeerPlan>>,
    pub lock_holders: Vec<String>,
    pub own_node: Option<String>,
}

#[derive(Clone)]
pub struct Workloads {
    pub pods: Seen<Rc<BTreeMap<Name, Vec<Pod>>>>,
    pub budgets: Seen<Budgets>,
    pub daemon_sets: Seen<DaemonSets>,
}

pub struct Namespace {
    pub pod_security: Option<String>,
    pub terminating: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Absent,
    Present,
    /// From the copy in the files; with why the server would refuse the update.
    Differs {
        refusal: Option<String>,
    },
}

/// A Plan object in the cluster with the name of one of ours.
pub struct PeerPlan {
    pub namespace: String,
    pub name: String,
    /// A system-upgrade-controller runs in its namespace.
    pub is_served: bool,
}

impl Snapshot {
    pub fn empty(taken: Timestamp) -> Self {
        Self {
            taken,
            nodes: Vec::new(),
            workloads: Workloads::default(),
            jobs: Ok(Vec::new()),
            namespaces: BTreeMap::new(),
            objects: BTreeMap::new(),
            refused_creations: BTreeMap::new(),
            denied: Ok(BTreeMap::new()),
            refusals: BTreeMap::new(),
            peer_plans: Ok(Vec::new()),
            lock_holders: Vec::new(),
            own_node: None,
        }
    }

    pub fn is_absent(&self, kind: CompanionKind, namespace: &str, name: &str) -> bool {
        let object = ObjectName { kind, namespace: namespace.to_owned(), name: name.to_owned() };
        self.objects.get(&object) == Some(&Ok(Presence::Absent))
    }
}

impl Default for Workloads {
    fn default() -> Self {
        Self { pods: Ok(Rc::default()), budgets: Ok(Budgets::default()), daemon_sets: Ok(DaemonSets::new()) }
    }
}

impl Workloads {
    pub fn by_node(mut pods: Vec<Pod>) -> Rc<BTreeMap<Name, Vec<Pod>>> {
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
