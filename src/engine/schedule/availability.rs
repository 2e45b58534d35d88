//! What the workloads on a node, and `--max-unavailable`, have against taking it now.

use super::health::{self, BASELINE_BYTES};
use crate::engine::view::{RolloutParts, View};
use crate::objects::{Name, Node};
use crate::policy::replicas;
use crate::report::Obstacle;
use crate::state::Entry;
use std::collections::BTreeSet;

pub fn of_node(node: &Node, view: View, parts: &mut RolloutParts) -> Option<Obstacle> {
    let pods = view.inventory.pods();
    let is_listed = parts.slots.list().contains(&node.name);
    let unavailable = if is_listed { None } else { unavailable(node, view, parts) };
    if unavailable.is_some() || !view.rules.watches_pods || pods.on(&node.name).next().is_none() {
        return unavailable;
    }
    let mut in_flight: Vec<&Entry> = view.in_flight(&parts.slots).collect();
    in_flight.sort_by_key(|entry| &entry.node);
    if let Some(workload) = replicas::last_ready_on(&node.name, &in_flight, pods) {
        return Some(Obstacle::LastReplicas { workload: workload.clone(), node: node.name.clone() });
    }
    if is_listed {
        return None;
    }
    let bytes = health::baseline_bytes(parts) + health::baseline_of(node, view).map_or(0, |own| own.bytes());
    if !parts.slots.list().entries().is_empty() && bytes > BASELINE_BYTES {
        return Some(Obstacle::StateFull);
    }
    health::held_by_failed_node(node, view, parts).map(Into::into)
}

/// `--max-unavailable`. A node that is out already costs nothing.
fn unavailable(node: &Node, view: View, parts: &RolloutParts) -> Option<Obstacle> {
    let (Some(limit), true) = (&view.rules.max_unavailable, node.ready && !node.unschedulable) else { return None };
    let lists = view.inventory.other_lists(&view.rules.id).map(|(_, list)| list).chain([parts.slots.list()]);
    let listed = lists.flat_map(|list| list.entries()).map(|entry| &entry.node);
    let is_counted = |name: &&Name| view.inventory.node(name).is_none_or(|node| limit.counts(node));
    let out: BTreeSet<&Name> = view.inventory.unavailable().chain(listed).filter(is_counted).collect();
    let may_pass = out.iter().any(|name| {
        parts.slots.is_in_flight(name)
            || view.inventory.is_in_other_turn(name, &view.rules.id)
            || parts.candidates.went_down().contains(*name)
    });
    (out.len() >= limit.most).then(|| Obstacle::MaxUnavailable {
        most: limit.most,
        out: out.into_iter().cloned().collect(),
        may_pass,
    })
}
