//! `status`: where each recorded rollout stands.

use super::event_json;
use super::terminal::{bold, cyan, dim, red, wrapped};
use crate::model::{Lease, Name, Node, Phase, PlanId, State, StoredFailure, StoredWait, keys, names};
use crate::policy::{Rules, Standing};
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
    waiting: Option<StoredWait>,
}

#[derive(Serialize)]
struct Applying {
    node: Name,
    phase: Phase,
    attempt: u32,
    since: Timestamp,
    cordoned: bool,
    waiting: Option<StoredWait>,
}

#[derive(Serialize)]
struct NodeFailure {
    node: Name,
    phase: Phase,
    #[serde(serialize_with = "released_words")]
    message: String,
    exit_code: Option<i32>,
    held: bool,
}

#[derive(Serialize)]
struct LockStatus {
    holder: String,
    renewed: Option<Timestamp>,
}

fn released_words<S: serde::Serializer>(message: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&event_json::text(message))
}

impl PlanStatus {
    pub fn new(plan: &PlanId, state: &State, nodes: &[Node], lease: Option<Lease>) -> Self {
        let rules = Rules::of_state(plan, state);
        let selected = rules.count_selected(nodes.iter());
        let done = nodes.iter().filter(|node| rules.standing(node) == Standing::Done).count();
        let entries = state.applying.entries();
        let failure = |node: &Name, failure: &StoredFailure, held| NodeFailure {
            node: node.clone(),
            phase: failure.phase,
            message: failure.message.clone(),
            exit_code: failure.exit_code,
            held,
        };
        let failed = entries.iter().filter(|entry| entry.phase == Phase::Failed);
        let held = failed.filter_map(|entry| Some(failure(&entry.node, entry.failure.as_ref()?, true)));
        Self {
            name: plan.name.clone(),
            namespace: plan.namespace.clone(),
            version: state.version.clone(),
            hash: state.hash.clone(),
            selected,
            done,
            remaining: selected - done,
            waiting: state.waiting.clone(),
            applying: entries
                .iter()
                .map(|entry| Applying {
                    node: entry.node.clone(),
                    phase: entry.phase,
                    attempt: entry.attempt,
                    since: entry.since,
                    waiting: entry.waiting.clone(),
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
        for Applying { node, phase, attempt, since, cordoned, waiting } in &self.applying {
            let cordoned = if *cordoned { ", cordoned" } else { "" };
            lines.push(field(
                "Applying",
                format!(
                    "{} {} (attempt {attempt}, for {}{cordoned})",
                    harmless(node),
                    cyan(&phase.to_string()),
                    ago(*since)
                ),
            ));
            lines.extend(waiting.iter().map(|StoredWait(why)| field("", format!("waits: {}", harmless(why)))));
        }
        lines.extend(self.waiting.iter().map(|StoredWait(why)| field("Held up", harmless(why).into_owned())));
        for NodeFailure { node, phase, message, exit_code, held } in &self.failures {
            let code = exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
            let after = if *held { "" } else { " (back in service)" };
            lines.push(field("Failed", format!("{} in {phase}{code}: {}{after}", red(node), harmless(message))));
            if exit_code.is_some() && matches!(phase, Phase::Prepare | Phase::Upgrade) {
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
