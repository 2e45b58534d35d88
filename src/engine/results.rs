//! How each node's turn in this run has ended. A node with a result is not taken again.

use crate::model::{Name, Node, NodeResult};
use crate::policy::Rules;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Results {
    /// By name, so that a node which registers again is not upgraded twice; each with its UID.
    by_node: BTreeMap<Name, (Name, NodeResult)>,
    /// Listed nodes that were deleted, and whose names are free for new nodes.
    deleted: Vec<Name>,
    upgraded: usize,
    failures: usize,
    has_canary_failed: bool,
}

impl Results {
    /// A node's first result stands.
    pub fn record(&mut self, node: &Name, uid: &Name, result: NodeResult, rules: &Rules) {
        self.by_node.entry(node.clone()).or_insert((uid.clone(), result));
        self.upgraded += usize::from(result == NodeResult::Upgraded);
        if result == NodeResult::Failed {
            self.failures += 1;
            self.has_canary_failed |= self.canaries_left(rules) > 0;
        }
    }

    pub fn record_deletion(&mut self, node: &Name) {
        if self.of(node) != Some(NodeResult::Failed) {
            self.deleted.push(node.clone());
        }
    }

    pub fn of(&self, node: &str) -> Option<NodeResult> {
        self.by_node.get(node).map(|(_, result)| *result)
    }

    /// This very node, and not an earlier one of its name.
    pub fn has_upgraded(&self, node: &Node) -> bool {
        self.by_node.get(&node.name).is_some_and(|(uid, result)| *uid == node.uid && *result == NodeResult::Upgraded)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Name, NodeResult)> {
        self.by_node.iter().map(|(node, (_, result))| (node, *result))
    }

    pub fn deleted(&self) -> &[Name] {
        &self.deleted
    }

    pub fn canaries_left(&self, rules: &Rules) -> usize {
        rules.settings.canary.unwrap_or(0).saturating_sub(self.upgraded)
    }

    /// A canary is there to stop the run, so its failure is never tolerated.
    pub fn exceed(&self, tolerated: usize) -> bool {
        self.failures > tolerated || self.has_canary_failed
    }
}
