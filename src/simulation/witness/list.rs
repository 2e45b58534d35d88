//! What may enter an applying list, and leave it.

use super::{NOTICED, PLANTED, READ_TO_WRITE, Witness, agent_on, has_live_pod, marking_plan};
use crate::cluster::sim::Model;
use crate::engine::Feed;
use crate::objects::{Node, Pod, keys};
use crate::plan::Check;
use crate::report::Phase;
use crate::state::{Entry, RecordKind, State};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;
use tokio::time::Instant;

pub fn see_list(witness: &Witness, model: &Model, holder: &str, plan: &str, after: &State) {
    let mut before = witness.facts.borrow_mut().states.insert(plan.to_owned(), after.clone()).unwrap_or_default();
    let is_pruned = !model.records_of(RecordKind::State).any(|it| it.plan.name == plan);
    if is_pruned && before.serial > 0 && before.holder != holder {
        witness.facts.borrow_mut().has_lost_a_state = true;
        std::mem::take(&mut before)
            .applying
            .entries()
            .iter()
            .for_each(|entry| witness.excuse(model, plan, &entry.node));
    }
    let (old, new) = (&before.applying, &after.applying);
    witness.facts.borrow_mut().first_write.entry(holder.to_owned()).or_insert(Instant::now());
    witness.demand(new.entries().is_sorted_by(|a, b| a.node < b.node), || "G1: the list is not sorted".into());
    if new.entries().iter().any(|entry| !old.contains(&entry.node)) && !witness.facts.borrow().has_lost_a_state {
        see_admission(witness, model, holder, plan, &before, after);
    }
    let stays = |entry: &Entry| {
        new.get(&entry.node)
            .is_some_and(|now| now.uid == entry.uid || now.deleted.is_some() || holder.starts_with("abort"))
    };
    for entry in old.entries().iter().filter(|entry| !stays(entry)) {
        see_leaving(witness, model, holder, plan, entry);
        witness.facts.borrow_mut().began_well.remove(&(plan.to_owned(), entry.node.clone()));
    }
    let added = new.entries().iter().filter(|entry| !old.contains(&entry.node));
    witness.facts.borrow_mut().ever_listed.extend(added.clone().map(|entry| entry.node.clone()));
    let well = added.filter(|entry| agent_on(model, &entry.node).is_some_and(|pod| pod.ready));
    witness.facts.borrow_mut().began_well.extend(well.map(|entry| (plan.to_owned(), entry.node.clone())));
    for entry in new.entries().iter().filter(|entry| entry.phase == Phase::Failed) {
        let (mut facts, turn) = (witness.facts.borrow_mut(), (plan.to_owned(), entry.node.clone()));
        facts.had_a_job.remove(&turn);
        if !entry.is_lost() {
            facts.begun.remove(&turn);
        }
    }
    for feed in model.open_watches().filter(|_| witness.processes.get() == 1 && !witness.may_be_blind()) {
        let is_orphan = matches!(feed, Feed::PodsOn(node) if !witness.is_listed(node));
        witness.demand(!is_orphan, || format!("G4: the watch on {feed} outlives its turn"));
    }
}

fn see_admission(witness: &Witness, model: &Model, holder: &str, plan: &str, before: &State, after: &State) {
    let (old, new, facts) = (&before.applying, &after.applying, witness.facts.borrow());
    let is_paused = model.records_of(RecordKind::Pause).any(|it| it.plan.name == plan)
        && facts.paused.get(plan).is_some_and(|since| since.elapsed() > READ_TO_WRITE);
    witness.demand(!is_paused || witness.may_be_blind(), || format!("{plan} starts a node while it is paused"));
    let request = witness.request(holder);
    let selector = &request.plans.iter().find(|known| known.id.name == plan).unwrap().selector;
    let is_stray = |pod: &&Pod| {
        !pod.has_ended()
            && model.nodes.contains_key(&pod.node)
            && pod.name.starts_with(PLANTED)
            && (pod.labels.get(keys::CONTROLLER), pod.labels.get(keys::PLAN)) == (Some(keys::US), Some(plan))
            && model.now().duration_since(pod.created).unsigned_abs() > NOTICED
    };
    let is_down = |node: &&Rc<Node>| {
        let Some(at) = facts.down.get(&node.name).filter(|at| !node.ready && at.elapsed() > NOTICED) else {
            return false;
        };
        let was_seen_up = *at > facts.first_write[holder] + Duration::from_secs(60);
        let is_of_this_rollout = facts.unfinished_at_start.contains(&(holder.to_owned(), plan.to_owned()));
        let was_upgraded =
            is_of_this_rollout && node.labels.get(&keys::done(plan)) == Some(&after.hash) && !request.settings.rerun;
        selector.matches(&node.labels) && (was_seen_up && !facts.registered.contains_key(&node.name) || was_upgraded)
    };
    let strays = model.pods.values().filter(is_stray).map(|pod| &pod.node);
    let others = strays.chain(model.nodes.values().filter(is_down).map(|node| &node.name));
    let listed = new.entries().iter().map(|entry| &entry.node);
    let taken = listed.chain(others.filter(|_| !witness.may_be_blind())).collect::<BTreeSet<_>>().len();
    let cap = witness.cap(holder, plan);
    witness.demand(taken <= cap, || format!("G1: {taken} slots of {plan} are taken under a cap of {cap}"));

    let servers: Vec<_> = model.nodes.values().filter(|node| node.is_control_plane()).collect();
    let listed = servers.iter().filter(|node| new.contains(&node.name)).count();
    let admits_one = servers.iter().any(|node| new.contains(&node.name) && !old.contains(&node.name));
    let is_within = listed <= 1 || listed <= (servers.len() - 1) / 2 || facts.servers_disturbed.is_some();
    witness.demand(is_within || !admits_one || witness.may_be_blind(), || {
        format!("quorum: {listed} of {} servers are listed", servers.len())
    });
    for entry in new.entries().iter().filter(|entry| !old.contains(&entry.node) && !witness.may_be_blind()) {
        let lists = facts.states.values().filter(|state| state.applying.contains(&entry.node)).count();
        witness.demand(lists == 1, || format!("{} is in two turns at once", entry.node));
    }
}

fn see_leaving(witness: &Witness, model: &Model, holder: &str, plan: &str, entry: &Entry) {
    let (name, request) = (&entry.node, witness.request(holder));
    let node = model.nodes.get(name).filter(|node| node.uid == entry.uid);
    if let Some(node) = node {
        let is_stale = witness.may_be_blind() && witness.facts.borrow().disturbed.contains_key(name);
        witness.demand(!has_live_pod(model, plan, name) || is_stale, || {
            format!("G5: {name} leaves the list while its pod runs")
        });
        witness.demand(marking_plan(node) != Some(plan), || format!("G5: {name} leaves the list cordoned"));
        let is_excluded = node.annotations.get(keys::EXCLUSION_MARK).is_some_and(|mark| mark.ends_with(plan));
        witness.demand(!is_excluded, || format!("G5: {name} leaves the list, and stays out of the balancers"));
        let is_loose =
            |pod: &Pod| pod.deleted.is_none() && pod.surged.as_ref().is_some_and(|mark| mark.plan.ends_with(plan));
        witness.demand(!model.residents(name).iter().any(is_loose) || witness.may_be_blind(), || {
            format!("G5: {name} leaves the list with a loose pod")
        });
    }
    let is_waived = request.settings.allows(Check::DeletedNode) || request.settings.skip.contains(&**name);
    let has_begun = witness.facts.borrow().begun.contains(&(plan.to_owned(), name.clone()));
    let is_given_up = holder.starts_with("abort") || is_waived && node.is_none();
    witness.demand(!has_begun || is_given_up, || format!("G1: {name} leaves the list of {plan} in mid-upgrade"));
    if is_given_up || node.is_none() {
        witness.excuse(model, plan, name);
    }
}
