//! Fills free slots from the queue, and knows when there is nothing more to start.

use super::agenda::Subject;
use super::fleet::Rank;
use super::obstacles::{InFlight, Obstacle};
use super::{Call, Duty, Event, Reply, Rollout, Rules, Stop};
use crate::drain::{Demand, Fate, fate};
use crate::objects::{Name, Pod};
use crate::text::{some_of, span};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// How many held-back nodes are passed over in search of one that can go. It bounds an input's work.
const SEARCH_DEPTH: usize = 1000;
/// Evicted pods land on other nodes, so what a drain would take from the budgets goes stale.
const SURVEY_LIFE: Duration = Duration::from_secs(3);
/// The wall clock may jump, so a closed window is looked at again at least this often.
const WINDOW_CHECK: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Admission {
    pub cap: usize,
    pub selected: usize,
    tolerated: usize,
    pub passed: usize,
    pub failures: usize,
    pub stopped_by_failure: bool,
    /// Turns whose Job looks failed and is being read afresh. No node starts meanwhile.
    pub suspects: BTreeSet<Name>,
    /// Listed nodes that are not in flight, and whether this run may retry each.
    pub held: BTreeMap<Name, bool>,
    pub demands: BTreeMap<Name, Demand>,
    /// A preview takes its snapshot to be fresh.
    pub trusts_demands: bool,
    surveyed: BTreeMap<Name, Duration>,
    stalled_since: Option<Duration>,
    waiting: Option<String>,
    /// Set while nothing is in flight and nothing more will start.
    pub stop: Option<Stop>,
}

impl Admission {
    pub fn new(demands: BTreeMap<Name, Demand>) -> Self {
        Self { demands, ..Self::default() }
    }

    /// Percentages are worked out once, so that the cap cannot shrink under the list.
    pub fn set_limits(&mut self, rules: &Rules, selected: usize) {
        self.selected = selected;
        self.cap = rules.cap(selected);
        self.tolerated = rules.settings.max_failures.map_or(0, |share| share.of(selected));
    }
}

impl Rollout {
    pub(super) fn in_flight(&self) -> usize {
        self.turns.len().saturating_sub(self.admission.held.len())
    }

    /// A canary is there to stop the run, so its failure is never tolerated.
    pub(super) fn count_failure(&mut self) {
        self.admission.failures += 1;
        self.admission.stopped_by_failure |=
            self.admission.failures > self.admission.tolerated || self.canaries_left() > 0;
        self.agenda.touch(Subject::Admission);
    }

    fn canaries_left(&self) -> usize {
        self.rules.settings.canary.unwrap_or(0).saturating_sub(self.admission.passed)
    }

    pub(super) fn admit(&mut self) {
        let has_candidates = self.queued() > 0 || self.admission.held.values().any(|retry| *retry);
        let hindrance = match self.halt {
            _ if self.admission.stopped_by_failure => Err(Stop::Failure),
            Some(halt) => Err(Stop::Halted(halt)),
            None if self.rules.is_abort() => self.stray_work().ok_or(Stop::Exhausted),
            None if !has_candidates => match self.upgraded_but_down().next().filter(|_| self.in_flight() == 0) {
                Some(node) => Ok(Obstacle::Passing(format!("{} is NotReady since its upgrade", node.name))),
                None => Err(Stop::Exhausted),
            },
            None if self.admission.cap == 0 => Err(Stop::Paused),
            None => Ok(self.closed_window().or_else(|| self.fill_slots()).unwrap_or(Obstacle::Busy)),
        };
        if self.in_flight() > 0 {
            self.admission.stop = None;
            self.admission.stalled_since = None;
            let why_a_slot_is_empty = match hindrance {
                Ok(Obstacle::Passing(text)) if self.headroom() > 0 => Some(text),
                _ => None,
            };
            return self.announce_wait(why_a_slot_is_empty);
        }
        self.admission.stop = hindrance.map_or_else(Some, |obstacle| self.stall(obstacle));
        if self.admission.stop.is_some() {
            self.drop_probes();
            if !self.ledger.has_passed(self.ledger.latest()) && self.ledger.next_write().is_some() {
                self.ledger.swap();
            }
        }
    }

    fn queued(&self) -> usize {
        if self.rules.duty == Duty::FinishListed { 0 } else { self.fleet.queued() }
    }

    /// Nodes that this rollout has labelled, and that are down now. It is not finished while there is one.
    pub(super) fn upgraded_but_down(&self) -> impl Iterator<Item = &std::rc::Rc<crate::objects::Node>> {
        self.fleet.went_down.iter().filter_map(|name| self.fleet.node(name)).filter(|node| {
            self.rules.duty == Duty::RollOut
                && self.fleet.standing(&node.name) == Some(super::Standing::Done)
                && (self.fleet.is_unfinished || self.fleet.was_upgraded(node))
                && !self.rules.scope.excludes(&node.name)
                && !self.turns.contains_key(&node.name)
                && self.neighbours.claim_on(node, &self.rules.id).is_none()
        })
    }

    /// Nothing is in flight and nothing could start: wait, or give up.
    fn stall(&mut self, obstacle: Obstacle) -> Option<Stop> {
        let patience = self.rules.limits.node_timeout;
        let text = match obstacle {
            Obstacle::Busy => return None,
            Obstacle::Lasting(text) => return Some(Stop::Blocked(text)),
            Obstacle::Window(text) => {
                self.admission.stalled_since = None;
                text
            }
            Obstacle::Passing(text) => {
                let deadline = *self.admission.stalled_since.get_or_insert(self.now.active) + patience;
                if self.now.active >= deadline {
                    return Some(Stop::Blocked(format!("after {}, still {text}", span(patience))));
                }
                self.agenda.wake_at(Subject::Admission, deadline);
                format!("{text} (for up to {})", span(patience))
            }
        };
        self.announce_wait(Some(text));
        None
    }

    fn announce_wait(&mut self, reason: Option<String>) {
        if self.admission.waiting != reason {
            self.admission.waiting.clone_from(&reason);
            self.events.push(Event::Waiting { reason });
        }
    }

    fn closed_window(&mut self) -> Option<Obstacle> {
        let window = self.rules.window.as_ref().filter(|window| !window.is_open(self.now.wall))?;
        let notice = window.closed_notice(self.now.wall);
        let opening = window.next_opening(self.now.wall);
        let wait = opening.map_or(WINDOW_CHECK, |at| at.duration_since(self.now.wall).unsigned_abs().min(WINDOW_CHECK));
        self.agenda.wake_at(Subject::Admission, self.now.active + wait);
        Some(if self.rules.limits.wait_for_window && opening.is_some() {
            Obstacle::Window(notice)
        } else {
            Obstacle::Lasting(notice)
        })
    }

    /// Unlisted nodes that take a slot all the same (G1).
    pub(super) fn unlisted_occupants(&self) -> impl Iterator<Item = &Name> {
        let unlisted = self.work.busy.union(&self.fleet.went_down).filter(|node| !self.ledger.list().contains(node));
        unlisted.filter(|node| self.fleet.node(node).is_some())
    }

    fn stray_work(&self) -> Option<Obstacle> {
        let can_stop =
            |node: &&Name| self.fleet.node(node).is_some_and(|node| node.ready) && !self.turns.contains_key(*node);
        let node = self.work.busy.iter().find(can_stop)?;
        Some(Obstacle::Passing(format!("a pod of this plan is stopping on {node}")))
    }

    fn free_slots(&self) -> usize {
        let room = self.admission.cap.saturating_sub(self.ledger.list().entries().len());
        room - self.unlisted_occupants().take(room).count()
    }

    /// How many more may be in flight, whether new or retried.
    fn headroom(&self) -> usize {
        let most =
            if self.canaries_left() > 0 { self.canaries_left().min(self.admission.cap) } else { self.admission.cap };
        most.saturating_sub(self.in_flight())
    }

    /// Starts what can start, and returns the first thing in the way of the rest.
    fn fill_slots(&mut self) -> Option<Obstacle> {
        if !self.admission.suspects.is_empty() {
            return None;
        }
        let mut obstacle = None;
        if self.headroom() > 0 {
            let mut in_flight = self.survey_flight();
            obstacle = self.retry_held(&mut in_flight);
            if self.queued() > 0 {
                let from_queue =
                    if self.free_slots() > 0 { self.take_from_queue(&mut in_flight) } else { Some(self.full_slots()) };
                obstacle = from_queue.filter(|_| self.fleet.queued() > 0).or(obstacle);
            }
        }
        if self.queued() > 0 {
            self.pull_ahead();
        }
        obstacle
    }

    fn retry_held(&mut self, in_flight: &mut InFlight) -> Option<Obstacle> {
        let retries = self.admission.held.iter().filter(|(_, retry)| **retry);
        let mut first = None;
        for node in retries.filter_map(|(name, _)| self.fleet.node(name)).cloned().collect::<Vec<_>>() {
            match self.obstacle(&node, in_flight) {
                _ if self.headroom() == 0 => break,
                Some((obstacle, _)) => first = first.or(Some(obstacle)),
                None => {
                    self.retry(&node);
                    in_flight.add(&node, self.admission.demands.get(&node.name), &self.rules);
                }
            }
        }
        first
    }

    fn take_from_queue(&mut self, in_flight: &mut InFlight) -> Option<Obstacle> {
        let mut free = self.free_slots().min(self.headroom());
        let (mut cursor, mut first): (Option<Rank>, Option<Obstacle>) = (None, None);
        // No node overtakes one whose survey is still under way.
        let mut behind_survey = false;
        for _ in 0..free + SEARCH_DEPTH {
            let Some(rank) = self.fleet.queue(cursor.as_ref()).next().filter(|_| free > 0).cloned() else { break };
            let Some(node) = self.fleet.node(&rank.name.0).cloned() else { break };
            cursor = Some(rank);
            if let Some((obstacle, holds_the_line)) = self.obstacle(&node, in_flight) {
                first = Some(Obstacle::more_hopeful(first, obstacle));
                if holds_the_line {
                    break;
                }
                continue;
            }
            free -= 1;
            behind_survey |= self.awaits_survey(&node.name);
            if !behind_survey {
                in_flight.add(&node, self.admission.demands.get(&node.name), &self.rules);
                self.admission.surveyed.remove(&node.name);
                self.begin_turn(&node);
            }
        }
        first.filter(|_| !behind_survey)
    }

    fn full_slots(&self) -> Obstacle {
        let why = |node: &Name| match self.fleet.went_down.contains(node) {
            true => format!("{node} went down"),
            false => format!("{node} runs an out-of-turn pod"),
        };
        match some_of(self.unlisted_occupants().map(why), 3) {
            none if none.is_empty() => Obstacle::Lasting(format!(
                "every slot is held by a failed node: {}",
                some_of(self.admission.held.keys(), 3)
            )),
            some => Obstacle::Passing(format!("no slot is free: {some}")),
        }
    }

    fn awaits_survey(&mut self, node: &Name) -> bool {
        let matters = self.rules.respects_budgets() && !self.budgets.is_empty() && self.admission.cap > 1;
        let is_fresh = self.admission.surveyed.get(node).is_some_and(|at| self.now.active < *at + SURVEY_LIFE);
        if !matters || is_fresh || self.admission.trusts_demands {
            return false;
        }
        let subject = Subject::Survey(node.clone());
        if !self.agenda.is_asking(&subject) {
            self.ask(subject, Call::ListPodsOn(node.clone()));
        }
        true
    }

    /// If the pods cannot be listed, the drain will say so; the older figures serve until then.
    pub(super) fn note_survey(&mut self, node: &Name, reply: Option<Reply>) {
        if let Some(Reply::Pods(pods)) = reply {
            self.note_demand(node, &pods);
        }
        self.admission.surveyed.insert(node.clone(), self.now.active);
    }

    pub(super) fn note_demand<'p>(&mut self, node: &Name, pods: impl IntoIterator<Item = &'p Pod>) {
        let Some(drain) = &self.rules.drain else { return };
        let leaving = pods.into_iter().filter(|pod| fate(pod, drain, &self.daemon_sets, self.now.wall) == Fate::Evict);
        self.admission.demands.insert(node.clone(), self.budgets.demand(leaving));
    }
}
