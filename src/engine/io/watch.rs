//! What can be watched, and what a watch delivers.

use crate::objects::{Budget, Change, CsiNode, Job, Name, Node, NodeLease, Pod, PodHealth, ServerLease};
use crate::state::{Record, StoredState};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    Nodes,
    NodeLeases,
    ServerLeases,
    CsiNodes,
    Budgets,
    /// The health of every pod in the cluster.
    Pods,
    /// Upgrade Jobs of any plan and controller: in all namespaces or, if that is forbidden, in this one.
    Jobs(Name),
    /// The states of all plans, as far as for Jobs.
    States(Name),
    /// The pauses of the plans in this namespace.
    Pauses(Name),
    /// nodeturn's pods in this namespace.
    OurPods(Name),
    /// All pods on this node.
    PodsOn(Name),
}

/// A change, with the namespace or node that its feed names.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "the engine gets it in a box")]
pub enum Observation {
    Node(Change<Node>),
    NodeLease(Change<NodeLease>),
    ServerLease(Change<ServerLease>),
    CsiNode(Change<CsiNode>),
    Budget(Change<Budget>),
    Pod(Change<Box<PodHealth>>),
    Job(Name, Change<Job>),
    State(Name, Change<StoredState>),
    Pause(Name, Change<Record>),
    OurPod(Name, Change<Pod>),
    PodOn(Name, Change<Pod>),
}

impl Observation {
    pub fn feed(&self) -> Feed {
        match self {
            Self::Node(_) => Feed::Nodes,
            Self::NodeLease(_) => Feed::NodeLeases,
            Self::ServerLease(_) => Feed::ServerLeases,
            Self::CsiNode(_) => Feed::CsiNodes,
            Self::Budget(_) => Feed::Budgets,
            Self::Pod(_) => Feed::Pods,
            Self::Job(namespace, _) => Feed::Jobs(namespace.clone()),
            Self::State(namespace, _) => Feed::States(namespace.clone()),
            Self::Pause(namespace, _) => Feed::Pauses(namespace.clone()),
            Self::OurPod(namespace, _) => Feed::OurPods(namespace.clone()),
            Self::PodOn(node, _) => Feed::PodsOn(node.clone()),
        }
    }
}

impl fmt::Display for Feed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Nodes => write!(f, "nodes"),
            Self::NodeLeases => write!(f, "node Leases"),
            Self::ServerLeases => write!(f, "the API servers' Leases"),
            Self::CsiNodes => write!(f, "the nodes' CSI drivers"),
            Self::Budgets => write!(f, "disruption budgets"),
            Self::Pods => write!(f, "pods"),
            Self::Jobs(_) => write!(f, "Jobs"),
            Self::States(_) => write!(f, "the state of other plans"),
            Self::Pauses(_) => write!(f, "pauses"),
            Self::OurPods(_) => write!(f, "the Jobs' pods"),
            Self::PodsOn(node) => write!(f, "the pods on {node}"),
        }
    }
}
