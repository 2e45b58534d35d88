//! A node, and a change to one.

use super::names::Image;
use super::{Labels, Name, Wire, keys};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: Name,
    pub uid: Name,
    pub revision: Name,
    pub labels: Labels,
    /// Only those that [`keys::is_kept_on_nodes`] names.
    pub annotations: Labels,
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
    pub ready: bool,
    pub kubelet_version: String,
    pub boot_id: String,
    /// The [`Image::identity`] of each image on the node.
    pub images: Vec<u64>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

/// A change that applies only if the node is still as it was seen. `None` removes a key.
#[derive(Clone, Debug, Default)]
pub struct NodePatch {
    pub node: Name,
    pub revision: Name,
    pub labels: BTreeMap<String, Option<String>>,
    pub annotations: BTreeMap<String, Option<String>>,
    pub unschedulable: Option<bool>,
}

impl Node {
    pub fn serves_api(&self) -> bool {
        self.labels.has("node-role.kubernetes.io/control-plane") || self.labels.has("node-role.kubernetes.io/master")
    }

    pub fn serves_etcd(&self) -> bool {
        self.labels.has("node-role.kubernetes.io/etcd")
    }

    pub fn is_control_plane(&self) -> bool {
        self.serves_api() || self.serves_etcd()
    }

    pub fn is_windows(&self) -> bool {
        self.labels.get("kubernetes.io/os") == Some("windows")
    }

    pub fn has_image(&self, reference: &str) -> bool {
        self.images.contains(&Image::parse(reference).identity())
    }

    /// The `namespace/plan` that cordoned this node.
    pub fn cordon_mark(&self) -> Option<&str> {
        self.annotations.get(keys::CORDON_MARK)
    }

    /// A reply and a watch race each other, so either may carry the older copy.
    pub fn is_older_than(&self, other: &Self) -> bool {
        matches!((self.revision.parse::<u128>(), other.revision.parse()), (Ok(this), Ok(that)) if this < that)
    }

    pub fn patch(&self) -> NodePatch {
        NodePatch { node: self.name.clone(), revision: self.revision.clone(), ..NodePatch::default() }
    }

    pub fn apply(&mut self, patch: &NodePatch) {
        for (key, value) in &patch.labels {
            self.labels.set(key, value.as_deref());
        }
        for (key, value) in &patch.annotations {
            self.annotations.set(key, value.as_deref());
        }
        self.unschedulable = patch.unschedulable.unwrap_or(self.unschedulable);
    }
}

impl From<Wire> for Node {
    fn from(Wire { metadata, spec, status, .. }: Wire) -> Self {
        let images = status.images.iter().flatten().flat_map(|image| image.names.iter().flatten());
        Self {
            images: images.map(|name| Image::parse(name).identity()).collect(),
            ready: status.condition("Ready", "True").is_some(),
            name: metadata.name.into(),
            uid: metadata.uid.into(),
            revision: metadata.resource_version.into(),
            labels: metadata.labels.unwrap_or_default(),
            annotations: metadata.annotations.unwrap_or_default().keeping(keys::is_kept_on_nodes),
            unschedulable: spec.unschedulable,
            taints: spec.taints.unwrap_or_default(),
            kubelet_version: status.node_info.kubelet_version,
            boot_id: status.node_info.boot_id,
        }
    }
}

impl std::fmt::Display for Taint {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}
