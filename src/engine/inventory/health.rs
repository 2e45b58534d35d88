//! The pods of the cluster, and the run's one ledger of their health.

use crate::health::{self, Ledger, Present, Proof, Unit};
use crate::objects::{Budgets, Change, Name, Node, PodHealth, PodIndex, Workload, WorkloadSpec};
use crate::report::{Problem, Reading};
use crate::state::{Baseline, Entry, Offer};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

/// What a plan tells the ledger.
pub enum HealthNews {
    /// As [`Ledger::note_admission`] takes it.
    Admitted {
        node: Name,
        mark: String,
        is_server: bool,
    },
    /// With how many Ready pods a turn has found it to have.
    InTurn(Unit, u32),
    /// With how many of its pods other turns still answer for.
    Excuse(Unit, u32),
    /// By a drain that was called off. With how many Ready pods it had.
    LeftShort(Workload, u32),
    Proved(Name, Proof),
    Offer(Name, Offer),
    /// As [`Ledger::note_owner`] takes it.
    Owner {
        workload: Workload,
        spec: WorkloadSpec,
        unselected: BTreeSet<Name>,
    },
    Operators(Vec<Reading>),
    ExcuseProblems(Vec<Problem>),
}

#[derive(Default)]
pub struct Health {
    pods: PodIndex,
    /// `None` until there is a baseline.
    ledger: Option<Ledger>,
    stored: Option<Rc<Baseline>>,
}

impl Health {
    pub fn pods(&self) -> &PodIndex {
        &self.pods
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_ref()
    }

    /// Of the copies that the plans' states have, the latest counts.
    pub fn offer_baseline(&mut self, baseline: &Rc<Baseline>) {
        if self.stored.as_ref().is_none_or(|known| (known.time, known.serial) < (baseline.time, baseline.serial)) {
            self.stored = Some(baseline.clone());
        }
    }

    pub fn has_baseline(&self) -> bool {
        self.stored.is_some()
    }

    /// As it goes into each plan's state.
    pub fn baseline_to_store(&mut self) -> Option<Rc<Baseline>> {
        let baseline = self.ledger.as_ref()?.baseline();
        if self.stored.as_ref().is_none_or(|stored| stored.serial != baseline.serial) {
            self.stored = Some(Rc::new(baseline.bounded()));
        }
        self.stored.clone()
    }

    /// From the stored baseline, if there is one.
    pub fn new_ledger<'e>(&self, listed: impl Iterator<Item = &'e Entry>, present: &Present) -> Ledger {
        match &self.stored {
            Some(stored) => health::resume(stored, listed, present),
            None => health::open(listed, present),
        }
    }

    pub fn set_ledger(&mut self, ledger: Ledger) {
        self.ledger = Some(ledger);
    }

    pub fn observe(&mut self, change: Change<Box<PodHealth>>, budgets: &Budgets, now: Duration) {
        self.advance(now);
        self.pods.apply(change, |old, new| {
            if let Some(ledger) = &mut self.ledger {
                ledger.observe(old, new, budgets, now);
            }
        });
    }

    pub fn observe_node(&mut self, node: &Node, drivers: Option<&[String]>, now: Duration) {
        if let Some(ledger) = &mut self.ledger {
            ledger.observe_node(node, drivers, now);
        }
    }

    pub fn advance(&mut self, now: Duration) {
        if let Some(ledger) = &mut self.ledger {
            ledger.advance(&self.pods, now);
        }
    }

    pub fn note(&mut self, news: HealthNews, now: Duration) {
        let Some(ledger) = &mut self.ledger else { return };
        match news {
            HealthNews::Admitted { node, mark, is_server } => ledger.note_admission(&node, mark, is_server),
            HealthNews::InTurn(unit, ready) => ledger.note_turn(&unit, ready, now),
            HealthNews::Excuse(unit, owed) => ledger.excuse(&unit, owed, &self.pods, now),
            HealthNews::LeftShort(workload, ready) => ledger.note_left_short(workload, ready, now),
            HealthNews::Proved(node, proof) => ledger.note_proof(node, proof),
            HealthNews::Offer(node, offer) => ledger.note_offer(node, offer),
            HealthNews::Owner { workload, spec, unselected } => {
                ledger.note_owner(&workload, spec, &unselected, &self.pods, now)
            }
            HealthNews::Operators(readings) => ledger.note_operators(&readings, now),
            HealthNews::ExcuseProblems(problems) => ledger.excuse_problems(&problems),
        }
    }
}
