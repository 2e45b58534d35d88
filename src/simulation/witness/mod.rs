//! Checks the guarantees from the model's side, before each write takes effect.

mod jobs;
mod list;
mod nodes;
mod success;

pub use success::see_success;

use super::scenario::Scenario;
use super::workloads::AGENT;
use crate::cluster::sim::{Model, Write, residents};
use crate::objects::{JobEnd, JobKind, Name, Node, Pod, PodPhase, keys};
use crate::report::Phase;
use crate::runner::Request;
use crate::state::{Entry, State};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;
use tokio::time::Instant;

pub const PLANTED: &str = "planted-";
/// What a healthy watch has surely delivered.
const NOTICED: Duration = Duration::from_secs(2);
/// From a fresh read to the write that rests on it, on the slowest network.
const READ_TO_WRITE: Duration = Duration::from_secs(5);

/// A plan's name and a node's.
type Turn = (String, Name);

pub struct Witness {
    epoch: (Instant, jiff::Timestamp),
    pub outage_until: Cell<Instant>,
    /// Until then, a run may rightly not know what has happened.
    pub blind_until: Cell<Instant>,
    /// The same for what it has just read, since it was asleep.
    pub asleep_until: Cell<Instant>,
    /// A lock that is taken by force leaves its holder a moment of writing.
    pub forced_until: Cell<Instant>,
    pub last_accident: Cell<Instant>,
    pub processes: Cell<usize>,
    pub story: RefCell<Vec<String>>,
    pub violation: RefCell<Option<String>>,
    pub facts: RefCell<Facts>,
}

#[derive(Default)]
pub struct Facts {
    requests: BTreeMap<String, Rc<Request>>,
    pub foreign_cordons: BTreeSet<Name>,
    pub ever_foreign: BTreeSet<Name>,
    /// Nodes that an accident has taken down, and when.
    pub down: BTreeMap<Name, Instant>,
    pub registered: BTreeMap<Name, Instant>,
    disturbed: BTreeMap<Name, Instant>,
    servers_disturbed: Option<Instant>,
    /// When each holder made its first write; it has listed the nodes soon after.
    first_write: BTreeMap<String, Instant>,
    /// Holders, each with a plan whose rollout was unfinished when it started.
    unfinished_at_start: BTreeSet<(String, String)>,
    /// What was last written, even if it has been pruned since.
    states: BTreeMap<String, State>,
    /// A state was pruned and its holder did not live to store it again, so the cap is past knowing.
    has_lost_a_state: bool,
    /// Turns with an upgrade Job and no verdict.
    pub begun: BTreeSet<Turn>,
    /// Turns that have had an upgrade Job, and nothing since that would justify another.
    had_a_job: BTreeSet<Turn>,
    succeeded: BTreeSet<Turn>,
    /// Turns whose latest Job was an undo.
    undone: BTreeSet<Turn>,
    /// Each node's boot ID when its latest upgrade Job was made.
    boot_ids: BTreeMap<Name, String>,
    /// Listed turns whose node had a Ready pod of the DaemonSet when they began.
    began_well: BTreeSet<Turn>,
    ever_listed: BTreeSet<Name>,
    pub failures: Vec<String>,
    /// The nodes whose latest turn began while another was in flight.
    pub started_beside: BTreeSet<Name>,
    /// The nodes whose latest turn was called off.
    pub handed_back: BTreeSet<Name>,
    /// Since when, by plan.
    pub paused: BTreeMap<String, Instant>,
}

/// A pod that a run's own Job has on the node.
fn has_live_pod(model: &Model, plan: &str, node: &str) -> bool {
    model.pods.values().any(|pod| {
        *pod.node == *node
            && !pod.has_ended()
            && pod.labels.get(keys::PLAN) == Some(plan)
            && pod.job().is_some_and(|job| !job.starts_with(PLANTED))
    })
}

fn agent_on<'m>(model: &'m Model, node: &str) -> Option<&'m Pod> {
    model.residents(node).iter().find(|pod| pod.labels.get("app") == Some(AGENT))
}

fn marking_plan(node: &Node) -> Option<&str> {
    Some(node.cordon_mark()?.split_once('/')?.1)
}

impl Witness {
    pub fn new(scenario: &Scenario) -> Self {
        let [outage_until, blind_until, asleep_until, forced_until] = [(); 4].map(|()| Cell::new(Instant::now()));
        let (foreign_cordons, ever_foreign) = (scenario.cordoned.clone(), scenario.cordoned.clone());
        Self {
            epoch: (Instant::now(), scenario.model.borrow().now()),
            outage_until,
            blind_until,
            asleep_until,
            forced_until,
            last_accident: Cell::new(Instant::now()),
            processes: Cell::new(0),
            story: RefCell::new(vec![scenario.text.clone()]),
            violation: RefCell::default(),
            facts: RefCell::new(Facts { foreign_cordons, ever_foreign, ..Facts::default() }),
        }
    }

    pub fn see_start(&self, model: &Model, holder: &str, request: &Rc<Request>) {
        let mut facts = self.facts.borrow_mut();
        facts.requests.insert(holder.to_owned(), request.clone());
        let unfinished = model
            .states()
            .filter(|stored| stored.state.as_ref().is_ok_and(|state| !state.finished && !state.hash.is_empty()));
        let is_alone = self.processes.replace(self.processes.get() + 1) == 0;
        facts
            .unfinished_at_start
            .extend(unfinished.filter(|_| is_alone).map(|stored| (holder.to_owned(), stored.plan.name.clone())));
    }

    pub fn wall_clock(&self) -> jiff::Timestamp {
        self.epoch.1 + self.epoch.0.elapsed()
    }

    /// The story ends at the first violation, which makes the cause easy to find.
    pub fn tell(&self, line: String) {
        if self.violation.borrow().is_none() {
            self.story.borrow_mut().push(format!("{:8.3} {line}", self.epoch.0.elapsed().as_secs_f64()));
        }
    }

    pub fn demand(&self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.violation.borrow_mut().get_or_insert_with(violation);
        }
    }

    /// The story, if it has a violation.
    pub fn verdict(&self) -> Result<(), String> {
        self.violation
            .take()
            .map_or(Ok(()), |violation| Err(format!("{}\nviolated: {violation}", self.story.take().join("\n"))))
    }

    pub fn blind_for(&self, duration: Duration) {
        self.blind_until.set(self.blind_until.get().max(Instant::now() + duration));
    }

    pub fn may_be_blind(&self) -> bool {
        Instant::now() < self.blind_until.get() + NOTICED
    }

    pub fn disturb(&self, node: &Node) {
        let mut facts = self.facts.borrow_mut();
        facts.disturbed.insert(node.name.clone(), Instant::now());
        let mut listed = facts.states.values().filter_map(|state| state.applying.get(&node.name));
        if node.is_control_plane() || listed.any(|entry| !entry.roles.is_worker()) {
            facts.servers_disturbed = Some(Instant::now());
        }
    }

    pub fn see_registration(&self, node: &Node) {
        self.disturb(node);
        self.facts.borrow_mut().registered.insert(node.name.clone(), Instant::now());
    }

    /// Someone has destroyed the evidence of the node's attempt, or given it up.
    pub fn excuse(&self, model: &Model, plan: &str, node: &Name) {
        self.note_successes(model);
        let (mut facts, turn) = (self.facts.borrow_mut(), (plan.to_owned(), node.clone()));
        facts.had_a_job.remove(&turn);
        facts.begun.remove(&turn);
    }

    fn note_successes(&self, model: &Model) {
        let jobs = model.jobs.values().map(|run| &run.job);
        let jobs = jobs.filter(|job| job.kind == JobKind::Upgrade && job.end == Some(JobEnd::Succeeded));
        let pods =
            model.pods.values().filter(|pod| pod.phase == PodPhase::Succeeded && pod.name.starts_with("upgrade-"));
        let of_pods = pods.map(|pod| (pod.labels.get(keys::PLAN).unwrap().to_owned(), pod.node.clone()));
        self.facts
            .borrow_mut()
            .succeeded
            .extend(jobs.map(|job| (job.plan.to_string(), job.node.clone())).chain(of_pods));
    }

    fn entry(&self, plan: &str, node: &str) -> Option<Entry> {
        self.facts.borrow().states.get(plan)?.applying.get(node).cloned()
    }

    /// The nodes on any plan's list.
    pub fn listed(&self) -> BTreeSet<Name> {
        let facts = self.facts.borrow();
        facts.states.values().flat_map(|state| state.applying.entries()).map(|entry| entry.node.clone()).collect()
    }

    fn has_phase(&self, node: &str, test: impl Fn(Phase) -> bool) -> bool {
        self.facts.borrow().states.values().any(|state| state.applying.get(node).is_some_and(|entry| test(entry.phase)))
    }

    /// The name of the plan that lists the node.
    pub fn plan_of(&self, node: &str) -> Option<String> {
        self.facts.borrow().states.iter().find(|(_, state)| state.applying.contains(node)).map(|(plan, _)| plan.clone())
    }

    pub fn is_listed(&self, node: &str) -> bool {
        self.has_phase(node, |_| true)
    }

    pub fn is_in_flight(&self, node: &str) -> bool {
        self.has_phase(node, |phase| phase != Phase::Failed)
    }

    pub fn awaits_proof(&self, node: &str) -> bool {
        self.has_phase(node, |phase| phase != Phase::Failed && !phase.follows_uncordon())
    }

    pub fn has_been_listed(&self, node: &str) -> bool {
        self.facts.borrow().ever_listed.contains(node)
    }

    fn request(&self, holder: &str) -> Rc<Request> {
        self.facts.borrow().requests[holder].clone()
    }

    fn cap(&self, holder: &str, plan: &str) -> usize {
        let request = self.request(holder);
        request.plans.iter().find(|known| known.id.name == plan).unwrap().settings.concurrency.of(0)
    }

    pub fn see(&self, model: &Model, holder: &str, write: Write) {
        self.note_successes(model);
        let has_lock = model.leases.values().any(|lease| lease.holder == holder);
        let may_be_late = Instant::now() < self.forced_until.get().max(self.asleep_until.get())
            && self.forced_until.get() > self.epoch.0;
        self.demand(has_lock || may_be_late, || format!("fencing: {holder} writes without the lock"));
        // With the state and the Lease both gone, nothing stands between two runs until the first one notices.
        if !has_lock && self.facts.borrow().has_lost_a_state && !matches!(write, Write::StoreState(..)) {
            if let Write::PatchNode(patch) = write {
                nodes::labelled_plans(patch).for_each(|plan| self.excuse(model, plan, &patch.node));
            }
            return;
        }
        match write {
            Write::StoreState(plan, next) => list::see_list(self, model, holder, plan, next),
            Write::PatchNode(patch) => nodes::see_patch(self, model, patch),
            Write::CreateJob(plan, order) => jobs::see_job(self, model, holder, plan, order),
            Write::DeleteJob(job) if holder.starts_with("abort") => {
                self.demand(job.is_nodeturns(), || format!("G2: abort deletes {}", job.name));
                self.excuse(model, &job.plan, &job.node);
            }
            Write::DeleteJob(job) => jobs::see_deletion(self, model, job),
            Write::RemovePod(pod) if !pod.labels.has(keys::CONTROLLER) => {
                let is_in_turn =
                    model.nodes.get(&pod.node).is_none_or(|node| node.unschedulable && self.is_listed(&node.name));
                // An eviction that was on its way when the drain was called off may still land.
                self.demand(is_in_turn || self.may_be_blind() || self.is_just_disturbed(&pod.node), || {
                    format!("G1: {} is evicted out of turn", pod.name)
                });
            }
            Write::RemovePod(_) => {}
            Write::Withdraw(pod) => {
                let is_spared = !pod.ready || residents::ask_budgets(model, pod).is_ok() || self.may_be_blind();
                self.demand(is_spared, || format!("the withdrawal of {} overdraws its budget", pod.name));
            }
        }
    }

    fn is_recent(&self, moment: Option<Instant>) -> bool {
        moment.is_some_and(|at| at.elapsed() < READ_TO_WRITE) || Instant::now() < self.asleep_until.get()
    }

    fn is_just_disturbed(&self, node: &str) -> bool {
        self.is_recent(self.facts.borrow().disturbed.get(node).copied())
    }
}
