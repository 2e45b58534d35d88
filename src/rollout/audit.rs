//! The closing look at a fresh list of the nodes, on which exit 0 rests.

use super::{Rules, Stage, Standing, State, StoredState, Tally};
use crate::objects::{Name, Node};
use crate::plan::PlanId;
use crate::text::some_of;
use std::collections::{BTreeMap, BTreeSet};

/// Takes each node that is not as `done` has it out of the tally, and says what it found.
pub fn audit(
    rules: &Rules,
    state: &State,
    done: &BTreeMap<Name, bool>,
    nodes: &[Node],
    tally: &mut Tally,
) -> Vec<String> {
    let mark = rules.id.to_string();
    let mut remarks: BTreeMap<&str, Vec<&Name>> = BTreeMap::new();
    for node in nodes {
        let (is_listed, is_cordoned) = (state.applying.contains(&node.name), node.cordon_mark() == Some(&mark));
        let standing = rules.standing(node);
        let counted = done.get(&node.name).filter(|_| standing != Standing::Disabled);
        let remark = if rules.scope.excludes(&node.name) {
            match (is_listed, is_cordoned) {
                (true, true) => "left out, and still failed and cordoned",
                (true, false) => "left out, and still failed",
                (false, true) => "left out, and still cordoned",
                (false, false) => continue,
            }
        } else if is_cordoned && !is_listed {
            tally.reopen(counted == Some(&true));
            "still cordoned"
        } else if let Some(by_this_run) = counted.filter(|_| !rules.is_done(node, &rules.hash, None)) {
            tally.reopen(*by_this_run);
            "the done label is gone again"
        } else {
            continue;
        };
        remarks.entry(remark).or_default().push(&node.name);
    }
    remarks.into_iter().map(|(remark, nodes)| format!("{}: {remark}: {}", rules.id.name, some_of(nodes, 20))).collect()
}

/// Nodes that plans outside this run have left failed or cordoned.
pub fn left_by_others(ours: &[&PlanId], states: &[StoredState], nodes: &[Node]) -> Vec<String> {
    let mut left: BTreeMap<PlanId, BTreeSet<&Name>> = BTreeMap::new();
    for stored in states {
        let entries = stored.state.iter().flat_map(|state| state.applying.entries());
        for entry in entries.filter(|entry| entry.phase == Stage::Failed) {
            left.entry(stored.plan.clone()).or_default().insert(&entry.node);
        }
    }
    for node in nodes {
        if let Some(plan) = node.cordon_mark().and_then(PlanId::from_mark) {
            left.entry(plan).or_default().insert(&node.name);
        }
    }
    let others = left.into_iter().filter(|(plan, _)| !ours.contains(&plan));
    others
        .map(|(plan, nodes)| {
            format!("{plan}, which is not in this run, has failed or cordoned: {}", some_of(nodes, 20))
        })
        .collect()
}
