//! The report at the end of a run: each failure, why nodes are left, and what to run next.

use super::record::{Failed, Fate, PlanRecord, Record};
use super::terminal::{bold, cyan, dim, green, red, wrapped, yellow};
use crate::objects::Name;
use crate::rollout::{Halt, Stop, Tally};
use crate::runner::{Ending, PlanEnding};
use crate::text::{harmless, some_of, span};
use std::time::Duration;

const MOST_FAILURES: usize = 10;

/// How a run ended, whether or not it got as far as a node.
pub struct Closing<'a> {
    pub ending: Option<&'a Ending>,
    pub exit_code: u8,
    /// What ended it, if not its own outcome.
    pub error: Option<String>,
    pub took: Duration,
    pub simulated: bool,
    /// The command that resumes it.
    pub again: String,
    /// The flags that lead another command to the same cluster.
    pub connection: String,
}

impl Closing<'_> {
    pub fn tally(&self) -> Tally {
        self.ending.map(Ending::tally).unwrap_or_default()
    }

    pub fn summary(&self) -> String {
        let Tally { done, failed, skipped, remaining } = self.tally();
        let word = match self.exit_code {
            0 => "Finished",
            1 => "Failed",
            3 => "Refused",
            128.. => "Interrupted",
            _ => "Stopped",
        };
        let simulated = if self.simulated { " (simulated; no cluster was touched)" } else { "" };
        format!(
            "{word} after {}: {done} done, {failed} failed, {skipped} skipped, {remaining} remaining{simulated}",
            span(self.took)
        )
    }

    /// Why nodes are left, plan by plan.
    pub fn reasons(&self) -> Vec<String> {
        let plans = self.ending.iter().flat_map(|ending| &ending.0);
        plans.flat_map(|plan| [reasons_of(plan), plan.remarks.borrow().clone()].concat()).collect()
    }

    pub(super) fn text(&self, record: &Record) -> String {
        let mut blocks: Vec<String> = record
            .failures()
            .take(MOST_FAILURES)
            .map(|(plan, node, failed)| Self::failure(plan, node, failed))
            .collect();
        let others = some_of(record.failures().skip(MOST_FAILURES).map(|(_, node, _)| node), 20);
        blocks.extend((!others.is_empty()).then(|| wrapped(&red(&format!("Also failed: {others}")), 2)));
        let paint = match self.exit_code {
            0 => green,
            1 => red,
            _ => yellow,
        };
        let mut last = vec![wrapped(&paint(&self.summary()), 2)];
        let reasons = self.reasons().into_iter().chain(left_in_flight(record));
        last.extend(reasons.map(|reason| wrapped(&format!("  {}", harmless(&reason)), 4)));
        blocks.push(last.join("\n"));
        if self.exit_code != 0 && self.error.is_none() {
            blocks.push(self.next_steps(record));
        }
        format!("\n{}", blocks.join("\n\n"))
    }

    fn failure(plan: &PlanRecord, node: &Name, failed: &Failed) -> String {
        let mut lines = vec![format!(
            "{} {}",
            red(&format!("{node} {}", failed.headline())),
            dim(&format!("(plan {})", plan.name))
        )];
        lines.push(wrapped(&format!("  {}", harmless(&failed.message)), 2));
        lines.extend(failed.job.iter().map(|job| dim(&format!("  Job {}/{job}", plan.namespace))));
        lines.extend(failed.log.iter().map(|line| format!("  {} {}", dim("|"), harmless(line))));
        lines.push(wrapped(&format!("  {}", state_after(plan, failed)), 2));
        lines.join("\n")
    }

    fn next_steps(&self, record: &Record) -> String {
        let what =
            if record.failures().next().is_some() { "Fix the cause, then retry and go on:" } else { "To go on:" };
        let mut lines = vec![bold(what), format!("  {}", cyan(&self.again))];
        let holds_nodes = |plan: &&PlanRecord| {
            plan.nodes.iter().any(|(_, fate)| {
                matches!(fate, Fate::Unfinished) || matches!(fate, Fate::Failed(failed) if failed.held)
            })
        };
        for plan in record.plans.iter().filter(holds_nodes).filter(|_| !self.simulated) {
            lines.push(bold("Or give up, and hand the nodes back as they are:"));
            lines.push(format!(
                "  {}",
                cyan(&format!("nodeturn abort {} -n {}{}", plan.name, plan.namespace, self.connection))
            ));
        }
        lines.join("\n")
    }
}

pub(super) fn state_after(plan: &PlanRecord, failed: &Failed) -> &'static str {
    match (failed.held, plan.cordons) {
        (true, true) => "Its upgrade had begun, so it stays cordoned and keeps its slot.",
        (true, false) => "Its upgrade had begun, so it keeps its slot.",
        (false, _) => "Its upgrade had not begun, so it is handed back.",
    }
}

fn left_in_flight(record: &Record) -> Option<String> {
    let nodes = record.plans.iter().flat_map(|plan| &plan.nodes).filter(|(_, fate)| matches!(fate, Fate::Unfinished));
    let names = some_of(nodes.map(|(node, _)| node), 6);
    (!names.is_empty()).then(|| format!("Still on the applying list, for the next run to adopt: {names}"))
}

fn reasons_of(ending: &PlanEnding) -> Vec<String> {
    let name = &ending.plan.name;
    let outcome = ending.outcome.borrow();
    let Some(outcome) = outcome.as_ref().filter(|_| ending.tally.get().remaining > 0) else { return Vec::new() };
    let stop = match &outcome.stop {
        Stop::Exhausted | Stop::Halted(Halt::Interrupt) => None,
        Stop::Paused => Some("its concurrency is 0, which pauses it"),
        Stop::Failure => Some("no node was started after the failure"),
        Stop::Halted(Halt::Timeout) => Some("--timeout passed"),
        Stop::Blocked(why) => Some(why.as_str()),
    };
    let down = (!outcome.down.is_empty()).then(|| format!("NotReady, and so left out: {}", some_of(&outcome.down, 6)));
    stop.map(str::to_owned).into_iter().chain(down).map(|reason| format!("{name}: {reason}")).collect()
}
