//! What must be true when a run exits with 0.

use super::{NOTICED, Witness, marking_plan};
use crate::cluster::sim::Model;
use crate::objects::{Node, keys};
use crate::policy::removal;
use crate::runner::Request;
use crate::state::Before;
use tokio::time::Instant;

/// A run that began at `started` is about to exit with 0.
pub fn see_success(witness: &Witness, model: &Model, request: &Request, started: Instant) {
    let facts = witness.facts.borrow();
    // On a bad network its last list may be old by now.
    let could_know = |node: &Node| {
        let is_calm = witness.blind_until.get() < started;
        facts.disturbed.get(&node.name).is_none_or(|at| *at < started || is_calm && at.elapsed() > NOTICED / 4)
            && facts.registered.get(&node.name).is_none_or(|at| *at < started)
    };
    let is_in_scope = |name: &str| !request.settings.excludes(name);
    for plan in &request.plans {
        let name = &plan.id.name;
        let state = facts.states.get(name).cloned().unwrap_or_default();
        let is_upgraded =
            |node: &Node| Before::of(node, name).is_some_and(|it| [&state.version, &state.hash].contains(&&it.rollout));
        for node in model.nodes.values().filter(|node| is_in_scope(&node.name) && could_know(node)) {
            let is_wanted = plan.selector.matches(&node.labels) && !removal::is_announced(node);
            let is_done =
                if plan.settings.rolls_back { !is_upgraded(node) } else { node.labels.has(&keys::done(name)) };
            let is_done = is_done || !is_wanted || plan.settings.rolls_back && !state.rolls_back;
            witness.demand(is_done, || format!("G9: exit 0, and {} lacks the label of {name}", node.name));
            let is_left_out = plan.settings.rolls_back && !state.rolls_back;
            witness.demand(marking_plan(node) != Some(name) || is_left_out, || {
                format!("G9: exit 0, and {} is cordoned", node.name)
            });
        }
        // A rollback leaves a plan out whose nodes are all servers.
        if plan.settings.rolls_back && !state.rolls_back {
            continue;
        }
        let lost = facts.begun.iter().find(|(of, node)| of == name && is_in_scope(node) && !facts.has_lost_a_state);
        witness.demand(lost.is_none(), || format!("G9: exit 0 with the upgrade {lost:?} open"));
    }
}
