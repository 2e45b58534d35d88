//! What goes into the state machine, and what it asks for.

use super::agenda::Subject;
use super::{State, StoredState};
use crate::drain::DaemonSets;
use crate::job::JobOrder;
use crate::objects::{Budget, Job, Name, Node, NodePatch, NodeRevision, Pod, Wire};
use jiff::Timestamp;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// For windows and the age of objects.
    pub wall: Timestamp,
    /// For deadlines. It stands still while the API server is away.
    pub active: Duration,
}

#[derive(Debug)]
pub enum Input {
    Observed(Box<Observation>),
    /// The last [`Action::Store`] succeeded.
    Stored,
    Replied(Ticket, Reply),
    Halt(Halt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    /// Start no more nodes.
    Timeout,
    /// The same, and hand back those whose upgrade has not begun.
    Interrupt,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feed {
    Nodes,
    /// Upgrade Jobs of any plan and controller.
    Jobs,
    /// nodeturn's pods in the plan's namespace.
    OurPods,
    NodeLeases,
    Budgets,
    OtherStates,
    PodsOn(Name),
}

impl std::fmt::Display for Feed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Nodes => f.write_str("nodes"),
            Self::Jobs => f.write_str("Jobs"),
            Self::OurPods => f.write_str("the Jobs' pods"),
            Self::NodeLeases => f.write_str("node Leases"),
            Self::Budgets => f.write_str("disruption budgets"),
            Self::OtherStates => f.write_str("the state of other plans"),
            Self::PodsOn(node) => write!(f, "the pods on {node}"),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Change<T> {
    /// All that exists. Whatever is missing from it has been deleted.
    Listed(Vec<T>),
    Applied(T),
    Deleted(T),
}

#[derive(Clone, Debug)]
pub enum Observation {
    Node(Change<Node>),
    Job(Change<Job>),
    OurPod(Change<Pod>),
    NodeLease(Change<NodeLease>),
    Budget(Change<Budget>),
    OtherState(Change<StoredState>),
    PodOn(Name, Change<Pod>),
}

#[derive(Clone, Debug)]
pub struct NodeLease {
    pub node: Name,
    pub renewed: Option<Timestamp>,
}

impl From<Wire> for NodeLease {
    fn from(wire: Wire) -> Self {
        Self { node: wire.metadata.name.into(), renewed: wire.spec.renew_time }
    }
}

#[derive(Debug)]
pub enum Action {
    /// Compare and swap. At most one is under way.
    Store(Box<State>),
    Call(Ticket, Call),
    Chore(Chore),
    Watch(Feed),
    Follow {
        node: Name,
        pod: Name,
    },
    /// End the node's pod watch, evictions, hook and log followers.
    Release(Name),
}

/// Comes back with the reply, so that a late one is not taken for another call's.
#[derive(Debug)]
pub struct Ticket {
    pub(super) subject: Subject,
    pub(super) serial: u64,
}

#[derive(Debug)]
pub enum Call {
    /// Answered with the node as it is afterwards, whether or not the patch applied.
    PatchNode(NodePatch),
    ReadNodes(Vec<NodeRevision>),
    /// With the number of its retries. It gets one try, since the next must rest on a new judgement.
    CreateJob(JobOrder, u16),
    CreateProbe(JobOrder),
    /// Read these Jobs and their pods afresh.
    Inspect(Vec<Name>),
    /// Delete the Jobs if they are unchanged and, only then, the pods.
    Remove {
        jobs: Vec<Job>,
        pods: Vec<Pod>,
        force: bool,
    },
    Evict {
        pod: Box<Pod>,
        grace_period: Option<u32>,
        bypass_budgets: bool,
    },
    ListPodsOn(Name),
    ListDaemonSets,
    ReadLog {
        node: Name,
        pod: Name,
    },
    Run(Hook, Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    BeforeNode,
    Check,
}

#[derive(Debug)]
pub enum Reply {
    Done,
    /// For each node that was asked about, how it is now; `None` if it is deleted.
    Nodes(Vec<(NodeRevision, Option<Node>)>),
    Created {
        /// `None` if the Job has been deleted again already.
        uid: Option<Name>,
    },
    Work {
        jobs: Vec<Job>,
        pods: Vec<Pod>,
    },
    /// What a [`Call::Remove`] did delete.
    Removed {
        jobs: Vec<Job>,
        pods: Vec<Pod>,
    },
    /// The object has changed since it was read.
    Stale,
    /// An eviction or a creation that may succeed later.
    NotNow {
        message: String,
        retry_after: Option<Duration>,
    },
    Pods(Vec<Pod>),
    DaemonSets(DaemonSets),
    Log(Vec<String>),
    Failed {
        message: String,
        exit_code: Option<i32>,
        output: Vec<String>,
    },
}

/// Work that nothing waits for, done when there is a quiet moment.
#[derive(Debug)]
pub enum Chore {
    SetTtl {
        job: Name,
        uid: Name,
    },
    DeleteProbe(Name),
    /// A Kubernetes Event on the node.
    Announce {
        node: Name,
        uid: Name,
        failure: Option<String>,
    },
}
