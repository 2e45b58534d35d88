//! What is going on just now, as the events have told it.

use crate::objects::Name;
use crate::rollout::{Event, Stage};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::time::Instant;

pub struct Flight {
    pub started: Instant,
    pub phase: Stage,
    pub waiting: Option<(Instant, String)>,
}

#[derive(Default)]
pub struct Board {
    pub plan: String,
    pub flights: BTreeMap<Name, Flight>,
    /// Turns that are over, and all that are expected, over the whole run.
    pub ended: usize,
    expected: BTreeMap<String, usize>,
    cap: usize,
    /// How many turns of this plan have gone well, and how long they took together.
    timed: (u32, Duration),
    pub waiting: Option<String>,
    pub outage: Option<String>,
}

impl Board {
    pub fn expect(&mut self, plan: &str, nodes: usize) {
        self.expected.insert(plan.to_owned(), nodes);
    }

    pub fn total(&self) -> usize {
        self.expected.values().sum::<usize>().max(self.ended + self.flights.len())
    }

    pub fn note(&mut self, plan: Option<&str>, event: &Event) {
        match event {
            Event::PlanStarted { concurrency, nodes, .. } => {
                self.plan = plan.unwrap_or_default().to_owned();
                self.expected.insert(self.plan.clone(), *nodes);
                self.cap = *concurrency;
            }
            Event::NodeStarted { node, .. } => {
                self.flights
                    .insert(node.clone(), Flight { started: Instant::now(), phase: Stage::Listed, waiting: None });
            }
            Event::NodePhase { node, phase } => {
                self.flights.entry(node.clone()).and_modify(|flight| (flight.phase, flight.waiting) = (*phase, None));
            }
            Event::NodeWaiting { node, reason } => {
                let flight = self.flights.entry(node.clone());
                flight.and_modify(|flight| flight.waiting = reason.clone().map(|reason| (Instant::now(), reason)));
            }
            Event::NodeDone { seconds, .. } => {
                self.timed =
                    (self.timed.0 + 1, self.timed.1 + Duration::try_from_secs_f64(*seconds).unwrap_or_default());
            }
            Event::Waiting { reason } => self.waiting.clone_from(reason),
            Event::Outage { reason } => self.outage.clone_from(reason),
            _ => {}
        }
        let has_ended = event.ended_turn().and_then(|node| self.flights.remove(node)).is_some();
        self.ended += usize::from(has_ended && !matches!(event, Event::NodeHandedBack { .. }));
    }

    /// From the mean turn so far, taking later plans to go as this one does.
    pub fn time_left(&self) -> Option<Duration> {
        let mean = self.timed.1.checked_div(self.timed.0)?;
        let queued = self.total() - self.ended - self.flights.len();
        let remaining = self.flights.values().map(|flight| mean.saturating_sub(flight.started.elapsed()));
        let work = remaining.clone().sum::<Duration>() + mean * u32::try_from(queued).ok()?;
        let longest = remaining.max().unwrap_or_default().max(if queued > 0 { mean } else { Duration::ZERO });
        Some(work.checked_div(self.cap.try_into().ok()?)?.max(longest))
    }
}
