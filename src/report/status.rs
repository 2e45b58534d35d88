//! `status`: where each recorded rollout stands.

use super::terminal::{bold, cyan, dim, red, wrapped};
use crate::cluster::Lease;
use crate::objects::{Name, Node, Selector, keys, names};
use crate::plan::PlanId;
use crate::rollout::{Failure, Stage, State};
use crate::text::{harmless, span};
use jiff::Timestamp;
use serde::Serialize;

#[derive(Serialize)]
pub struct PlanStatus {
    name: String,
    namespace: String,
    version: String,
    hash: String,
    selected: usize,
    done: usize,
    remaining: usize,
    applying: Vec<Applying>,
    failures: Vec<NodeFailure>,
    lock: Option<LockStatus>,
}

#[derive(Serialize)]
struct Applying {
    node: Name,
    phase: Stage,
    attempt: u32,
    since: Timestamp,
    cordoned: bool,
}

#[derive(Serialize)]
struct NodeFailure {
    node: Name,
    phase: Stage,
    message: String,
    exit_code: Option<i32>,
    held: bool,
}

#[derive(Serialize)]
struct LockStatus {
    holder: String,
    renewed: Option<Timestamp>,
}

impl PlanStatus {
    pub fn new(plan: &PlanId, state: &State, nodes: &[Node], lease: Option<Lease>) -> Self {
        let (done_key, rerun_key) = (keys::done(&plan.name), keys::rerun(&plan.name));
        let selector = Selector::new(&state.selector).ok();
        let has_hash = |node: &Node| node.labels.get(&done_key) == Some(&state.hash);
        let matches = |node: &Node| selector.as_ref().is_some_and(|selector| selector.matches(&node.labels));
        let is_selected =
            |node: &&Node| has_hash(node) || matches(node) && node.labels.get(&done_key) != Some(keys::DISABLED);
        let is_done = |node: &&Node| {
            has_hash(node)
                && state
                    .rerun
                    .as_ref()
                    .is_none_or(|rerun| !matches(node) || node.annotations.get(&rerun_key) == Some(&rerun.id))
        };
        let (selected, done) = (nodes.iter().filter(is_selected).count(), nodes.iter().filter(is_done).count());
        let entries = state.applying.entries();
        let failure = |node: &Name, failure: &Failure, held| NodeFailure {
            node: node.clone(),
            phase: failure.phase,
            message: failure.message.clone(),
            exit_code: failure.exit_code,
            held,
        };
        let failed = entries.iter().filter(|entry| entry.phase == Stage::Failed);
        let held = failed.filter_map(|entry| Some(failure(&entry.node, entry.failure.as_ref()?, true)));
        Self {
            name: plan.name.clone(),
            namespace: plan.namespace.clone(),
            version: state.version.clone(),
            hash: state.hash.clone(),
            selected,
            done,
            remaining: selected - done,
            applying: entries
                .iter()
                .map(|entry| Applying {
                    node: entry.node.clone(),
                    phase: entry.phase,
                    attempt: entry.attempt,
                    since: entry.since,
                    cordoned: nodes.iter().any(|node| node.uid == entry.uid && node.unschedulable),
                })
                .collect(),
            failures: held.chain(state.handed_back.iter().map(|(node, why)| failure(node, why, false))).collect(),
            lock: lease
                .filter(|lease| !lease.holder.is_empty())
                .map(|lease| LockStatus { holder: lease.holder, renewed: lease.renewed }),
        }
    }

    pub fn text(&self, now: Timestamp) -> String {
        let ago =
            |then| span(std::time::Duration::from_secs(now.duration_since(then).as_secs().try_into().unwrap_or(0)));
        let field = |name: &str, value: String| wrapped(&format!("  {} {value}", dim(&format!("{name:<8}"))), 11);
        let title = bold(&format!("Plan {}/{}:", self.namespace, self.name));
        let mut lines =
            vec![format!("{title} {} of {} nodes done at {}", self.done, self.selected, harmless(&self.version))];
        lines.push(field(
            "Lock",
            match &self.lock {
                Some(LockStatus { holder, renewed }) => {
                    format!(
                        "{}{}",
                        harmless(holder),
                        renewed.map(|at| format!(", renewed {} ago", ago(at))).unwrap_or_default()
                    )
                }
                None => "free; no run is under way".into(),
            },
        ));
        for Applying { node, phase, attempt, since, cordoned } in &self.applying {
            let cordoned = if *cordoned { ", cordoned" } else { "" };
            lines.push(field(
                "Applying",
                format!(
                    "{} {} (attempt {attempt}, listed for {}{cordoned})",
                    harmless(node),
                    cyan(phase.name()),
                    ago(*since)
                ),
            ));
        }
        for NodeFailure { node, phase, message, exit_code, held } in &self.failures {
            let code = exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
            let after = if *held { "" } else { " (handed back)" };
            lines.push(field(
                "Failed",
                format!("{} in {}{code}: {}{after}", red(node), phase.name(), harmless(message)),
            ));
            if exit_code.is_some() && matches!(phase, Stage::Prepare | Stage::Upgrade) {
                let pods = format!("{}={},{}={}", keys::PLAN, self.name, keys::NODE, names::node_label(node));
                // Not wrapped, so that it can be copied.
                lines.push(format!("  {} kubectl -n {} logs -l {}", dim("Log     "), self.namespace, harmless(&pods)));
            }
        }
        if self.lock.is_none() && !self.applying.is_empty() {
            lines.push(field(
                "Next",
                format!("run `nodeturn apply` again to go on, or: nodeturn abort {} -n {}", self.name, self.namespace),
            ));
        }
        lines.join("\n")
    }
}
