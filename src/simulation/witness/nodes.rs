//! When a node may be cordoned, uncordoned and labelled.

use super::{Witness, agent_on, has_live_pod, marking_plan};
use crate::cluster::sim::Model;
use crate::objects::{NodePatch, keys};
use crate::report::Phase;
use crate::state::{Before, RecordKind};

pub fn see_patch(witness: &Witness, model: &Model, patch: &NodePatch) {
    let (name, node) = (&patch.node, &model.nodes[&patch.node]);
    match (patch.unschedulable, marking_plan(node)) {
        (Some(true), _) => witness.demand(witness.is_listed(name), || format!("G1: {name} is cordoned off the list")),
        (Some(false), plan) => {
            let is_foreign = witness.facts.borrow().foreign_cordons.contains(name);
            witness.demand(!is_foreign, || format!("G5: someone else's cordon on {name} is undone"));
            let is_running = has_live_pod(model, plan.unwrap_or_default(), name);
            witness.demand(!is_running, || format!("G5: {name} is uncordoned while its pod runs"));
        }
        (None, _) => {}
    }
    for plan in rolled_back_plans(patch) {
        let is_undone = witness.facts.borrow().undone.contains(&(plan.to_owned(), name.clone()));
        let before = Before::of(node, plan).unwrap();
        let has_version = !before.rollout.starts_with('v') || node.kubelet_version == before.kubelet;
        let is_well = node.ready && !has_live_pod(model, plan, name);
        witness.demand(is_undone && has_version && is_well, || {
            format!("proof: {name} counts as rolled back from {plan}, but is not")
        });
    }
    for plan in labelled_plans(patch) {
        let has_run = witness.facts.borrow().succeeded.contains(&(plan.to_owned(), name.clone()));
        let conditions = witness.entry(plan, name).and_then(|entry| entry.conditions);
        let is_well = node.ready && conditions.is_none_or(|before| node.bad_conditions.len() <= before.len());

        let is_untouched =
            witness.entry(plan, name).is_some_and(|entry| entry.phase == Phase::Prepare && entry.failure.is_none());
        if is_untouched
            && model.behaviour(name).is_up_to_date
            && !witness.facts.borrow().begun.contains(&(plan.to_owned(), name.clone()))
        {
            continue;
        }
        let is_first_turn = witness.facts.borrow().began_well.contains(&(plan.to_owned(), name.clone()))
            && !witness.facts.borrow().has_lost_a_state;
        // The model's pods live through a reboot, so a new boot ID may stem from an earlier Job, or from registering.
        let owes_reboot = model.rebooting.contains(name)
            && witness.facts.borrow().boot_ids.get(name).is_none_or(|before| *before == node.boot_id)
            && !witness.facts.borrow().registered.contains_key(name);
        witness.demand(!(is_first_turn && owes_reboot && witness.entry(plan, name).is_some()), || {
            format!("proof: {name} is labelled before its reboot")
        });
        // An undo that has failed may have left the kubelet at the version, which then speaks for itself.
        let is_undone = witness.facts.borrow().undone.contains(&(plan.to_owned(), name.clone()));
        let is_at_version =
            witness.facts.borrow().states.get(plan).is_some_and(|it| it.version == node.kubelet_version);
        witness.demand(!is_undone || is_at_version, || format!("proof: {name} is labelled for {plan} after its undo"));
        witness.demand(has_run && is_well, || format!("proof: {name} is labelled done for {plan}, but is not well"));
        let is_broken = model.broken.contains(name) && agent_on(model, name).is_some();
        let began_well = witness.facts.borrow().began_well.contains(&(plan.to_owned(), name.clone()))
            && witness.entry(plan, name).is_some_and(|entry| entry.uid == node.uid)
            && !witness.facts.borrow().has_lost_a_state
            && model.records_of(RecordKind::State).any(|it| it.plan.name == plan);
        witness.demand(!(is_broken && began_well), || {
            format!("health: {name} is labelled, but {plan} has broken its pods")
        });
        witness.excuse(model, plan, name);
    }
}

/// Those whose rollout it says that the node has had.
pub fn labelled_plans(patch: &NodePatch) -> impl Iterator<Item = &str> {
    let set = patch.labels.iter().filter(|(_, hash)| hash.is_some() && rolled_back_plans(patch).next().is_none());
    set.filter_map(|(key, _)| key.strip_prefix(&keys::done("")))
}

fn rolled_back_plans(patch: &NodePatch) -> impl Iterator<Item = &str> {
    let removed = patch.annotations.iter().filter(|(_, value)| value.is_none());
    removed.filter_map(|(key, _)| key.strip_prefix(&keys::before("")))
}
