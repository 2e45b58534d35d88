//! The order of a run's plans.

use crate::model::Node;
use crate::plan::Target;
use std::rc::Rc;

/// Declared dependencies first, then plans that select control-plane nodes, then file order.
pub fn in_order(targets: &[Rc<Target>], nodes: &[Rc<Node>]) -> Vec<Rc<Target>> {
    let takes_servers = |target: &Target| {
        nodes.iter().any(|node| node.is_control_plane() && target.plan.selector.matches(&node.labels))
    };
    let mut waiting = targets.to_vec();
    waiting.sort_by_cached_key(|target| !takes_servers(target));
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_free = |target: &Rc<Target>| {
            !target.plan.dependencies().any(|name| waiting.iter().any(|other| other.plan.id.name == name))
        };
        ordered.push(waiting.remove(waiting.iter().position(is_free).unwrap_or(0)));
    }
    ordered
}
