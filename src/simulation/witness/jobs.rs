//! When a Job may be created, and deleted.

use super::{Witness, has_live_pod};
use crate::cluster::sim::Model;
use crate::job::JobOrder;
use crate::objects::{Job, JobKind, Name, keys};
use crate::plan::Plan;
use crate::report::Phase;
use crate::simulation::scenario::GRACE;
use crate::state::Entry;
use std::collections::BTreeSet;

pub fn see_job(witness: &Witness, model: &Model, holder: &str, plan: &Plan, order: &JobOrder) {
    let (plan_name, name) = (&plan.id.name, &order.node);
    let entry = witness.entry(plan_name, name);
    witness.demand(entry.is_some(), || format!("G1: {name} gets a Job off the list"));
    let Some(entry) = entry.filter(|_| order.kind != JobKind::Prepare) else { return };
    witness.demand(entry.phase == Phase::of_job(order.kind), || {
        format!("G7: the Job of {name} is made before that is recorded")
    });
    let (turn, is_undo) = ((plan_name.clone(), name.clone()), order.kind == JobKind::Undo);
    let is_server = plan.upgrades_kubernetes() && !entry.roles.is_worker();
    witness.demand(!(is_undo && is_server), || format!("the server {name} is rolled back"));
    let was_undone = witness.facts.borrow_mut().undone.remove(&turn);
    witness.facts.borrow_mut().undone.extend(is_undo.then(|| turn.clone()));
    if is_undo != was_undone {
        witness.facts.borrow_mut().had_a_job.remove(&turn);
        witness.demand(!has_live_pod(model, plan_name, name) || witness.may_be_blind(), || {
            format!("{name} is upgraded and undone at once")
        });
    }
    let is_first = witness.facts.borrow_mut().had_a_job.insert(turn.clone());
    let was_rejected = model.pods.values().any(|pod| pod.node == *name && pod.rejected && pod.job().is_some());
    witness.demand(is_first || was_rejected, || format!("G7: {name} gets a second upgrade Job"));
    witness.facts.borrow_mut().begun.insert(turn);
    witness.facts.borrow_mut().boot_ids.extend(model.nodes.get(name).map(|node| (name.clone(), node.boot_id.clone())));

    let facts = witness.facts.borrow();
    let running =
        facts.begun.iter().filter(|(of, node)| of == plan_name && node != name && has_live_pod(model, of, node));
    let (running, cap) = (running.count() + 1, witness.cap(holder, plan_name));
    witness.demand(running <= cap || was_rejected, || format!("G1: {name} is upgrade {running} under a cap of {cap}"));
    if let Some(node) = model.nodes.get(name).filter(|_| !witness.is_just_disturbed(name)) {
        let is_done = node.labels.get(&keys::done(plan_name)) == Some(&entry.hash) && entry.rerun.is_none();
        witness.demand(!is_done, || format!("G7: {name} is done, and gets a Job"));
        witness.demand(node.unschedulable || !plan.cordon, || format!("G8: {name} gets its Job without its cordon"));
        // A cordon of someone else's can go and come back without a trace.
        let is_drained = model.residents(name).iter().all(|pod| !pod.footprint.is_replaced && pod.workload.is_some())
            || facts.ever_foreign.contains(name);
        witness.demand(is_drained || plan.drain.is_none(), || format!("G8: {name} gets its Job beside a pod"));
    }
    if !entry.roles.is_worker() && !witness.is_recent(facts.servers_disturbed) {
        let listed = facts.states.values().flat_map(|state| state.applying.entries());
        let mut servers: BTreeSet<&Name> =
            listed.filter(|entry| !entry.roles.is_worker()).map(|entry| &entry.node).collect();
        servers.extend(model.nodes.values().filter(|node| node.is_control_plane()).map(|node| &node.name));
        let is_up = |server: &&&Name| {
            model.nodes.get(**server).is_some_and(|node| node.ready)
                && !facts.begun.iter().any(|(_, node)| node == **server)
        };
        let (up, total) = (servers.iter().filter(is_up).count(), servers.len());
        let is_safe = up > total / 2 || up + 1 == total || facts.has_lost_a_state;
        witness.demand(is_safe, || format!("G8: the Job of {name} leaves {up} of {total} servers up"));
    }
}

pub fn see_deletion(witness: &Witness, model: &Model, job: &Job) {
    let name = &job.name;
    witness.demand(job.is_nodeturns(), || format!("G2: another controller's Job {name} is deleted"));
    witness.demand(job.end.is_none(), || format!("G2: the finished Job {name} is deleted"));
    let is_young = model.now().duration_since(job.created).unsigned_abs() < GRACE;
    witness.demand(!(job.dormant && is_young), || format!("G3: the suspended Job {name} is deleted within its grace"));
    let exists = |entry: &Entry| model.nodes.get(&job.node).is_some_and(|node| node.uid == entry.uid);
    let is_in_turn = witness
        .entry(&job.plan, &job.node)
        .is_some_and(|entry| entry.phase == Phase::of_job(job.kind) && exists(&entry));
    witness.demand(!is_in_turn || job.kind == JobKind::Prepare, || format!("G2: {name} is deleted in its own turn"));
}
