//! Kubernetes' rules for versions.

use crate::model::Node;
use crate::plan::KubeVersion;
use std::cmp::Ordering;

pub enum Skew {
    Downgrade,
    /// With the major and minor that have to come first.
    SkipsMinor(u64, u64),
}

/// Why a kubelet of the version `current` must not go to `target`.
pub fn skew(current: &str, target: &KubeVersion) -> Option<Skew> {
    let (major, minor) = KubeVersion::parse(current)?.next_minor();
    if target.kubelet_is(current) == Some(Ordering::Greater) {
        Some(Skew::Downgrade)
    } else {
        ((major, minor) < target.minor()).then_some(Skew::SkipsMinor(major, minor))
    }
}

/// A kubelet must never be newer than an API server, so such a server holds every worker back.
pub fn is_server_behind(node: &Node, target: &KubeVersion) -> bool {
    node.is_control_plane() && target.kubelet_is(&node.kubelet_version) == Some(Ordering::Less)
}
