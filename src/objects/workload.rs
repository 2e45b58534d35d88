//! What a pod is one replica of.

use super::wire;
use super::{Labels, Name, Node, NodeSelector, Taint, Toleration, keys};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt::{self, Display, Formatter};

/// `Kind/namespace/name`. A pod that no controller replaces, such as a static one, is its own workload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Workload(Name);

/// What a workload's own object says. The default is for one that cannot be read.
#[derive(Clone, Debug, Default)]
pub struct WorkloadSpec {
    /// How many pods it wants. A custom resource may not say.
    pub replicas: Option<usize>,
    pub created: Option<Timestamp>,
    pub is_deleted: bool,
    /// Its pods are not all of its present template.
    pub is_rolling: bool,
    /// A StatefulSet that makes no pod while one before it is not Ready.
    pub is_ordered: bool,
    /// `None` if it has no template that we can read.
    pub template_labels: Option<Labels>,
    /// These two are of its template.
    pub node_selectors: Vec<NodeSelector>,
    pub tolerations: Vec<Toleration>,
    /// Its own updates run a new pod beside an old one.
    pub can_surge: bool,
    /// Why its controller cannot create a pod, such as a full quota.
    pub refusal: Option<String>,
}

impl WorkloadSpec {
    pub fn deleted() -> Self {
        Self { replicas: Some(0), is_deleted: true, ..Self::default() }
    }

    /// Of a DaemonSet. Its count of desired pods cannot tell: that lags, and leaves out nodes that are down or tainted.
    pub fn selects(&self, node: &Node) -> bool {
        // These come and go with the node's conditions, and most are tolerated without being listed.
        let is_passing = |taint: &Taint| taint.key.starts_with("node.kubernetes.io/");
        self.node_selectors.iter().all(|selector| selector.matches(node))
            && node.taints.iter().all(|taint| is_passing(taint) || !taint.repels(&self.tolerations))
    }

    /// Of a custom resource. These are the usual names for its count.
    pub fn of_custom(object: &Value) -> Self {
        let count = ["/spec/replicas", "/spec/instances"].iter().find_map(|path| object.pointer(path)?.as_u64());
        let listed = || Some(object.pointer("/spec/pods")?.as_array()?.len());
        let present = Self {
            replicas: count.and_then(|count| count.try_into().ok()).or_else(listed),
            created: object.pointer("/metadata/creationTimestamp").and_then(|time| time.as_str()?.parse().ok()),
            ..Self::default()
        };
        if object.pointer("/metadata/deletionTimestamp").is_some() { Self::deleted() } else { present }
    }
}

impl From<&wire::Workload> for WorkloadSpec {
    fn from(wire::Workload { metadata, spec, status }: &wire::Workload) -> Self {
        let surge = spec.strategy.rolling_update.max_surge.as_ref();
        let is_zero = |it: &IntOrString| [IntOrString::Int(0), IntOrString::String("0%".into())].contains(it);
        let replicas = spec.replicas.or(status.desired_number_scheduled).and_then(|count| count.try_into().ok());
        let present = Self {
            replicas,
            created: metadata.creation_timestamp,
            is_deleted: false,
            is_ordered: spec.pod_management_policy == "OrderedReady",
            template_labels: Some(spec.template.metadata.labels.clone()),
            node_selectors: NodeSelector::all_of(&spec.template.spec),
            tolerations: spec.template.spec.tolerations.clone(),
            is_rolling: match status.desired_number_scheduled {
                Some(desired) => status.updated_number_scheduled < desired,
                None if !status.update_revision.is_empty() => status.current_revision != status.update_revision,
                None => status.conditions.get("Progressing").is_some_and(|it| it.reason != "NewReplicaSetAvailable"),
            },
            can_surge: spec.strategy.r#type != "Recreate" && !surge.is_some_and(is_zero),
            refusal: status.conditions.find("ReplicaFailure", "True").map(|condition| condition.message.clone()),
        };
        if metadata.deletion_timestamp.is_some() { Self::deleted() } else { present }
    }
}

impl Workload {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self(format!("{kind}/{namespace}/{name}").into())
    }

    /// `None` for the pod of a Job, which is meant to end.
    pub fn of(wire::Pod { metadata, .. }: &wire::Pod) -> Option<Self> {
        let owner = metadata.controller();
        let (kind, name) = match owner.map(|owner| (owner.kind.as_str(), owner.name.as_str())) {
            Some(("Job", _)) => return None,
            None | Some(("Node", _)) => ("Pod", metadata.name.as_str()),
            Some(("ReplicaSet", name))
                if let Some(deployment) = metadata
                    .label(keys::TEMPLATE_HASH)
                    .and_then(|hash| Self::deployment_of(&metadata.namespace, name, hash)) =>
            {
                return Some(deployment);
            }
            Some(other) => other,
        };
        Some(Self::new(kind, &metadata.namespace, name))
    }

    /// A Deployment names each ReplicaSet after itself and the template.
    pub fn deployment_of(namespace: &str, replica_set: &str, hash: &str) -> Option<Self> {
        Some(Self::new("Deployment", namespace, replica_set.strip_suffix(hash)?.strip_suffix('-')?))
    }

    /// Kind, namespace and name.
    pub fn parts(&self) -> [&str; 3] {
        let mut parts = self.0.splitn(3, '/');
        [(); 3].map(|()| parts.next().unwrap_or_default())
    }

    pub fn kind(&self) -> &str {
        self.parts()[0]
    }

    pub fn namespace(&self) -> &str {
        self.parts()[1]
    }

    /// Its pod belongs to one node, and no replica elsewhere can stand in for it.
    pub fn is_pinned(&self) -> bool {
        matches!(self.kind(), "DaemonSet" | "Pod")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Display for Workload {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [kind, namespace, name] = self.parts();
        write!(f, "{kind} {namespace}/{name}")
    }
}
