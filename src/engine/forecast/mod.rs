//! What a run would do, found out by running the engine itself against an [`IdealCluster`].
//!
//! All Jobs that are running end together, which gives the waves.

mod ideal_cluster;

pub use ideal_cluster::IdealCluster;

use super::inventory::Inventory;
use super::schedule::Natural;
use super::{Engine, Mode, Now, Output, PlanInput};
use crate::objects::{Budget, Job, Name, Node, PodHealth};
use crate::plan::Check;
use crate::policy::{Eligibility, Rules};
use crate::report::{Claim, Event, Failure, JobDeletion, Obstacle, Outcome, Reason, Skip, Stop, Wait};
use crate::state::StoredState;
use jiff::Timestamp;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

/// From one exchange with the cluster to the next: long enough for any write to fall due.
const ROUND: Duration = Duration::from_millis(500);
/// Far more rounds than any turn takes. What is still awaited then will not come.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct ForecastInput<'a> {
    pub nodes: &'a [Rc<Node>],
    pub jobs: &'a [Job],
    pub states: &'a [StoredState],
    pub budgets: Vec<Budget>,
    pub pods: Vec<Box<PodHealth>>,
    pub now: Timestamp,
}

#[derive(Clone, Debug)]
pub struct NodeForecast {
    /// As it is when the plan starts.
    pub node: Rc<Node>,
    pub reason: Reason,
    /// `None` for a node that gets no turn.
    pub wave: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub cap: usize,
    /// What percentages are taken of.
    pub selected: usize,
    /// Every node: those that get a turn in their order, then the others by name.
    pub nodes: Vec<NodeForecast>,
    /// Nodes that an earlier run has left listed or cordoned, and that leave without a Job.
    pub handed_back: Vec<Name>,
    /// Jobs that the sweep deletes.
    pub out_of_turn: Vec<Name>,
    /// Nodes that have failed already, though no run has seen it yet, or that cannot but fail.
    pub failures: Vec<(Name, Failure)>,
    /// Nodes that are unwell in the middle of their upgrade. The rest of the forecast takes them to recover.
    pub unwell: Vec<Name>,
    /// Control-plane nodes that another plan or controller is working on.
    pub claimed_servers: BTreeMap<Name, Claim>,
    /// Why waves are smaller than the cap, where no setting asks for that.
    pub delays: Vec<Obstacle>,
    pub outcome: Outcome,
}

impl Forecast {
    pub fn upgrades(&self) -> impl Iterator<Item = &NodeForecast> {
        self.nodes.iter().filter(|node| node.wave.is_some())
    }

    /// The nodes that need a Job, whether or not they would get it.
    pub fn candidates(&self) -> impl Iterator<Item = &Node> + Clone {
        self.nodes.iter().filter(|node| node.reason.needs_job()).map(|node| &*node.node)
    }
}

/// One for each plan.
pub fn forecast(mut plans: Vec<PlanInput>, input: ForecastInput) -> Vec<Forecast> {
    for plan in &mut plans {
        shorten(plan);
    }
    let nodes = input.nodes.iter().map(|node| Node { attached: Vec::new(), ..Node::clone(node) });
    let mut cluster = IdealCluster::new(&plans, nodes).with(input.jobs, input.states, input.budgets, input.pods);
    cluster.mend_pods(&plans);
    let mut recorders: Vec<Recorder> = plans.iter().map(|plan| Recorder::new(plan.rules.clone())).collect();
    let (mut engine, mut now) = (Engine::new(plans, Mode::RollOut), Now { wall: input.now, ..Now::default() });
    let mut last_input = Duration::ZERO;
    loop {
        for output in engine.step(now) {
            match output {
                Output::Event { plan, event } => {
                    if let Some(recorder) = recorders.get_mut(plan) {
                        recorder.note(&event, engine.inventory());
                    }
                }
                other => cluster.answer(other),
            }
        }
        if engine.is_finished() {
            break;
        }
        let mut inputs = cluster.take_inputs();
        if inputs.is_empty() {
            for plan in 0..recorders.len() {
                let listed: Vec<Name> = cluster.list(plan).iter().map(|entry| entry.node.clone()).collect();
                for node in &listed {
                    cluster.finish(plan, node);
                }
            }
            inputs = cluster.take_inputs();
        }
        if !inputs.is_empty() {
            last_input = now.active;
        }
        now.active = match (inputs.is_empty(), engine.next_alarm().filter(|_| now.active < last_input + PATIENCE * 10))
        {
            (true, None) => break,
            (true, Some(alarm)) => alarm.max(now.active + ROUND),
            (false, _) => now.active + ROUND,
        };
        for input in inputs {
            engine.handle(input, now);
        }
    }
    let mut outcomes = engine.outcomes().unwrap_or_default();
    cluster.audit(&mut outcomes);
    // The times here are not the run's.
    for stop in outcomes.iter_mut().flat_map(|outcome| &mut outcome.stop) {
        if let Stop::Blocked { waited, .. } = stop {
            *waited = None;
        }
    }
    let results = recorders.into_iter().zip(outcomes).enumerate();
    let mut forecasts: Vec<Forecast> = results
        .map(|(plan, (recorder, outcome))| recorder.finish(outcome, &cluster, plan, engine.inventory()))
        .collect();
    // A Job that this very run deletes keeps no server out.
    let swept: BTreeSet<Name> = forecasts.iter().flat_map(|forecast| forecast.out_of_turn.clone()).collect();
    for forecast in &mut forecasts {
        forecast.claimed_servers.retain(|_, claim| !matches!(claim, Claim::Job { name, .. } if swept.contains(name)));
    }
    forecasts
}

/// Takes the waiting out of the rules. Which steps are left out is for each step to say.
fn shorten(plan: &mut PlanInput) {
    let rules = &mut plan.rules;
    // No pod moves, so no node has to be closed to them, or to have the image before that.
    rules.cordon = false;
    rules.job_deadline = None;
    rules.late_reboot = None;
    rules.settings.after_node = None;
    rules.settings.finish_by = None;
    rules.settings.node_timeout = PATIENCE;
    rules.settings.health_timeout = None;
    rules.settings.settle = Duration::ZERO;
    // These refuse the whole run and are reported as findings; the order is shown regardless.
    rules.settings.allow.extend([Check::Downgrade, Check::SkipMinor]);
    if rules.settings.wait_for_window {
        rules.window = None;
    }
    plan.facts.is_forecast = true;
}

/// Makes one plan's forecast from its events.
struct Recorder {
    rules: Rules,
    forecast: Forecast,
    /// As they were when the plan started.
    nodes: Option<Vec<Rc<Node>>>,
    /// Each with its place in the order, its wave, and why it was taken.
    turns: BTreeMap<Name, (usize, usize, Reason)>,
    waves_ended: usize,
    has_turn_ended: bool,
}

impl Recorder {
    fn new(rules: Rules) -> Self {
        Self {
            rules,
            forecast: Forecast::default(),
            nodes: None,
            turns: BTreeMap::new(),
            waves_ended: 0,
            has_turn_ended: false,
        }
    }

    fn note(&mut self, event: &Event, inventory: &Inventory) {
        let forecast = &mut self.forecast;
        match event {
            Event::PlanStarted { .. } => self.note_start(inventory),
            Event::NodeStarted { node, reason, .. } => {
                self.waves_ended += usize::from(std::mem::take(&mut self.has_turn_ended));
                let turn = (self.turns.len(), self.waves_ended + 1, *reason);
                self.turns.entry(node.clone()).or_insert(turn);
            }
            Event::NodeDone { .. } | Event::NodeRolledBack { .. } => self.has_turn_ended = true,
            Event::NodeHandedBack { node } | Event::NodeSkipped { node, reason: Skip::Deleted } => {
                forecast.handed_back.push(node.clone())
            }
            Event::NodeFailed { node, report, .. } => forecast.failures.push((node.clone(), report.failure.clone())),
            Event::JobDeleted { job, reason: JobDeletion::OutOfTurn, .. } => forecast.out_of_turn.push(job.clone()),
            Event::Waiting { wait: Some(Wait::Obstacle { obstacle, limit: None }) }
                if !forecast.delays.contains(obstacle) =>
            {
                forecast.delays.push(obstacle.clone());
            }
            _ => {}
        }
    }

    fn note_start(&mut self, inventory: &Inventory) {
        let id = &self.rules.id;
        let servers = inventory.control_plane().filter(|node| !inventory.is_in_other_turn(&node.name, id));
        self.forecast.claimed_servers =
            servers.filter_map(|node| Some((node.name.clone(), inventory.claim_on(node, id)?))).collect();
        self.forecast.selected = self.rules.count_selected(inventory.nodes().map(Rc::as_ref));
        self.forecast.cap = self.rules.cap(self.forecast.selected);
        self.nodes = Some(inventory.nodes().cloned().collect());
    }

    fn finish(mut self, outcome: Outcome, cluster: &IdealCluster, plan: usize, inventory: &Inventory) -> Forecast {
        if self.nodes.is_none() {
            self.note_start(inventory);
        }
        let listed: BTreeSet<&Name> = cluster.list(plan).iter().map(|entry| &entry.node).collect();
        let describe = |node: Rc<Node>| {
            let turn = self.turns.get(&node.name);
            let reason = match (turn, self.rules.eligibility(&node)) {
                (Some((.., reason)), _) => *reason,
                (_, Eligibility::NotSelected) => Reason::NotSelected,
                (_, Eligibility::Disabled) => Reason::Disabled,
                (_, Eligibility::Excluded) => Reason::Excluded,
                (_, Eligibility::BeingRemoved) => Reason::BeingRemoved,
                (_, Eligibility::NotReady) => Reason::NotReady,
                (_, Eligibility::Server) => Reason::Server,
                _ if listed.contains(&node.name) => Reason::Retry,
                (_, Eligibility::Beyond) => Reason::Beyond,
                (_, Eligibility::Done) => Reason::Done,
                (_, Eligibility::AtVersion) => Reason::AlreadyAtVersion,
                (_, Eligibility::Pending) => Reason::Pending,
            };
            NodeForecast { node, reason, wave: turn.map(|(_, wave, _)| *wave) }
        };
        let mut nodes: Vec<NodeForecast> = self.nodes.into_iter().flatten().map(describe).collect();
        nodes.sort_by_cached_key(|NodeForecast { node, .. }| {
            (self.turns.get(&node.name).map_or(usize::MAX, |(place, ..)| *place), Natural(node.name.clone()))
        });
        self.forecast.handed_back.retain(|node| !self.turns.contains_key(node));
        Forecast { nodes, outcome, unwell: cluster.mended(plan).cloned().collect(), ..self.forecast }
    }
}
