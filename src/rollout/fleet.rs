//! The nodes: where each stands, and the order in which the pending ones go.

use super::{Change, NodeLease, Rules, Standing, Tally};
use crate::objects::{Name, Node};
use jiff::Timestamp;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::rc::Rc;
use std::time::Duration;

/// A place in the queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// In a Kubernetes upgrade no server may come after a worker, whatever else holds it back.
    after_servers: bool,
    own_node: bool,
    drain_blocked: bool,
    worker: bool,
    ungrouped: bool,
    group: Natural,
    pub name: Natural,
}

/// Text in which numbers count by their value: `w2` comes before `w10`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Natural(pub Name);

impl Ord for Natural {
    fn cmp(&self, other: &Self) -> Ordering {
        natord::compare(&self.0, &other.0).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Natural {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// How a node's turn in this run ended. A node with a verdict is not taken again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Done,
    Failed,
    Skipped,
}

struct Member {
    node: Rc<Node>,
    standing: Standing,
    rank: Option<Rank>,
}

#[derive(Default)]
pub struct Fleet {
    members: BTreeMap<Name, Member>,
    queue: BTreeSet<Rank>,
    /// Listed nodes, which stay out of the queue.
    taken: BTreeSet<Name>,
    /// By name, so that a node which registers again is not upgraded twice; each with its UID.
    verdicts: BTreeMap<Name, (Name, Verdict)>,
    /// Listed nodes that were deleted, and whose names are free for new nodes.
    pub deleted: usize,
    pub is_unfinished: bool,
    control_plane: BTreeSet<Name>,
    /// Selected nodes that went down during the run and have not come back.
    pub went_down: BTreeSet<Name>,
    pub drain_blocked: BTreeSet<Name>,
    /// Nodes that were up when the run began, until this plan has seen them itself.
    pub ready_before: BTreeSet<Name>,
    /// Each node Lease's `renewTime`, and when by our clock it was seen to change.
    leases: BTreeMap<Name, (Option<Timestamp>, Option<Duration>)>,
}

impl Fleet {
    pub fn node(&self, name: &str) -> Option<&Rc<Node>> {
        self.members.get(name).map(|member| &member.node)
    }

    pub fn standing(&self, name: &str) -> Option<Standing> {
        self.members.get(name).map(|member| member.standing)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Rc<Node>, Standing)> {
        self.members.values().map(|member| (&member.node, member.standing))
    }

    pub fn control_plane(&self) -> impl Iterator<Item = &Node> + Clone {
        self.control_plane.iter().filter_map(|name| self.node(name)).map(Rc::as_ref)
    }

    /// Returns the nodes that it touched.
    pub fn observe(&mut self, change: Change<Node>, rules: &Rules) -> Vec<Name> {
        match change {
            Change::Applied(node) => vec![self.put(Rc::new(node), rules)],
            Change::Deleted(node) => {
                if self.node(&node.name).is_some_and(|known| known.uid == node.uid) {
                    self.remove(&node.name);
                }
                vec![node.name]
            }
            Change::Listed(nodes) => {
                // Revisions go backwards when etcd is restored, so a full list is believed.
                let present: BTreeSet<Name> = nodes.into_iter().map(|node| self.set(Rc::new(node), rules)).collect();
                let gone: Vec<Name> = self.members.keys().filter(|name| !present.contains(*name)).cloned().collect();
                gone.iter().for_each(|name| self.remove(name));
                present.into_iter().chain(gone).collect()
            }
        }
    }

    pub fn put(&mut self, node: Rc<Node>, rules: &Rules) -> Name {
        if self.knows_newer(&node) { node.name.clone() } else { self.set(node, rules) }
    }

    pub fn knows_newer(&self, node: &Node) -> bool {
        self.node(&node.name).is_some_and(|known| node.is_older_than(known))
    }

    pub fn set(&mut self, node: Rc<Node>, rules: &Rules) -> Name {
        let name = node.name.clone();
        let was_up = self.node(&name).is_some_and(|known| known.uid == node.uid && known.ready)
            | self.ready_before.remove(&name);
        let was_down_already = self.went_down.contains(&name);
        self.remove(&name);
        let standing = rules.standing(&node);
        let was_upgraded = self.is_unfinished && standing == Standing::Done;
        if !node.ready && (was_up && standing.is_selected() || was_down_already || was_upgraded) {
            self.went_down.insert(name.clone());
        }
        if node.is_control_plane() {
            self.control_plane.insert(name.clone());
        }
        let is_queued = standing == Standing::Pending && !self.taken.contains(&name) && self.verdict(&node).is_none();
        let rank = is_queued.then(|| self.rank(&node, rules));
        self.queue.extend(rank.clone());
        self.members.insert(name.clone(), Member { node, standing, rank });
        name
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(rank) = self.members.remove(name).and_then(|member| member.rank) {
            self.queue.remove(&rank);
        }
        self.went_down.remove(name);
        self.control_plane.remove(name);
    }

    fn rank(&self, node: &Node, rules: &Rules) -> Rank {
        let group = rules.group_of(node);
        Rank {
            after_servers: rules.servers_version.is_some() && !node.is_control_plane(),
            own_node: rules.is_own_node(&node.name),
            drain_blocked: self.drain_blocked.contains(&node.name),
            worker: !node.is_control_plane(),
            ungrouped: group.is_none(),
            group: Natural(group.unwrap_or_default().into()),
            name: Natural(node.name.clone()),
        }
    }

    /// The queue, from behind `after` on.
    pub fn queue(&self, after: Option<&Rank>) -> impl Iterator<Item = &Rank> {
        self.queue.range::<Rank, _>((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded))
    }

    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    pub fn set_taken(&mut self, name: &Name, taken: bool, rules: &Rules) {
        match taken {
            true => self.taken.insert(name.clone()),
            false => self.taken.remove(name),
        };
        if let Some(node) = self.node(name).cloned() {
            self.put(node, rules);
        }
    }

    pub fn verdict(&self, node: &Node) -> Option<Verdict> {
        self.verdicts.get(&node.name).map(|(_, verdict)| *verdict)
    }

    pub fn was_upgraded(&self, node: &Node) -> bool {
        self.verdicts.get(&node.name) == Some(&(node.uid.clone(), Verdict::Done))
    }

    pub fn failed(&self) -> impl Iterator<Item = &Name> {
        self.verdicts.iter().filter(|(_, (_, verdict))| *verdict == Verdict::Failed).map(|(name, _)| name)
    }

    /// The first verdict stands.
    pub fn settle(&mut self, name: &Name, uid: &Name, verdict: Verdict) {
        self.verdicts.entry(name.clone()).or_insert((uid.clone(), verdict));
    }

    pub fn tally(&self) -> Tally {
        let with = |wanted| self.verdicts.values().filter(|(_, verdict)| *verdict == wanted).count();
        let mut tally = Tally {
            done: with(Verdict::Done),
            failed: with(Verdict::Failed),
            skipped: with(Verdict::Skipped) + self.deleted,
            remaining: 0,
        };
        for (node, standing) in self.all().filter(|(node, _)| self.verdict(node).is_none()) {
            match standing {
                Standing::Excluded => tally.skipped += 1,
                _ if self.taken.contains(&node.name) => tally.remaining += 1,
                Standing::NotSelected => {}
                Standing::Disabled | Standing::Done => tally.skipped += 1,
                Standing::NotReady | Standing::AtVersion | Standing::Pending => tally.remaining += 1,
            }
        }
        tally
    }

    /// A renewal that a list reveals may be old, so only those that a watch delivers count as seen.
    pub fn observe_lease(&mut self, change: Change<NodeLease>, now: Duration) -> Option<Name> {
        match change {
            Change::Listed(leases) => {
                let known = std::mem::take(&mut self.leases);
                let seen = |node: &Name| known.get(node).and_then(|(_, seen)| *seen);
                self.leases = leases.into_iter().map(|l| (l.node.clone(), (l.renewed, seen(&l.node)))).collect();
                None
            }
            Change::Applied(NodeLease { node, renewed }) => {
                if self.leases.get(&node).is_none_or(|(known, _)| *known != renewed) {
                    self.leases.insert(node.clone(), (renewed, Some(now)));
                }
                Some(node)
            }
            Change::Deleted(lease) => self.leases.remove_entry(&lease.node).map(|(node, _)| node),
        }
    }

    /// True, too, of a node that has no Lease.
    pub fn has_renewed_since(&self, node: &str, since: Duration) -> bool {
        self.leases.get(node).is_none_or(|(_, seen)| seen.is_some_and(|seen| seen >= since))
    }
}
