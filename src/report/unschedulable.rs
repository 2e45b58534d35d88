//! Why the scheduler cannot put a pod on a node.

/// In the order in which they are tested. Over several nodes, the latest tells most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Unschedulable {
    /// It is cordoned or down.
    #[error("no other node is schedulable")]
    Closed,
    #[error("no other node meets the node selector")]
    NodeAffinity,
    #[error("the other nodes are tainted")]
    Taint,
    #[error("no other node can reach the volume")]
    Volume,
    #[error("{}", shortage(.0))]
    Resource(String),
    #[error("the host port {0} is taken on the other nodes")]
    HostPort(u16),
    #[error("pod anti-affinity rules out the other nodes")]
    AntiAffinity,
    #[error("pod affinity rules out the other nodes")]
    Affinity,
    #[error("topology spread rules out the other nodes")]
    Spread,
}

impl Unschedulable {
    /// Whether it could pass if other pods were not where they are.
    pub fn is_for_other_pods(&self) -> bool {
        matches!(self, Self::Resource(_) | Self::HostPort(_) | Self::AntiAffinity | Self::Affinity | Self::Spread)
    }
}

fn shortage(resource: &str) -> String {
    match resource {
        "pods" => "the other nodes have all the pods that they can take".into(),
        _ => format!("no other node has enough free {resource}"),
    }
}
