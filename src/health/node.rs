//! What a node had before its turn, and whether it is as useful afterwards.

use super::record::Age;
use super::standing::Standing;
use super::{Ledger, Unit};
use crate::objects::{Node, NodeSelector, PodIndex, Taint, WorkloadSpec, names};
use crate::policy::removal;
use crate::report::NodeFault;
use crate::state::{NodeBaseline, Offer, Replicas};

pub fn baseline(node: &Node, drivers: &[String], ledger: Option<&Ledger>, pods: &PodIndex) -> NodeBaseline {
    let allocatable = node.allocatable.iter().filter(|(name, amount)| *amount > 0 && !name.starts_with("attachable-"));
    let mut baseline = NodeBaseline {
        offer: Some(Offer {
            taints: repelling(node).map(|taint| taint.key.clone()).collect(),
            allocatable: allocatable
                .map(|(name, all)| (name.to_owned(), if is_counted(name) { all } else { 1 }))
                .collect(),
            drivers: drivers.iter().cloned().collect(),
        }),
        labels: node.labels.iter().map(|(key, _)| names::short_number(key)).collect(),
        newest_pod: pods.newest(),
        has_backlog: pods.on("").next().is_some(),
        ..NodeBaseline::default()
    };
    for (workload, pod) in pods.on(&node.name).filter(|(_, pod)| pod.is_live()) {
        let unit = Unit::on(workload, &node.name);
        // On a node that has just joined, a DaemonSet's pod has had no time to become well.
        let record = ledger.and_then(|it| it.records.get(workload));
        let has_run_well = record.is_some_and(|it| it.has_run_well(pod.template));
        let is_proven = workload.is_pinned() && has_run_well || pod.is_static && pod.is_ready();
        let counts = |it: &&Standing| it.had > 0 || is_proven && it.excuse.is_none();
        let Some(standing) = ledger.and_then(|it| it.units.get(&unit)).filter(counts) else { continue };
        let ready = if standing.excuse.is_some() { standing.had } else { standing.had.max(standing.steady()) };
        let first = Replicas { here: 0, ready, not_ready: standing.live() - standing.steady(), template: pod.template };
        let replicas = baseline.workloads.entry(workload.clone()).or_insert(first);
        if pod.is_ready() {
            replicas.here += 1;
            replicas.template = pod.template;
            baseline.started = baseline.started.max(pod.started);
        }
    }
    // What has never run well gives the turn nothing to answer for.
    baseline.workloads.retain(|workload, replicas| {
        let record = ledger.and_then(|it| it.records.get(workload));
        record.is_some_and(|it| (it.age == Age::Old || it.is_static) && it.runs_well(replicas.template))
    });
    baseline
}

/// A label that the workload selects nodes by, and that the node had before its turn. One that has only a new value is
/// not lost: a label that names the kernel rightly moves the node to another DaemonSet.
pub fn lost_label<'s>(node: &Node, before: &NodeBaseline, spec: &'s WorkloadSpec) -> Option<&'s str> {
    let mut keys = spec.node_selectors.iter().flat_map(NodeSelector::keys);
    keys.find(|key| before.labels.contains(&names::short_number(key)) && !node.labels.has(key))
}

/// Devices and huge pages. An upgrade may rightly reserve more of the others for the system.
fn is_counted(resource: &str) -> bool {
    resource.starts_with("hugepages-") || resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// Without those that stand for a cordon or for readiness, and those of autoscalers.
fn repelling(node: &Node) -> impl Iterator<Item = &Taint> {
    let is_passing = |key: &str| key == Taint::CORDON || Taint::OF_READINESS.contains(&key) || removal::announces(key);
    node.taints.iter().filter(move |taint| taint.repels(&[]) && !is_passing(&taint.key))
}

/// `drivers` is `None` if they cannot be read.
pub fn faults(node: &Node, drivers: Option<&[String]>, before: &Offer) -> Vec<NodeFault> {
    let taints = repelling(node).filter(|taint| !before.taints.contains(&taint.key));
    let mut faults: Vec<NodeFault> =
        taints.map(|taint| NodeFault::Taint { key: taint.key.clone(), taint: taint.to_string() }).collect();
    for (resource, least) in &before.allocatable {
        let amount = node.allocatable.get(resource);
        if amount < *least {
            faults.push(NodeFault::Resource { resource: resource.clone(), has_some: amount > 0 });
        }
    }
    let lost = before.drivers.iter().filter(|driver| drivers.is_some_and(|present| !present.contains(driver)));
    faults.extend(lost.cloned().map(NodeFault::Driver));
    faults
}
