//! Checks the guarantees from the model's side, before each write takes effect.

use super::scenario::GRACE;
use crate::cluster::sim::{Deed, Model};
use crate::job::JobOrder;
use crate::objects::{Job, JobEnd, Name, NodePatch, Pod, PodPhase, Step, keys};
use crate::rollout::{Feed, Stage, State};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use tokio::time::Instant;

pub const PLANTED: &str = "planted-";
/// What a healthy watch has surely delivered.
const NOTICED: Duration = Duration::from_secs(2);

pub struct Witness {
    pub cap: usize,
    pub outage_until: Cell<Instant>,
    /// Until then, a run may rightly not know what has happened.
    blind_until: Cell<Instant>,
    /// A lock that is taken by force leaves its holder a moment of writing.
    pub forced_until: Cell<Instant>,
    pub processes: Cell<usize>,
    pub facts: RefCell<Facts>,
}

#[derive(Default)]
pub struct Facts {
    pub violations: Vec<String>,
    pub foreign_cordons: BTreeSet<Name>,
    /// Nodes that an accident has taken down, and when.
    pub down: BTreeMap<Name, Instant>,
    /// When each holder made its first write; it has listed the nodes soon after.
    first_write: BTreeMap<String, Instant>,
    /// Upgrade Jobs since anything that would justify another.
    jobs_made: BTreeMap<Name, usize>,
    succeeded: BTreeSet<Name>,
}

fn stored(model: &Model) -> State {
    model.states.values().next().and_then(|stored| stored.state.clone().ok()).unwrap_or_default()
}

/// A pod that a run's own Job has on the node.
fn live_pod<'m>(model: &'m Model, node: &str) -> Option<&'m Pod> {
    model
        .pods
        .values()
        .find(|pod| *pod.node == *node && !pod.has_ended() && pod.job().is_some_and(|job| !job.starts_with(PLANTED)))
}

impl Witness {
    pub fn new(cap: usize, foreign_cordons: BTreeSet<Name>) -> Self {
        let [outage_until, blind_until, forced_until] = [(); 3].map(|()| Cell::new(Instant::now()));
        let facts = RefCell::new(Facts { foreign_cordons, ..Facts::default() });
        Self { cap, outage_until, blind_until, forced_until, processes: Cell::new(0), facts }
    }

    pub fn blind_for(&self, duration: Duration) {
        self.blind_until.set(self.blind_until.get().max(Instant::now() + duration));
    }

    pub fn demand(&self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.facts.borrow_mut().violations.push(violation());
        }
    }

    /// Someone has destroyed the evidence of the node's attempt, or given it up.
    pub fn excuse(&self, model: &Model, node: &Name) {
        self.note_successes(model);
        self.facts.borrow_mut().jobs_made.remove(node);
    }

    fn note_successes(&self, model: &Model) {
        let has_succeeded = |job: &&Job| {
            job.end == Some(JobEnd::Succeeded) || model.pods_of(&job.name).any(|pod| pod.phase == PodPhase::Succeeded)
        };
        let upgrades = model.jobs.values().map(|run| &run.job).filter(|job| job.step == Step::Upgrade);
        let orphans =
            model.pods.values().filter(|pod| pod.phase == PodPhase::Succeeded && pod.name.starts_with("upgrade-"));
        let nodes =
            upgrades.filter(has_succeeded).map(|job| job.node.clone()).chain(orphans.map(|pod| pod.node.clone()));
        self.facts.borrow_mut().succeeded.extend(nodes);
    }

    pub fn see(&self, model: &Model, holder: &str, deed: Deed) {
        self.note_successes(model);
        let state = stored(model);
        let has_lock = model.leases.values().any(|lease| lease.holder == holder);
        let may_be_late = Instant::now() < self.forced_until.get();
        self.demand(has_lock || may_be_late, || format!("fencing: {holder} writes without the lock"));
        let is_abort = holder.starts_with("abort");
        match deed {
            Deed::WriteState(next) => self.see_list(model, holder, &state, next),
            Deed::PatchNode(patch) => self.see_patch(model, &state, patch),
            Deed::CreateJob(order) => self.see_job(&state, order),
            Deed::DeleteJob(job) if is_abort => {
                self.demand(job.is_nodeturns(), || format!("G2: abort deletes {}", job.name))
            }
            Deed::DeleteJob(job) => self.see_deletion(model, &state, job),
            Deed::RemovePod(pod) if !pod.labels.has(keys::CONTROLLER) => {
                let is_cordoned = model.nodes.get(&pod.node).is_none_or(|node| node.unschedulable);
                let is_listed = state.applying.contains(&pod.node) || !model.nodes.contains_key(&pod.node);
                // An eviction that was on its way when the drain was called off may still land.
                self.demand(is_listed && is_cordoned || self.may_be_blind(), || {
                    format!("G1: {} is evicted out of turn", pod.name)
                });
            }
            Deed::RemovePod(_) => {}
        }
    }

    fn may_be_blind(&self) -> bool {
        Instant::now() < self.blind_until.get() + NOTICED
    }

    fn see_list(&self, model: &Model, holder: &str, before: &State, after: &State) {
        let (old, new) = (&before.applying, &after.applying);
        let first_write = *self.facts.borrow_mut().first_write.entry(holder.to_owned()).or_insert(Instant::now());
        self.demand(new.entries().is_sorted_by(|a, b| a.node < b.node), || "G1: the list is not sorted".into());
        if new.entries().iter().any(|entry| !old.contains(&entry.node)) {
            let is_stray = |pod: &&Pod| {
                !pod.has_ended()
                    && model.nodes.contains_key(&pod.node)
                    && pod.name.starts_with(PLANTED)
                    && pod.labels.get(keys::CONTROLLER) == Some(keys::US)
                    && model.now().duration_since(pod.created).unsigned_abs() > NOTICED
            };
            let facts = self.facts.borrow();
            let went_down = facts.down.iter().filter(|(node, at)| {
                model.nodes.get(*node).is_some_and(|node| !node.ready)
                    && at.elapsed() > NOTICED
                    && **at > first_write + Duration::from_secs(60)
            });
            let others =
                model.pods.values().filter(is_stray).map(|pod| &pod.node).chain(went_down.map(|(node, _)| node));
            let listed = new.entries().iter().map(|entry| &entry.node);
            let taken = listed.chain(others.filter(|_| !self.may_be_blind())).collect::<BTreeSet<_>>().len();
            drop(facts);
            self.demand(taken <= self.cap, || format!("G1: {taken} slots are taken under a cap of {}", self.cap));
            let servers: Vec<_> = model.nodes.values().filter(|node| node.is_control_plane()).collect();
            let listed = servers.iter().filter(|node| new.contains(&node.name)).count();
            let admits_one = servers.iter().any(|node| new.contains(&node.name) && !old.contains(&node.name));
            let is_within = listed <= 1 || listed <= (servers.len() - 1) / 2;
            self.demand(is_within || !admits_one || self.may_be_blind(), || {
                format!("quorum: {listed} of {} servers are listed", servers.len())
            });
        }
        for entry in old.entries().iter().filter(|entry| !new.contains(&entry.node)) {
            let node = &entry.node;
            if let Some(found) = model.nodes.get(node) {
                self.demand(live_pod(model, node).is_none(), || {
                    format!("G5: {node} leaves the list while its pod runs")
                });
                self.demand(found.cordon_mark().is_none(), || format!("G5: {node} leaves the list cordoned"));
            }
            if holder.starts_with("abort") {
                self.excuse(model, node);
            }
        }
        for entry in new.entries().iter().filter(|entry| entry.phase == Stage::Failed) {
            self.excuse(model, &entry.node);
        }
        for feed in model.open_watches().filter(|_| self.processes.get() == 1 && !self.may_be_blind()) {
            let is_orphan = matches!(feed, Feed::PodsOn(node) if !new.contains(node));
            self.demand(!is_orphan, || format!("G4: the watch on {feed} outlives its turn"));
        }
    }

    fn see_patch(&self, model: &Model, state: &State, patch: &NodePatch) {
        let name = &patch.node;
        match patch.unschedulable {
            Some(true) => self.demand(state.applying.contains(name), || format!("G1: {name} is cordoned off the list")),
            Some(false) => {
                let is_foreign = self.facts.borrow().foreign_cordons.contains(name);
                self.demand(!is_foreign, || format!("G5: someone else's cordon on {name} is undone"));
                self.demand(live_pod(model, name).is_none(), || format!("G5: {name} is uncordoned while its pod runs"));
            }
            None => {}
        }
        if !patch.labels.is_empty() {
            let has_earned_it = self.facts.borrow().succeeded.contains(name) && model.nodes[name].ready;
            self.demand(has_earned_it, || format!("proof: {name} is labelled done, but is not well"));
        }
    }

    fn see_job(&self, state: &State, order: &JobOrder) {
        let node = &order.node;
        let phase = state.applying.get(node).map(|entry| entry.phase);
        self.demand(phase.is_some(), || format!("G1: {node} gets a Job off the list"));
        if order.step == Step::Upgrade {
            self.demand(phase == Some(Stage::Upgrade), || {
                format!("G7: the Job of {node} is made before that is recorded")
            });
            let made =
                *self.facts.borrow_mut().jobs_made.entry(node.clone()).and_modify(|made| *made += 1).or_insert(1);
            self.demand(made == 1, || format!("G7: {node} gets a second upgrade Job"));
        }
    }

    fn see_deletion(&self, model: &Model, state: &State, job: &Job) {
        let name = &job.name;
        self.demand(job.is_nodeturns(), || format!("G2: another controller's Job {name} is deleted"));
        self.demand(job.end.is_none(), || format!("G2: the finished Job {name} is deleted"));
        let is_young = model.now().duration_since(job.created).unsigned_abs() < GRACE;
        self.demand(!(job.dormant && is_young), || format!("G3: the suspended Job {name} is deleted within its grace"));
        let entry = state.applying.get(&job.node).filter(|_| model.nodes.contains_key(&job.node));
        let is_in_turn = entry.is_some_and(|entry| entry.phase == Stage::Upgrade) && name.starts_with("upgrade-");
        self.demand(!is_in_turn, || format!("G2: {name} is deleted in its own turn"));
    }
}
