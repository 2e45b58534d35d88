//! What a run would do, worked out by the run's own admission with turns that end at once.

use super::fleet::{Natural, Verdict};
use super::{Change, Event, Now, Observation, Rollout, Rules, Stage, Standing, State, Stop, StoredState, Tally};
use crate::drain::{Budgets, DaemonSets, Demand};
use crate::objects::{Job, Name, Node};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// What preflight saw, and a rollout's own watches do not show.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub demands: BTreeMap<Name, Demand>,
    /// Nodes whose drain would not finish as things are. They go last.
    pub drain_blocked: BTreeSet<Name>,
    pub daemon_sets: DaemonSets,
    /// Nodes that were up when the run began, which may be long before this plan does.
    pub ready: BTreeSet<Name>,
    /// An earlier run began this rollout, and did not finish it.
    pub is_unfinished: bool,
    /// Nodes that have failed in this run already, while the plan was being settled.
    pub failed: Vec<Name>,
}

/// The order is relied on: up to `Retry` a node needs a Job, up to `NotReady` it needs an upgrade,
/// and up to `AlreadyAtVersion` it is still to be labelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Pending,
    Resumed,
    Retry,
    NotReady,
    AlreadyAtVersion,
    Done,
    Disabled,
    Excluded,
    NotSelected,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Resumed => "resumed",
            Self::Retry => "retry",
            Self::NotReady => "not-ready",
            Self::AlreadyAtVersion => "already-at-version",
            Self::Done => "done",
            Self::Disabled => "disabled",
            Self::Excluded => "excluded",
            Self::NotSelected => "not-selected",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Prospect {
    /// As it is when the plan starts.
    pub node: Rc<Node>,
    pub reason: Reason,
    /// `None` for a node that gets no Job.
    pub wave: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Forecast {
    pub cap: usize,
    /// What percentages are taken of.
    pub selected: usize,
    /// Every node: those that are upgraded in their order, then the others by name.
    pub prospects: Vec<Prospect>,
    /// Nodes that an earlier run has left listed or cordoned, and that leave without a Job.
    pub handed_back: Vec<Name>,
    /// Control-plane nodes that another plan or controller is working on.
    pub claimed_servers: BTreeSet<Name>,
    /// Why waves are smaller than the cap, where no setting asks for that.
    pub brakes: Vec<String>,
    pub stop: Stop,
    /// The nodes as the plan leaves them.
    pub afterwards: Vec<Rc<Node>>,
}

impl Forecast {
    pub fn upgrades(&self) -> impl Iterator<Item = &Prospect> {
        self.prospects.iter().filter(|prospect| prospect.wave.is_some())
    }

    /// The nodes that need an upgrade, whether or not they would get it.
    pub fn candidates(&self) -> impl Iterator<Item = &Node> + Clone {
        self.prospects.iter().filter(|prospect| prospect.reason <= Reason::Retry).map(|prospect| &*prospect.node)
    }

    /// The tally of a plan that never starts.
    pub fn untouched(&self) -> Tally {
        let with = |test: fn(Reason) -> bool| self.prospects.iter().filter(|prospect| test(prospect.reason)).count();
        Tally {
            remaining: with(|reason| reason <= Reason::AlreadyAtVersion),
            skipped: with(|reason| matches!(reason, Reason::Done | Reason::Disabled | Reason::Excluded)),
            ..Tally::default()
        }
    }
}

pub struct World<'a> {
    pub nodes: &'a [Rc<Node>],
    pub jobs: &'a [Job],
    pub states: &'a [StoredState],
    pub budgets: &'a Budgets,
    /// Nodes that later plans of the run let go of before this one starts.
    pub settling: BTreeSet<Name>,
    pub now: jiff::Timestamp,
}

pub fn forecast(rules: &Rules, state: State, scene: Scene, world: &World) -> Forecast {
    let mut rules = rules.clone();
    // These refuse or delay the whole run and are reported as findings; the order is shown regardless.
    rules.window = None;
    rules.limits.node_timeout = std::time::Duration::ZERO;
    (rules.limits.waivers.downgrade, rules.limits.waivers.skip_minor) = (true, true);
    let mut rollout = Rollout::new(rules, state, scene);
    rollout.now = Now { wall: world.now, ..Now::default() };
    rollout.admission.trusts_demands = true;
    rollout.neighbours.overlooked.clone_from(&world.settling);
    rollout.budgets = world.budgets.clone();
    for node in world.nodes {
        rollout.fleet.put(node.clone(), &rollout.rules);
    }
    // Out-of-turn Jobs of our own are swept away first, so they change nothing.
    let foreign = world.jobs.iter().filter(|job| !rollout.rules.owns(job));
    rollout.observe(Observation::Job(Change::Listed(foreign.cloned().collect())));
    rollout.observe(Observation::OtherState(Change::Listed(world.states.to_vec())));
    rollout.start();
    let mut handed_back: Vec<Name> =
        rollout.turns.iter().filter(|(_, turn)| turn.is_handed_back()).map(|(name, _)| name.clone()).collect();

    let mut upgrades: BTreeMap<Name, (usize, usize, Reason)> = BTreeMap::new();
    let mut brakes = Vec::new();
    for wave in 1.. {
        rollout.pretend_turns_end(|turn| !turn.leads_to_upgrade());
        rollout.admit();
        rollout.actions.clear();
        for event in std::mem::take(&mut rollout.events) {
            match event {
                Event::NodeStarted { node, reason, .. } => {
                    let place = upgrades.len();
                    upgrades.entry(node).or_insert((place, wave, reason));
                }
                Event::Waiting { reason: Some(reason) } if !brakes.contains(&reason) => brakes.push(reason),
                _ => {}
            }
        }
        if rollout.in_flight() == 0 {
            break;
        }
        rollout.pretend_turns_end(|_| true);
    }

    let mut prospects: Vec<Prospect> =
        world.nodes.iter().map(|node| rollout.prospect(node, upgrades.get(&node.name))).collect();
    prospects.sort_by_cached_key(|prospect| {
        let name = &prospect.node.name;
        (upgrades.get(name).map_or(usize::MAX, |(place, ..)| *place), Natural(name.clone()))
    });
    handed_back.retain(|name| !upgrades.contains_key(name));
    let labelled = |(node, standing): (&Rc<Node>, Standing)| match standing {
        Standing::AtVersion => Rc::new(rollout.upgraded(node)),
        _ => node.clone(),
    };
    Forecast {
        cap: rollout.admission.cap,
        selected: rollout.admission.selected,
        prospects,
        handed_back,
        brakes,
        claimed_servers: rollout
            .fleet
            .control_plane()
            .filter(|node| rollout.neighbours.claim_on(node, &rollout.rules.id).is_some())
            .map(|node| node.name.clone())
            .collect(),
        afterwards: rollout.fleet.all().map(labelled).collect(),
        stop: rollout.admission.stop.clone().unwrap_or(Stop::Exhausted),
    }
}

impl Rollout {
    fn pretend_turns_end(&mut self, which: impl Fn(&super::turn::Turn) -> bool) {
        let ending = self.turns.iter().filter(|(name, turn)| !self.admission.held.contains_key(*name) && which(turn));
        for name in ending.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let Some(turn) = self.turns.remove(&name) else { continue };
            self.ledger.remove(&name);
            let earns_label =
                turn.leads_to_upgrade() && (turn.entry.hash == self.rules.hash || turn.entry.phase < Stage::Upgrade);
            if let Some(node) = self.fleet.node(&name).filter(|_| earns_label) {
                let node = self.upgraded(node);
                self.fleet.settle(&node.name, &node.uid, Verdict::Done);
                self.fleet.put(Rc::new(node), &self.rules);
                self.admission.passed += 1;
            }
            self.fleet.set_taken(&name, false, &self.rules);
        }
    }

    fn upgraded(&self, node: &Node) -> Node {
        let mut node = Node { ready: true, ..node.clone() };
        node.apply(&super::turn::done_patch(&node, &self.rules, None));
        if node.cordon_mark() == Some(&self.rules.id.to_string()) {
            node.annotations.set(crate::objects::keys::CORDON_MARK, None);
        }
        if self.rules.kubelet_version.is_some() {
            node.kubelet_version.clone_from(&self.rules.version);
        }
        node
    }

    fn prospect(&self, node: &Rc<Node>, upgrade: Option<&(usize, usize, Reason)>) -> Prospect {
        let reason = match (upgrade, self.rules.standing(node)) {
            (Some((.., reason)), _) => *reason,
            (_, Standing::NotSelected) => Reason::NotSelected,
            (_, Standing::Disabled) => Reason::Disabled,
            (_, Standing::Excluded) => Reason::Excluded,
            (_, Standing::NotReady) => Reason::NotReady,
            _ if self.admission.held.contains_key(&node.name) => Reason::Retry,
            (_, Standing::Done) => Reason::Done,
            (_, Standing::AtVersion) => Reason::AlreadyAtVersion,
            (_, Standing::Pending) => Reason::Pending,
        };
        Prospect { node: node.clone(), reason, wave: upgrade.map(|(_, wave, _)| *wave) }
    }
}
