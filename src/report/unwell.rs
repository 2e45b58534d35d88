//! What keeps the cluster from serving as well as before.

use super::{GateReading, Problem};
use crate::objects::{Name, Workload};
use crate::text::{after, in_brackets};

/// A workload, a node, an operator or a gate that is not healthy, and so holds a node or the rollout.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unwell {
    /// `node` is empty if it has none.
    #[error("pod {pod} {}{}", not_ready_on(node), in_brackets(trouble.as_ref()))]
    Pod { workload: Workload, pod: String, node: Name, trouble: Option<String> },
    /// No pod is there to blame. For a pinned workload, `node` is where one is missing.
    #[error("{}{}", missing(workload, node.as_ref()), in_brackets(cause.as_ref()))]
    PodMissing { workload: Workload, node: Option<Name>, cause: Option<String> },
    #[error("{workload} is deleted, and nothing has taken its place")]
    Deleted { workload: Workload },
    /// Its status is from before the reboot.
    #[error("pod {pod} on {node} has no status from after the reboot")]
    PodStale { pod: String, node: Name },
    /// It is Ready, for now.
    #[error(
        "pod {pod} on {node} {}",
        if *keeps_restarting { "keeps restarting" } else { "has restarted, and has yet to stay up" }
    )]
    PodRestarted { workload: Workload, pod: String, node: Name, keeps_restarting: bool },
    /// A fresh read keeps disagreeing with the watch.
    #[error("a fresh list does not confirm that the pods on {node} are Ready")]
    PodsUnconfirmed { node: Name },
    #[error("{node} {fault}")]
    Node { node: Name, fault: NodeFault },
    /// It is on a node that this run has upgraded.
    #[error("{}", on_upgraded(unwell, node))]
    OnUpgraded { node: Name, unwell: Box<Unwell> },
    /// It may be anywhere, since all that runs in a cluster depends on its servers.
    #[error("{unwell}, which the upgrade of {server} may have caused")]
    AfterServer { server: Name, unwell: Box<Unwell> },
    #[error("{operator}: {problem}")]
    Operator { operator: String, problem: Problem },
    /// Its operator has not looked at it since the node came back.
    #[error("{operator}: {object} has no status from after the node's return")]
    OperatorStale { operator: String, object: String },
    #[error("gate {gate} is closed: {problem}")]
    GateClosed { gate: String, problem: Problem },
    #[error("gate {gate} cannot be asked: {error}")]
    GateUnreadable { gate: String, error: String },
}

/// How a node that is Ready can be of less use than before.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NodeFault {
    #[error("has the new taint {taint}")]
    Taint { key: String, taint: String },
    #[error("has {} allocatable {resource}", if *has_some { "less" } else { "no" })]
    Resource { resource: String, has_some: bool },
    #[error("has lost the CSI driver {0}")]
    Driver(String),
    #[error("cannot start a pod: a probe gets no sandbox, as when the pod network is broken")]
    NoSandbox,
    /// The same while it has time left, since a network plugin may be slow to return.
    #[error("has yet to show that it can start a pod")]
    SandboxUnconfirmed,
    #[error("is no voting member of etcd (EtcdIsVoter is False)")]
    NoVoter,
    /// The condition may be from before its restart.
    #[error("has yet to show that it still is a voting member of etcd")]
    VoterUnconfirmed,
    #[error("has no Ready {0} pod")]
    Component(&'static str),
    #[error("has an API server that does not renew its Lease")]
    ApiServerSilent,
}

impl NodeFault {
    fn check(&self) -> &str {
        match self {
            Self::Taint { key: name, .. } | Self::Resource { resource: name, .. } | Self::Driver(name) => name,
            Self::NoSandbox | Self::SandboxUnconfirmed => "sandbox",
            Self::NoVoter | Self::VoterUnconfirmed => "EtcdIsVoter",
            Self::Component(name) => name,
            Self::ApiServerSilent => "lease",
        }
    }
}

fn not_ready_on(node: &str) -> String {
    if node.is_empty() { "has no node".into() } else { format!("is not Ready on {node}") }
}

fn missing(workload: &Workload, node: Option<&Name>) -> String {
    match node {
        None => format!("{workload} has yet to make a pod in place of one that it lost"),
        Some(node) if workload.kind() == "Pod" => {
            format!("the static pod {}/{} is gone from {node}", workload.namespace(), workload.parts()[2])
        }
        Some(node) => format!("{workload} has no pod on {node}"),
    }
}

fn on_upgraded(unwell: &Unwell, node: &str) -> String {
    let blame = "this rollout has upgraded and may have broken";
    match unwell {
        Unwell::Pod { pod, trouble, .. } => {
            format!("pod {pod} is not Ready on {node}, which {blame}{}", in_brackets(trouble.as_ref()))
        }
        other => format!("{other}; {blame} {node}"),
    }
}

impl Unwell {
    /// `None` if it is open.
    pub fn of_gate(name: &str, reading: &GateReading) -> Option<Self> {
        match reading {
            Ok(reading) => Some(Self::GateClosed { gate: name.into(), problem: reading.problems.first()?.clone() }),
            Err(error) => Some(Self::GateUnreadable { gate: name.into(), error: error.clone() }),
        }
    }

    /// Without whose doing it is.
    pub fn symptom(&self) -> &Self {
        match self {
            Self::OnUpgraded { unwell, .. } | Self::AfterServer { unwell, .. } => unwell,
            other => other,
        }
    }

    /// The node that is not through while this lasts, although it has its done label.
    pub fn harmed_node(&self) -> Option<&Name> {
        match self {
            Self::OnUpgraded { node, .. } | Self::AfterServer { server: node, .. } | Self::Node { node, .. } => {
                Some(node)
            }
            _ => None,
        }
    }

    /// Whether it is about this node itself, or about a pod that is or belongs there.
    pub fn is_on(&self, name: &Name) -> bool {
        match self.symptom() {
            Self::Pod { node, .. }
            | Self::PodMissing { node: Some(node), .. }
            | Self::PodRestarted { node, .. }
            | Self::Node { node, .. } => node == name,
            _ => false,
        }
    }

    /// Its name for `--accept`. A gate has none, since whoever set it can take it away.
    pub fn id(&self) -> Option<String> {
        let of_workload = |workload: &Workload, node: Option<&Name>| {
            let node = node.filter(|node| workload.kind() == "DaemonSet" && !node.is_empty());
            format!("{}{}", workload.as_str(), after(":", node))
        };
        Some(match self.symptom() {
            Self::Pod { workload, node, .. } | Self::PodRestarted { workload, node, .. } => {
                of_workload(workload, Some(node))
            }
            Self::PodMissing { workload, node, .. } => of_workload(workload, node.as_ref()),
            Self::Deleted { workload } => of_workload(workload, None),
            Self::Node { node, fault } => format!("Node/{node}:{}", fault.check()),
            Self::Operator { problem, .. } => problem.id(),
            Self::OperatorStale { object, .. } => format!("{}:stale", object.replace(' ', "/")),
            _ => return None,
        })
    }

    /// For the end of a sentence about it.
    pub fn way_on(&self) -> String {
        after(". To go on despite it: --accept ", self.id())
    }

    /// It goes by no baseline, and may be about anything in the cluster.
    pub fn is_gate(&self) -> bool {
        matches!(self, Self::GateClosed { .. } | Self::GateUnreadable { .. })
    }
}
