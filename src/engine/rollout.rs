//! One plan's part of a run. It holds the plan's parts together, and routes each piece of work to one of them.

use super::inventory::{ActiveTurn, Changed, HealthNews, OwnChange};
use super::io::outbox::Outbox;
use super::io::work_queue::{Ticket, WorkKey};
use super::lookups::demands::Demands;
use super::lookups::gates::{Gates, Readings};
use super::lookups::probes::Probes;
use super::results::Results;
use super::schedule::health::{self, HealthNotices};
use super::schedule::holders::Holders;
use super::schedule::obstacles::upgraded_but_down;
use super::schedule::{Admission, Candidates, ShortOfCapacity};
use super::slots::Slots;
use super::turn::Turns;
use super::upkeep::repair::{self, Repair};
use super::upkeep::sweep::Sweep;
use super::upkeep::ttl::Ttls;
use super::view::{Mode, RolloutParts, RunState, View};
use super::{Action, Call, Output, Reply};
use crate::job::ProbeKind;
use crate::objects::{Catalogue, DaemonSets, Demand, Name, Node};
use crate::policy::{Eligibility, Rules};
use crate::report::{Event, GateReading, NodeResult, Outcome, Stop};
use crate::state::{ApplyingList, Entry, Record, State};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

#[derive(Clone)]
pub struct PlanInput {
    pub rules: Rules,
    /// What the cluster holds, with this run as its holder.
    pub state: State,
    pub facts: PreflightFacts,
}

/// What preflight saw, and the engine's own watches do not show.
#[derive(Clone, Debug, Default)]
pub struct PreflightFacts {
    pub demands: BTreeMap<Name, Demand>,
    /// Nodes whose drain would not finish as things are. They go last.
    pub drain_blocked: BTreeSet<Name>,
    pub holders: Holders,
    /// Nodes that run a pod of `--wait-for-jobs` or `--wait-for-pods`. They go last too.
    pub awaits_pods: BTreeSet<Name>,
    pub daemon_sets: DaemonSets,
    pub catalogue: Rc<Catalogue>,
    /// Nodes that were up when the run began, which may be long before this plan does.
    pub ready: Rc<BTreeSet<Name>>,
    /// This run has been through an earlier hop.
    pub is_later_hop: bool,
    /// An earlier run began this rollout, and did not finish it.
    pub is_unfinished: bool,
    /// One for each of the plan's gates.
    pub readings: Vec<GateReading>,
    /// The pause that the plan was under at the preview.
    pub pause: Option<Record>,
    /// The revisions of all pauses that were there when the run began. It ends at these, and waits at any other.
    pub earlier_pauses: Rc<BTreeSet<Name>>,
    /// By the history.
    pub turn_time: Option<Duration>,
    pub is_forecast: bool,
}

/// One plan's part of a run: its slots, its queue, its turns and its upkeep. [`Self::note`] puts what a change touches
/// on a work queue, and [`Self::step`] hands each item of that to the part that it is for.
pub struct Rollout {
    rules: Rc<Rules>,
    facts: PreflightFacts,
    mode: Mode,
    parts: RolloutParts,
    admission: Admission,
    turns: Turns,
    sweep: Sweep,
    ttls: Ttls,
    repair: Repair,
}

impl Rollout {
    pub fn new(place: usize, PlanInput { rules, state, mut facts }: PlanInput) -> Self {
        let (mut slots, mut results) = (Slots::new(state), Results::default());
        if let Some(time) = facts.turn_time {
            slots.writer.note_turn_time(results.note_time(time));
        }
        let parts = RolloutParts {
            pulls: Probes::new(ProbeKind::Pull, &rules.id.name, &slots.writer.run()),
            sandboxes: Probes::new(ProbeKind::Sandbox, &rules.id.name, &slots.writer.run()),
            notices: HealthNotices::default(),
            slots,
            candidates: Candidates::default(),
            results,
            demands: Demands::new(std::mem::take(&mut facts.demands), facts.is_forecast),
            gates: Gates::default(),
            departures: BTreeMap::new(),
            holders: std::mem::take(&mut facts.holders),
            short_of_capacity: ShortOfCapacity::default(),
            out: Outbox::new(place),
        };
        let turns = Turns::new(&rules, facts.is_forecast);
        let (admission, sweep, ttls, repair) = Default::default();
        Self { rules: Rc::new(rules), facts, mode: Mode::Idle, parts, admission, turns, sweep, ttls, repair }
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn list(&self) -> &ApplyingList {
        self.parts.slots.list()
    }

    pub fn start(&mut self, mode: Mode, run: &RunState) {
        let (view, parts) = (run.view(&self.rules, mode), &mut self.parts);
        self.mode = mode;
        parts.candidates = Candidates::new(&self.facts);
        parts.results.expect_canaries(view);
        for node in view.inventory.nodes() {
            note_node(&node.name, view, parts);
        }
        for job in view.jobs.job_names() {
            parts.out.queue.touch(WorkKey::Job(job.clone()));
        }
        for pod in view.jobs.pod_names() {
            parts.out.queue.touch(WorkKey::Pod(pod.clone()));
        }
        // Percentages are worked out once, so that the cap cannot shrink under the list.
        let selected = view.rules.count_selected(view.inventory.nodes().map(Rc::as_ref));
        let listed = parts.slots.open(if mode == Mode::FinishBegun { 0 } else { view.rules.cap(selected) });
        self.admission =
            Admission::new(view.rules.settings.max_failures.of(selected), Rc::clone(&self.facts.earlier_pauses));
        if matches!(mode, Mode::RollOut | Mode::FinishListed) {
            let (version, hash) = (view.rules.version.clone(), view.rules.hash.clone());
            parts.slots.writer.note_start();
            // Nothing says how long ago an earlier run has put them back.
            let is_done = |node: &&Rc<Node>| view.rules.eligibility(node) == Eligibility::Done;
            for node in view
                .inventory
                .nodes()
                .filter(|_| self.facts.is_unfinished && view.rules.leaves_balancers)
                .filter(is_done)
            {
                parts.out.own_changes.push(OwnChange::Returned(node.name.clone()));
            }
            let nodes = parts.candidates.queued() + listed.len();
            parts.out.tell(Event::PlanStarted {
                version,
                hash,
                concurrency: parts.slots.cap(),
                nodes,
                is_rollback: view.rules.settings.rolls_back,
            });
        }
        self.turns.resume(listed, view, parts);
    }

    /// Goes back to sweeping only, once all is done that its mode asks for.
    pub fn try_finish(&mut self, run: &RunState) -> Option<Outcome> {
        if !self.is_quiet() {
            return None;
        }
        let outcome = self.outcome(Some(self.admission.stop()?.clone()), run);
        self.mode = Mode::Idle;
        self.admission = Admission::default();
        self.parts.candidates = Candidates::default();
        Some(outcome)
    }

    /// Alarms do not count: a run does not stay on for a grace period.
    pub fn is_quiet(&self) -> bool {
        let writer = &self.parts.slots.writer;
        self.parts.out.queue.is_quiet() && writer.has_passed(writer.latest())
    }

    pub fn next_alarm(&self) -> Option<Duration> {
        self.parts.out.queue.next_alarm().into_iter().chain(self.parts.slots.writer.next_write()).min()
    }

    pub fn draws_on(&self, budget: &str) -> bool {
        self.list().entries().iter().any(|entry| self.parts.demands.draws_on(&entry.node, budget))
    }

    /// Tells the run what this plan has done since the last call. True if that is news to the plans beside it.
    pub fn publish(&mut self, run: &mut RunState) -> bool {
        let has_failed = self.mode == Mode::RollOut && self.admission.has_failed(&self.parts);
        let mut is_news = has_failed && !run.has_any_plan_failed;
        run.has_any_plan_failed |= has_failed;
        let RolloutParts { slots, demands, out, .. } = &mut self.parts;
        if slots.take_change() && self.rules.settings.parallel {
            let active = |entry: &Entry| ActiveTurn {
                entry: entry.clone(),
                demand: demands.of(&entry.node).cloned().unwrap_or_default(),
            };
            let mut turns =
                if self.mode == Mode::Idle { Vec::new() } else { slots.active_turns().map(active).collect() };
            turns.extend(slots.just_released().map(active));
            out.own_changes.extend([OwnChange::List(slots.list().clone()), OwnChange::ActiveTurns(turns)]);
            is_news = true;
        }
        for change in std::mem::take(&mut out.own_changes) {
            is_news |= matches!(change, OwnChange::TakeBaseline | OwnChange::Health(_));
            if let OwnChange::Health(HealthNews::Owner { .. }) = change {
                for entry in slots.list().entries().iter().filter(|entry| entry.phase.follows_uncordon()) {
                    out.queue.touch(WorkKey::Turn(entry.node.clone()));
                }
            }
            run.inventory.note_own(&self.rules.id, change, run.now);
        }
        is_news
    }

    /// After [`Self::publish`], so that the state's write has what this very step has added to the baseline.
    pub fn take_outputs(&mut self, run: &mut RunState) -> Vec<Output> {
        let RolloutParts { slots, out, .. } = &mut self.parts;
        // Whichever plan a later run begins with must find it.
        let takes_part = self.mode != Mode::Idle || !slots.writer.has_baseline();
        if let Some(baseline) = run.inventory.baseline_to_store().filter(|_| takes_part) {
            slots.writer.note_baseline(baseline, run.now.active);
        }
        if let Some(state) = slots.take_write(run.now.active) {
            run.inventory.note_own(&self.rules.id, OwnChange::List(state.applying.clone()), run.now);
            out.act(Action::Store(Box::new(state)));
        }
        out.take()
    }

    pub fn stored(&mut self) {
        self.parts.slots.writer.stored();
        self.parts.out.queue.stored();
    }

    pub fn replied(&mut self, ticket: Ticket, reply: Reply) {
        self.parts.out.queue.replied(ticket, reply);
    }

    pub fn halted(&mut self) {
        self.turns.touch_all(&mut self.parts.out);
    }

    /// Puts what the change touches on the work queue.
    pub fn note(&mut self, changed: &Changed, run: &RunState) {
        let (view, parts) = (run.view(&self.rules, self.mode), &mut self.parts);
        match changed {
            Changed::Job { job, .. } => {
                parts.out.queue.touch(WorkKey::Job(job.name.clone()));
                for pod in view.jobs.pods_of(&job.name) {
                    parts.out.queue.touch(WorkKey::Pod(pod.name.clone()));
                }
                touch_node(&job.node, parts);
            }
            Changed::Pod { pod, .. } => {
                if let Some(job) = pod.job() {
                    parts.out.queue.touch(WorkKey::Job(job.into()));
                }
                parts.out.queue.touch(WorkKey::Pod(pod.name.clone()));
                touch_node(&pod.node, parts);
            }
            // Something has pruned it, and a write stores it again.
            Changed::StateMissing { .. } => _ = parts.slots.writer.request_fence(),
            _ if self.mode == Mode::Idle => {}
            Changed::Node(node) => note_node(node, view, parts),
            Changed::LeaseOrPodsOf(node) => touch_node(node, parts),
            Changed::Doubtful(seen) if parts.slots.list().contains(&seen.node) => {
                parts.out.ask(WorkKey::Refresh(seen.node.clone()), Call::ReadNodes(vec![seen.clone()]));
            }
            Changed::Doubtful(_) => {}
            Changed::PodHealth { node, workload } => {
                for entry in parts.slots.list().entries().iter().filter(|entry| entry.phase.follows_uncordon()) {
                    let mut movable = workload.iter().filter(|workload| !workload.is_pinned());
                    let is_its_own = movable.any(|of| entry.baseline.iter().any(|it| it.workloads.contains_key(of)));
                    if is_its_own || node.as_ref().is_none_or(|node| *node == entry.node) {
                        parts.out.queue.touch(WorkKey::Turn(entry.node.clone()));
                    }
                }
            }
            Changed::BudgetOpened(budget) => {
                for entry in
                    parts.slots.list().entries().iter().filter(|entry| parts.demands.draws_on(&entry.node, budget))
                {
                    parts.out.queue.touch(WorkKey::Turn(entry.node.clone()));
                }
            }
        }
    }

    /// Decides all that can be decided now.
    pub fn step(&mut self, run: &RunState) {
        let (view, parts) = (run.view(&self.rules, self.mode), &mut self.parts);
        parts.out.queue.touch(WorkKey::Admission);
        while let Some((key, reply)) = parts.out.queue.next(view.now.active) {
            // A turn decides for itself whether it waits for its reply.
            if parts.out.queue.is_asking(&key) && !matches!(key, WorkKey::Turn(_)) {
                continue;
            }
            match key {
                WorkKey::Job(name) => {
                    self.sweep.look_at_job(&name, reply, view, parts);
                    self.ttls.look(&name, view, parts);
                }
                WorkKey::Pod(name) => self.sweep.look_at_pod(&name, reply, view, parts),
                _ if self.mode == Mode::Idle => {}
                WorkKey::Refresh(node) => touch_node(&node, parts),
                WorkKey::Probe(ProbeKind::Pull, node) => parts.pulls.look(&node, reply, view, &mut parts.out),
                WorkKey::Probe(ProbeKind::Sandbox, node) => parts.sandboxes.look(&node, reply, view, &mut parts.out),
                WorkKey::Owner(workload) => health::note_owner(workload, reply, view, parts),
                WorkKey::Gates => {
                    parts.gates.note_reply(reply, view, &mut parts.out);
                    parts.holders.nodes.extend(parts.gates.last().into_iter().flat_map(Readings::holders));
                    health::tell_of_lasting(view, parts);
                    self.turns.touch_all(&mut parts.out);
                }
                WorkKey::SideCall { node, about } => self.turns.note_side_reply(&node, &about, reply, view, parts),
                WorkKey::Turn(node) => self.turns.look(&node, reply, view, parts),
                WorkKey::Repair(node) => self.repair.look(&node, reply, view, parts),
                WorkKey::Demand(node) => parts.demands.note_reply(&node, reply, view),
                WorkKey::Admission => self.admission.admit(view, parts, &mut self.turns),
            }
        }
    }

    pub fn outcome(&self, stop: Option<Stop>, run: &RunState) -> Outcome {
        let (view, parts) = (run.view(&self.rules, self.mode), &self.parts);
        let mut outcome = Outcome {
            plan: view.rules.id.clone(),
            stop,
            deleted: parts.results.deleted().to_vec(),
            postponed: parts.results.postponed.clone(),
            evicted_work: parts.results.evicted_work.clone(),
            ..Outcome::default()
        };
        for node in view.inventory.nodes().filter(|node| parts.results.of(&node.name).is_none()) {
            let result = match view.rules.eligibility(node) {
                Eligibility::Excluded => NodeResult::Skipped,
                _ if self.list().contains(&node.name) => NodeResult::Remaining,
                Eligibility::NotSelected => continue,
                Eligibility::Disabled | Eligibility::Beyond | Eligibility::Server | Eligibility::BeingRemoved => {
                    NodeResult::Skipped
                }
                Eligibility::Done => NodeResult::AlreadyDone,
                Eligibility::AtVersion | Eligibility::Pending => NodeResult::Remaining,
                Eligibility::NotReady => {
                    outcome.down.push(node.name.clone());
                    NodeResult::Remaining
                }
            };
            outcome.nodes.insert(node.name.clone(), result);
        }
        outcome.nodes.extend(parts.results.all().map(|(node, result)| (node.clone(), result)));
        outcome.nodes.extend(upgraded_but_down(view, parts).map(|node| (node.clone(), NodeResult::Remaining)));
        // The node whose pods have broken since its label is not through.
        if let Some(node) = outcome.harmed_node().or(outcome.answers_for_operator()).cloned() {
            let result = outcome.nodes.entry(node).or_insert(NodeResult::Remaining);
            *result = NodeResult::Remaining.max(*result);
        }
        outcome
    }
}

fn note_node(name: &Name, view: View, parts: &mut RolloutParts) {
    parts.update_candidate(name, view);
    touch_node(name, parts);
    if view.inventory.node(name).is_some_and(|node| repair::patch_for(node, view, parts).is_some()) {
        parts.out.queue.touch(WorkKey::Repair(name.clone()));
    }
}

fn touch_node(node: &Name, parts: &mut RolloutParts) {
    if parts.slots.list().contains(node) {
        parts.out.queue.touch(WorkKey::Turn(node.clone()));
    }
    for probes in [&parts.pulls, &parts.sandboxes] {
        probes.touch(node, &mut parts.out);
    }
}
