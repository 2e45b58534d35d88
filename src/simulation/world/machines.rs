//! The nodes, with their CSI drivers and the Leases of their API servers.

use crate::cluster::Kind;
use crate::cluster::sim::Model;
use crate::engine::Observation;
use crate::objects::{Change, CsiNode, HOSTNAME, Name, Node, Resources, ServerLease};
use jiff::Timestamp;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::Duration;

/// A node has one.
pub const OS: &str = "kubernetes.io/os";
pub const GPU: &str = "nvidia.com/gpu";
pub const HUGE_PAGES: &str = "hugepages-2Mi";
pub const MEMORY: &str = "memory";

const RENEWAL: Duration = Duration::from_secs(10);

/// It decides what shows that a server is up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// The condition `EtcdIsVoter`.
    K3s,
    /// The static pods of etcd and the API server.
    Kubeadm,
}

pub fn node(name: &str, is_server: bool, distribution: Distribution, created: Timestamp) -> Node {
    let roles = [("node-role.kubernetes.io/control-plane", "true"), ("node-role.kubernetes.io/etcd", "true")];
    let roles: &[_] = match distribution {
        _ if !is_server => &[],
        Distribution::K3s => &roles,
        Distribution::Kubeadm => &roles[..1],
    };
    let allocatable = [
        ("cpu", "8"),
        (MEMORY, "16Gi"),
        ("ephemeral-storage", "80Gi"),
        ("pods", "110"),
        (GPU, "1"),
        (HUGE_PAGES, "1Gi"),
    ];
    Node {
        name: name.into(),
        uid: name.into(),
        labels: [(HOSTNAME, name), (OS, "linux")].iter().chain(roles).copied().collect(),
        created,
        ready: true,
        is_etcd_voter: (is_server && distribution == Distribution::K3s).then_some(true),
        kubelet_version: "v1.33.4+k3s1".into(),
        boot_id: "first".into(),
        allocatable: Resources::read(&allocatable.into_iter().collect()),
        ..Node::default()
    }
}

pub fn set_drivers(model: &mut Model, node: &Name, is_registered: bool) {
    let drivers = is_registered.then(|| "disk.example.org".into()).into_iter().collect();
    let csi_node = CsiNode { node: node.clone(), drivers };
    model.csi_nodes.insert(node.clone(), csi_node.clone());
    model.publish(Observation::CsiNode(Change::Applied(csi_node)));
}

pub(super) fn renew_leases(model: &mut Model, silent: &BTreeSet<Name>, now: Timestamp) {
    let is_due = |host: &&Name| model.server_leases.get(*host).is_none_or(|it| it.renewed <= Some(now - RENEWAL));
    let servers = model.nodes.values().filter(|node| node.ready && node.is_control_plane()).map(|node| &node.name);
    let due: Vec<Name> = servers.filter(|host| !silent.contains(*host)).filter(is_due).cloned().collect();
    for host in due {
        let lease = ServerLease { name: format!("apiserver-{host}").into(), host: host.clone(), renewed: Some(now) };
        model.server_leases.insert(host, lease.clone());
        model.publish(Observation::ServerLease(Change::Applied(lease)));
        model.served.insert(Kind::LEASES.plural.into(), model.server_leases.values().map(manifest).collect());
    }
}

fn manifest(ServerLease { name, host, renewed }: &ServerLease) -> Value {
    let labels = json!({"apiserver.kubernetes.io/identity": "kube-apiserver", HOSTNAME: host});
    json!({"metadata": {"name": name, "labels": labels}, "spec": {"renewTime": renewed}})
}
