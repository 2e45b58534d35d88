//! The engine itself, which only routes: inputs to the inventory and the plans, and the plans' ends to the schedule.

use super::inventory::{Changed, Inventory};
use super::rollout::{PlanInput, Rollout};
use super::schedule::{Decision, Schedule};
use super::view::RunState;
use super::{Feed, Input, Mode, Now, Output};
use crate::objects::Name;
use crate::policy::Rules;
use crate::report::Outcome;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A run of one or more plans. Its driver passes each input to [`Self::handle`], then calls [`Self::step`] and carries
/// out what that returns, until [`Self::is_finished`].
pub struct Engine {
    mode: Mode,
    run: RunState,
    /// Feeds that are still to be asked for.
    unwatched: Vec<Feed>,
    /// Nothing is decided until each of these has given its first complete list.
    unlisted: BTreeSet<Feed>,
    /// `None` until then.
    schedule: Option<Schedule>,
    rollouts: Vec<Rollout>,
    /// Of the plans that have had their turn, by their place.
    outcomes: BTreeMap<usize, Outcome>,
}

impl Engine {
    /// `plans` are in their order.
    pub fn new(plans: Vec<PlanInput>, mode: Mode) -> Self {
        let unlisted: BTreeSet<Feed> = plans.iter().flat_map(|plan| feeds(&plan.rules, mode)).collect();
        let watches_health = mode != Mode::Abort && plans.iter().any(|plan| plan.rules.settings.watches_health());
        let mut inventory = Inventory::default();
        for (place, plan) in plans.iter().enumerate() {
            inventory.add_plan(place, plan);
        }
        let rollouts = plans.into_iter().enumerate().map(|(place, plan)| Rollout::new(place, plan)).collect();
        let unwatched = unlisted.iter().cloned().collect();
        let run = RunState { inventory, watches_health, ..RunState::default() };
        Self { mode, run, unwatched, unlisted, schedule: None, rollouts, outcomes: BTreeMap::new() }
    }

    /// Takes note of an input. Nothing is decided before [`Self::step`].
    pub fn handle(&mut self, input: Input, now: Now) {
        self.run.now = now;
        let mut changes = Vec::new();
        match input {
            Input::Observed(observation) => {
                // Every watch begins with a complete list.
                self.unlisted.remove(&observation.feed());
                let is_in_use = |budget: &str| self.rollouts.iter().any(|rollout| rollout.draws_on(budget));
                changes = self.run.inventory.observe(*observation, now.active, is_in_use);
            }
            Input::Stored { plan } => {
                if let Some(rollout) = self.rollouts.get_mut(plan) {
                    rollout.stored();
                }
            }
            Input::Replied { plan, ticket, mut reply } => {
                changes = self.run.inventory.learn(&mut reply);
                if let Some(rollout) = self.rollouts.get_mut(plan) {
                    rollout.replied(ticket, reply);
                }
            }
            Input::Halt(halt) => {
                self.run.halt = self.run.halt.max(Some(halt));
                for rollout in &mut self.rollouts {
                    rollout.halted();
                }
            }
        }
        for changed in changes {
            if let Changed::Node(node) | Changed::LeaseOrPodsOf(node) = &changed {
                self.run.inventory.look_at_node(node, now.active);
            }
            let concerned = match changed {
                Changed::Job { plan, .. } | Changed::Pod { plan, .. } | Changed::StateMissing { plan } => {
                    self.rollouts.get_mut(plan..=plan).unwrap_or_default()
                }
                _ => &mut self.rollouts,
            };
            for rollout in concerned {
                rollout.note(&changed, &self.run);
            }
        }
    }

    /// Decides all that can be decided now.
    pub fn step(&mut self, now: Now) -> Vec<Output> {
        self.run.now = now;
        let mut outputs: Vec<Output> = self.unwatched.drain(..).map(Output::Watch).collect();
        if self.unlisted.is_empty() {
            if self.run.watches_health {
                self.run.inventory.prepare(now);
            }
            self.step_plans(&mut outputs);
            while self.change_plans() {
                self.step_plans(&mut outputs);
            }
        }
        outputs
    }

    /// Until no plan has news for those beside it.
    fn step_plans(&mut self, outputs: &mut Vec<Output>) {
        let mut has_news = true;
        while std::mem::take(&mut has_news) {
            for rollout in &mut self.rollouts {
                rollout.step(&self.run);
                has_news |= rollout.publish(&mut self.run);
                outputs.extend(rollout.take_outputs(&mut self.run));
            }
        }
    }

    /// Starts the next plan if it may start. True if it has started one.
    fn change_plans(&mut self) -> bool {
        let plans = self.rollouts.iter().map(|rollout| (self.run.view(rollout.rules(), Mode::Idle), rollout.list()));
        let schedule = self.schedule.get_or_insert_with(|| Schedule::new(self.mode, plans));
        for (place, rollout) in self.rollouts.iter_mut().enumerate().filter(|(_, rollout)| rollout.mode() != Mode::Idle)
        {
            let mode = rollout.mode();
            let Some(outcome) = rollout.try_finish(&self.run) else { continue };
            schedule.ended(place, mode, rollout.rules(), &outcome);
            self.outcomes.insert(place, outcome);
        }
        while let Some(decision) = schedule.next(|place| self.rollouts.get(place).map(Rollout::rules), self.run.halt) {
            match decision {
                Decision::Start(place, mode) => {
                    self.outcomes.remove(&place);
                    if let Some(rollout) = self.rollouts.get_mut(place) {
                        rollout.start(mode, &self.run);
                    }
                    return true;
                }
                Decision::Refuse(place, stop) => {
                    if let Some(rollout) = self.rollouts.get(place) {
                        self.outcomes.insert(place, rollout.outcome(Some(stop), &self.run));
                    }
                }
            }
        }
        false
    }

    /// When to call [`Self::step`] again if no input comes.
    pub fn next_alarm(&self) -> Option<Duration> {
        self.schedule.as_ref()?;
        self.rollouts.iter().filter_map(Rollout::next_alarm).min()
    }

    /// After a step: whether there is nothing more to do.
    pub fn is_finished(&self) -> bool {
        match self.schedule {
            Some(_) => self.rollouts.iter().all(|rollout| rollout.mode() == Mode::Idle && rollout.is_quiet()),
            None => self.run.halt.is_some(),
        }
    }

    /// How far each plan has come. `None` until the nodes are known.
    pub fn outcomes(&self) -> Option<Vec<Outcome>> {
        // As it is now, since plans that run side by side end in any order.
        let watches_pods = self.rollouts.iter().any(|rollout| rollout.rules().watches_pods);
        let ledger = self.inventory().ledger().filter(|_| watches_pods);
        let failing = ledger.map(|ledger| ledger.failing_newcomers(self.inventory().pods())).unwrap_or_default();
        let outcome = |(place, rollout): (usize, &Rollout)| Outcome {
            failing: failing.clone(),
            ..self.outcomes.get(&place).cloned().unwrap_or_else(|| rollout.outcome(None, &self.run))
        };
        self.schedule.is_some().then(|| self.rollouts.iter().enumerate().map(outcome).collect())
    }

    pub(super) fn inventory(&self) -> &Inventory {
        &self.run.inventory
    }
}

fn feeds(rules: &Rules, mode: Mode) -> impl Iterator<Item = Feed> + use<> {
    let namespace = Name::from(rules.id.namespace.as_str());
    let feeds = [
        (Feed::Nodes, true),
        (Feed::Jobs(namespace.clone()), true),
        (Feed::OurPods(namespace.clone()), true),
        (Feed::Pauses(namespace.clone()), mode != Mode::Abort),
        (Feed::States(namespace), mode != Mode::Abort),
        (Feed::NodeLeases, !rules.settings.settle.is_zero()),
        (Feed::ServerLeases, rules.watches_server_leases),
        (Feed::CsiNodes, rules.watches_drivers),
        (Feed::Pods, rules.needs_pods()),
        (Feed::Budgets, rules.respects_budgets() || rules.watches_budgets),
    ];
    feeds.into_iter().filter(|(_, is_wanted)| *is_wanted).map(|(feed, _)| feed)
}
