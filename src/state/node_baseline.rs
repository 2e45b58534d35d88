//! What a node had before its first attempt. It is stored with the node's entry.

use crate::objects::Workload;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeBaseline {
    /// Those that served, and had a pod on it.
    pub workloads: BTreeMap<Workload, Replicas>,
    /// The fingerprints of its labels' keys.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub labels: BTreeSet<u32>,
    /// When the last container on it had started, by its own clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<Timestamp>,
    /// When the cluster's last pod had been made. A later one may replace a pod of this node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest_pod: Option<Timestamp>,
    /// Some pods were waiting for a node.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_backlog: bool,
    /// `None` if nobody noted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
    /// A probe got its sandbox there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starts_pods: bool,
}

/// What a node has to offer to pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// The keys of those that keep pods away.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub taints: BTreeSet<String>,
    /// The least that it must still have of each, in thousandths.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub allocatable: BTreeMap<String, i64>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub drivers: BTreeSet<String>,
}

/// Stored as an array, to keep the state small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u32; 4]", into = "[u32; 4]")]
pub struct Replicas {
    /// Ready on the node.
    pub here: u32,
    /// These two are of the whole cluster.
    pub ready: u32,
    pub not_ready: u32,
    /// That of its pods on the node.
    pub template: u32,
}

impl From<[u32; 4]> for Replicas {
    fn from([here, ready, not_ready, template]: [u32; 4]) -> Self {
        Self { here, ready, not_ready, template }
    }
}

impl From<Replicas> for [u32; 4] {
    fn from(Replicas { here, ready, not_ready, template }: Replicas) -> Self {
        [here, ready, not_ready, template]
    }
}

impl NodeBaseline {
    /// At least as many as it takes in the state.
    pub fn bytes(&self) -> usize {
        let of_offer =
            self.offer.iter().flat_map(|it| it.taints.iter().chain(&it.drivers).chain(it.allocatable.keys()));
        let names = self.workloads.keys().map(Workload::as_str).chain(of_offer.map(String::as_str));
        names.map(|name| name.len() + 36).sum::<usize>() + 11 * self.labels.len() + 142
    }
}
