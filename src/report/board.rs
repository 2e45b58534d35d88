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
        // The turns so far say nothing of when a blocked drain or an outage will end.
        let is_stuck = |flight: &Flight| flight.waiting.is_some() && flight.started.elapsed() > mean * 2;
        if self.outage.is_some() || self.flights.values().any(is_stuck) {
            return None;
        }
        let queued = self.total() - self.ended - self.flights.len();
        let remaining = self.flights.values().map(|flight| mean.saturating_sub(flight.started.elapsed()));
        let work = remaining.clone().sum::<Duration>() + mean * u32::try_from(queued).ok()?;
        let longest = remaining.max().unwrap_or_default().max(if queued > 0 { mean } else { Duration::ZERO });
        Some(work.checked_div(self.cap.try_into().ok()?)?.max(longest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn no_time_left_is_promised_while_a_node_is_stuck() {
        let mean = Duration::from_secs(10);
        let mut board = Board { cap: 1, timed: (1, mean), ended: 1, ..Board::default() };
        board.expect("os", 4);
        let flight = Flight { started: Instant::now(), phase: Stage::Drain, waiting: None };
        board.flights.insert("worker-2".into(), flight);
        board.note(None, &Event::NodeWaiting { node: "worker-2".into(), reason: Some("a budget".into()) });
        assert_eq!(board.time_left(), Some(mean * 3));

        tokio::time::advance(mean * 3).await;
        assert_eq!(board.time_left(), None);

        board.note(None, &Event::NodePhase { node: "worker-2".into(), phase: Stage::Upgrade });
        assert_eq!(board.time_left(), Some(mean * 2));
    }
}
