//! One line for each event, for a log and for the record above the live display.

use super::board::Board;
use super::terminal::{bold, dim, green, red, yellow};
use crate::rollout::{Event, Reason};
use crate::text::{counted, harmless, some_of, span};
use std::time::Duration;

/// `detailed` adds the events that the live display shows in its own way.
pub fn line(plan: Option<&str>, event: &Event, detailed: bool) -> Option<String> {
    let took = |seconds: &f64| span(Duration::try_from_secs_f64(*seconds).unwrap_or_default());
    let about = |node: &str, what: String| format!("{} {what}", harmless(node));
    Some(match event {
        Event::PlanStarted { version, concurrency, nodes, .. } => {
            let plan = bold(&format!("Plan {}:", plan.unwrap_or_default()));
            format!("{plan} {} to {version}, {concurrency} at a time", counted(*nodes, "node"))
        }
        Event::NodeStarted { node, reason: Reason::Retry, attempt } => {
            about(node, format!("started again, attempt {attempt}"))
        }
        Event::NodeStarted { node, reason: Reason::Resumed, .. } => about(node, "resumed".into()),
        Event::NodeStarted { node, .. } if detailed => about(node, "started".into()),
        Event::NodePhase { node, phase } if detailed => about(node, dim(phase.name())),
        Event::NodeWaiting { node, reason: Some(reason) } if detailed => {
            about(node, format!("{} {}", yellow("waits:"), harmless(reason)))
        }
        Event::NodeDone { node, seconds } => about(node, format!("{} in {}", green("done"), took(seconds))),
        Event::NodeFailed { node, phase, message, .. } => {
            about(node, format!("{} {}", red(&format!("failed in {}:", phase.name())), harmless(message)))
        }
        Event::NodeSkipped { node, reason } => about(node, format!("skipped: {reason}")),
        Event::NodeHandedBack { node } => about(node, "handed back".into()),
        Event::NodeHeld { node, reason } => about(node, format!("{} {}", yellow("stays listed:"), harmless(reason))),
        Event::JobDeleted { node, job, reason } => about(node, format!("Job {} deleted: {reason}", harmless(job))),
        Event::PodDeleted { node, pod, reason } => about(node, format!("pod {} deleted: {reason}", harmless(pod))),
        Event::Log { node, line } => format!("{} {}", dim(&format!("{node} |")), harmless(line)),
        Event::Waiting { reason: Some(reason) } => format!("{} {}", yellow("waiting:"), harmless(reason)),
        Event::Outage { reason: Some(reason) } => yellow(reason),
        Event::Outage { reason: None } => "the API server is back".into(),
        Event::Notice { message } => yellow(message),
        _ => return None,
    })
}

/// For a log that has been quiet, so that a pipeline does not take the run for dead.
pub fn sign_of_life(board: &Board) -> String {
    let flights = board.flights.iter().map(|(node, flight)| {
        let waiting = flight.waiting.as_ref().map(|(_, why)| format!(": {why}")).unwrap_or_default();
        format!("{node} in {} ({}){waiting}", flight.phase.name(), span(flight.started.elapsed()))
    });
    let doing = board.outage.iter().chain(&board.waiting).cloned().chain(flights);
    let doing =
        Some(some_of(doing, 5)).filter(|doing| !doing.is_empty()).map(|doing| format!("; {doing}")).unwrap_or_default();
    harmless(&format!("still running, {} of {} through{doing}", board.ended, counted(board.total(), "node")))
        .into_owned()
}
