//! `quorum`: the control plane must keep its majority.

use super::subject::Subject;
use crate::objects::Node;
use crate::preflight::{Check, Finding};
use crate::rollout::{Server, quorum_fault};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let control_plane = subject.nodes.iter().map(|node| &**node).filter(|node| node.is_control_plane());
    // A listed node is this plan's to bring back, and the run waits for it.
    let is_down = |node: &Node| {
        !node.ready && !subject.state.applying.contains(&node.name)
            || subject.forecast.claimed_servers.contains(&node.name)
    };
    let servers: Vec<Server> = control_plane
        .map(|node| Server { name: node.name.clone(), roles: node.roles(), is_out: is_down(node) })
        .collect();
    let fault = subject.to_start().find_map(|node| Some((node, quorum_fault(&node.name, &servers)?)));
    let remedy = "Bring that node back, finish or abort the plan that holds it, or remove it from the cluster.";
    fault
        .map(|(node, fault)| Finding::error(Check::Quorum, fault, remedy).on([node.name.clone()]))
        .into_iter()
        .collect()
}
