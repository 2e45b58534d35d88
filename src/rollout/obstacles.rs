//! Why a node may not start now, although a slot is free.

use super::{Rollout, Rules, Server, Stage, quorum_fault};
use crate::drain::Demand;
use crate::objects::{Name, Node};
use crate::plan::KubeVersion;
use std::cmp::Ordering;
use std::collections::BTreeSet;

pub enum Obstacle {
    /// Something of our own is under way, and its end will tell.
    Busy,
    /// It may clear by itself, and is worth `--node-timeout`.
    Passing(String),
    /// It is waited for however long it takes.
    Window(String),
    Lasting(String),
}

impl Obstacle {
    /// One node that may yet start is reason enough to wait.
    pub fn more_hopeful(earlier: Option<Self>, later: Self) -> Self {
        match (earlier, later) {
            (None, later) | (Some(Self::Lasting(_)), later @ Self::Passing(_)) => later,
            (Some(earlier), _) => earlier,
        }
    }
}

/// What the nodes in flight have in use.
#[derive(Default)]
pub struct InFlight {
    count: usize,
    groups: BTreeSet<Option<String>>,
    demand: Demand,
    /// The part of `demand` that the budgets' own figures may already reflect.
    evicted: Demand,
}

impl InFlight {
    pub fn add(&mut self, node: &Node, demand: Option<&Demand>, rules: &Rules) {
        self.count += 1;
        if rules.settings.group_by.is_some() {
            self.groups.insert(rules.group_of(node).map(str::to_owned));
        }
        add_up(&mut self.demand, demand);
    }
}

fn add_up(total: &mut Demand, demand: Option<&Demand>) {
    for (budget, pods) in demand.into_iter().flatten() {
        *total.entry(budget.clone()).or_default() += pods;
    }
}

impl Rollout {
    pub(super) fn survey_flight(&self) -> InFlight {
        let mut in_flight = InFlight::default();
        if self.rules.settings.group_by.is_none() && !self.rules.respects_budgets() {
            return InFlight { count: self.in_flight(), ..in_flight };
        }
        for (name, turn) in self.turns.iter().filter(|(name, _)| !self.admission.held.contains_key(*name)) {
            let Some(node) = self.fleet.node(name) else { continue };
            let demand = self.admission.demands.get(name);
            in_flight.add(node, demand, &self.rules);
            add_up(&mut in_flight.evicted, demand.filter(|_| turn.entry.phase >= Stage::Drain));
        }
        in_flight
    }

    /// The obstacle, and whether it holds for every node behind this one too.
    pub(super) fn obstacle(&self, node: &Node, in_flight: &InFlight) -> Option<(Obstacle, bool)> {
        let group = self.rules.group_of(node);
        if in_flight.groups.iter().any(|other| other.as_deref() != group) {
            return Some((Obstacle::Busy, true));
        }
        if let Some(obstacle) = self.servers_first(node) {
            return Some((obstacle, true));
        }
        let obstacle = if self.rules.is_own_node(&node.name) && in_flight.count > 0 {
            Obstacle::Busy
        } else if self.work.busy.contains(&node.name) && !self.turns.contains_key(&node.name) {
            Obstacle::Passing(format!("{} runs an out-of-turn pod", node.name))
        } else if let Some(claim) = self.neighbours.claim_on(node, &self.rules.id) {
            if claim.may_end { Obstacle::Passing(claim.text) } else { Obstacle::Lasting(claim.text) }
        } else if let Some(fault) = self.version_fault(node) {
            Obstacle::Lasting(fault)
        } else if let Some(fault) = self.quorum_fault(node) {
            Obstacle::Passing(fault)
        } else if let Some(budget) = self.overdrawn_budget(&node.name, in_flight) {
            Obstacle::Passing(format!("budget {budget} cannot spare the pods of one more node"))
        } else {
            return None;
        };
        Some((obstacle, false))
    }

    pub(super) fn quorum_fault(&self, node: &Node) -> Option<String> {
        let entry = self.ledger.list().get(&node.name);
        if !node.is_control_plane() && entry.is_none_or(|entry| entry.roles.is_worker()) {
            return None;
        }
        let server = |(name, roles): (Name, _)| Server { is_out: self.is_out(&name, entry.is_none()), name, roles };
        quorum_fault(&node.name, &self.servers().into_iter().map(server).collect::<Vec<_>>())
    }

    /// The control plane, with the listed servers whose Node object or role label is gone.
    pub(super) fn servers(&self) -> std::collections::BTreeMap<Name, crate::objects::Roles> {
        let listed = self.ledger.list().entries().iter().chain(self.neighbours.entries());
        let listed = listed.filter(|entry| !entry.roles.is_worker()).map(|entry| (entry.node.clone(), entry.roles));
        listed.chain(self.fleet.control_plane().map(|node| (node.name.clone(), node.roles()))).collect()
    }

    /// `--allow quorum` overlooks nodes that are out already, but never those that we have in flight.
    fn is_out(&self, name: &Name, for_newcomer: bool) -> bool {
        let listed = self.ledger.list().contains(name);
        let is_held = self.admission.held.get(name);
        let out_already = self.fleet.node(name).is_none_or(|node| !node.ready || self.neighbours.claim_on(node, &self.rules.id).is_some())
            // Among listed nodes, one that waits for its retry is up, or two would wait for each other.
            || listed && (for_newcomer || is_held != Some(&true))
            || self.work.busy.contains(name);
        listed && is_held.is_none() || out_already && !self.rules.limits.waivers.quorum
    }

    /// A kubelet must never be newer than an API server.
    pub(super) fn servers_first(&self, node: &Node) -> Option<Obstacle> {
        let version = self.rules.servers_version.as_ref().filter(|_| !node.is_control_plane())?;
        let servers = self.servers();
        if servers.contains_key(&node.name) {
            return None;
        }
        if servers.keys().any(|server| self.turns.contains_key(server) && !self.admission.held.contains_key(server)) {
            return Some(Obstacle::Passing("workers do not start before the control plane is through".into()));
        }
        if let Some(lost) =
            servers.keys().find(|name| self.fleet.node(name).is_none() && !self.rules.limits.waivers.order)
        {
            return Some(Obstacle::Lasting(format!(
                "{lost} was deleted, and workers must not overtake the control plane"
            )));
        }
        let is_behind = |server: &&Node| version.kubelet_is(&server.kubelet_version) == Some(Ordering::Less);
        let server = self.fleet.control_plane().find(is_behind).filter(|_| !self.rules.limits.waivers.order)?;
        Some(Obstacle::Lasting(format!(
            "{} is at {}, and workers must not overtake the control plane",
            server.name, server.kubelet_version
        )))
    }

    /// Preflight has seen to the nodes that were there; this is for those that come later.
    pub(super) fn version_fault(&self, node: &Node) -> Option<String> {
        let waivers = self.rules.limits.waivers;
        let (target, current) = (self.rules.kubelet_version.as_ref()?, KubeVersion::parse(&node.kubelet_version)?);
        let what = if current.compare(target) == Ordering::Greater && !waivers.downgrade {
            "be a downgrade"
        } else if current.next_minor() < target.minor() && !waivers.skip_minor {
            "skip a minor version"
        } else {
            return None;
        };
        Some(format!("{} is at {}, so {} would {what}", node.name, node.kubelet_version, self.rules.version))
    }

    /// With nothing in flight, a budget never changes the order.
    fn overdrawn_budget(&self, node: &Name, in_flight: &InFlight) -> Option<&Name> {
        let demand = self.admission.demands.get(node).filter(|_| in_flight.count > 0)?;
        let overdrawn = demand.iter().find(|&(path, wanted)| {
            let Some(budget) = self.budgets.get(path) else { return false };
            let [held, evicted] = [&in_flight.demand, &in_flight.evicted].map(|d| d.get(path).copied().unwrap_or(0));
            let spare = budget.spare_when_healthy(held + wanted);
            // Alone under a budget, a drain takes its pods one by one. One that never spares any may
            // relax after the cordon, so waiting for it would gain nothing.
            match held {
                0 => budget.allowed_now == 0 && spare > 0,
                _ => held + wanted > spare.min(budget.allowed_now + evicted),
            }
        });
        overdrawn.map(|(path, _)| path)
    }
}
