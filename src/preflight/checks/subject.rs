//! What the checks of one plan look at.

use crate::objects::{Name, Node};
use crate::plan::Target;
use crate::preflight::drains::{Drains, NodeDrain};
use crate::preflight::{Inquiry, Snapshot};
use crate::rollout::{Forecast, Rules, Stage, State};
use crate::text::some_of;
use std::collections::BTreeMap;
use std::rc::Rc;

pub struct Subject<'a> {
    pub target: &'a Target,
    pub rules: &'a Rules,
    pub state: &'a State,
    /// As the plans before this one leave them.
    pub nodes: &'a [Rc<Node>],
    pub forecast: &'a Forecast,
    pub drains: &'a Drains<'a>,
    pub snapshot: &'a Snapshot,
    pub inquiry: &'a Inquiry<'a>,
}

impl Subject<'_> {
    /// The nodes whose upgrade is yet to begin. Nothing found on the others may keep a run from resuming.
    pub fn to_start(&self) -> impl Iterator<Item = &Node> + Clone {
        let is_underway = |node: &Node| {
            let entry = self.state.applying.get(&node.name).filter(|entry| entry.hash == self.target.hash);
            entry.is_some_and(|entry| {
                (Stage::Upgrade..Stage::Failed).contains(&entry.phase) || self.rules.may_judge_again(entry, node)
            })
        };
        self.forecast.candidates().filter(move |node| !is_underway(node))
    }

    pub fn has_work(&self) -> bool {
        self.to_start().next().is_some()
    }

    pub fn drains_to_come(&self) -> impl Iterator<Item = (&Name, &NodeDrain<'_>)> {
        self.to_start().filter_map(|node| self.drains.by_node.get_key_value(&node.name))
    }
}

/// Gathers nodes by what is wrong with them, so that a fleet gives one finding and not thousands.
pub fn grouped<K: Ord>(faults: impl IntoIterator<Item = (K, Name)>) -> BTreeMap<K, Vec<Name>> {
    let mut groups: BTreeMap<K, Vec<Name>> = BTreeMap::new();
    for (fault, node) in faults {
        let nodes = groups.entry(fault).or_default();
        if nodes.last() != Some(&node) {
            nodes.push(node);
        }
    }
    groups
}

pub fn listed(nodes: &[Name]) -> String {
    some_of(nodes, 3)
}
