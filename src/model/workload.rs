//! What a pod is one replica of.

use super::{Name, Wire};
use serde::{Deserialize, Serialize};

/// `Kind/namespace/name`. A pod that no controller replaces, such as a static one, is its own workload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Workload(Name);

impl Workload {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self(format!("{kind}/{namespace}/{name}").into())
    }

    /// `None` for the pod of a Job, which is meant to end.
    pub fn of(Wire { metadata, .. }: &Wire) -> Option<Self> {
        let owner = metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
        let (kind, name) = match owner.map(|owner| (owner.kind.as_str(), owner.name.as_str())) {
            Some(("Job", _)) => return None,
            None | Some(("Node", _)) => ("Pod", metadata.name.as_str()),
            // A Deployment names each ReplicaSet after itself and the template.
            Some(("ReplicaSet", name)) => {
                let deployment =
                    metadata.label("pod-template-hash").and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-'));
                deployment.map_or(("ReplicaSet", name), |deployment| ("Deployment", deployment))
            }
            Some(other) => other,
        };
        Some(Self::new(kind, &metadata.namespace, name))
    }

    /// Kind, namespace and name.
    pub fn parts(&self) -> [&str; 3] {
        let mut parts = self.0.splitn(3, '/');
        [(); 3].map(|()| parts.next().unwrap_or_default())
    }

    pub fn kind(&self) -> &str {
        self.parts()[0]
    }

    /// Its pod belongs to one node, and no replica elsewhere can stand in for it.
    pub fn is_pinned(&self) -> bool {
        matches!(self.kind(), "DaemonSet" | "Pod")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
