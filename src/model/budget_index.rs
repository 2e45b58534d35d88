//! Finds the budgets over a pod without trying every budget.

use crate::model::{Budget, Name, Pod, PodPhase};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

/// How many pods a node's drain takes from each budget, by the budget's path.
pub type Demand = BTreeMap<Name, usize>;

#[derive(Clone, Default)]
pub struct Budgets {
    by_path: BTreeMap<Name, Rc<Budget>>,
    by_namespace: HashMap<Name, Index>,
}

/// Paths may be stale; each is checked against the budget itself.
#[derive(Clone, Default)]
struct Index {
    /// Budgets that require a label's value, by that key and value.
    by_label: HashMap<String, HashMap<String, BTreeSet<Name>>>,
    others: BTreeSet<Name>,
}

impl Budgets {
    pub fn insert(&mut self, budget: Budget) {
        let index = self.by_namespace.entry(budget.namespace.clone()).or_default();
        let clauses = budget.selector.iter().flat_map(|selector| &selector.clauses);
        let crowding = |(key, values): &(&String, &[String])| -> usize {
            let others = |paths: &BTreeSet<Name>| paths.len() - usize::from(paths.contains(&budget.path));
            values.iter().filter_map(|value| index.by_label.get(*key)?.get(value)).map(others).sum()
        };
        // Under its rarest label, so that one that all budgets share does not gather them all.
        match clauses.filter_map(|clause| Some((&clause.key, clause.required_values()?))).min_by_key(crowding) {
            Some((key, values)) => {
                let by_value = index.by_label.entry(key.clone()).or_default();
                for value in values {
                    by_value.entry(value.clone()).or_default().insert(budget.path.clone());
                }
            }
            None => drop(index.others.insert(budget.path.clone())),
        }
        self.by_path.insert(budget.path.clone(), Rc::new(budget));
    }

    pub fn remove(&mut self, path: &str) {
        self.by_path.remove(path);
    }

    pub fn get(&self, path: &str) -> Option<&Budget> {
        self.by_path.get(path).map(Rc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Budget> {
        self.by_path.values().map(Rc::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.by_path.is_empty()
    }

    /// The budgets that select the pod.
    pub fn over(&self, pod: &Pod) -> Vec<&Budget> {
        let Some(index) = self.by_namespace.get(&pod.namespace) else { return Vec::new() };
        let by_label = pod.labels.iter().filter_map(|(key, value)| index.by_label.get(key)?.get(value));
        let paths: BTreeSet<&Name> = by_label.flatten().chain(&index.others).collect();
        let selects = |budget: &&Budget| budget.selector.as_ref().is_some_and(|s| s.matches(&pod.labels));
        paths.into_iter().filter_map(|path| self.get(path)).filter(selects).collect()
    }

    /// The budgets that the server asks before it evicts the pod.
    pub fn guarding(&self, pod: &Pod) -> Vec<&Budget> {
        if pod.phase == PodPhase::Running && pod.deleted.is_none() { self.over(pod) } else { Vec::new() }
    }

    pub fn demand<'p>(&self, leaving: impl IntoIterator<Item = &'p Pod>) -> Demand {
        let mut demand = Demand::new();
        for budget in leaving.into_iter().filter(|pod| !pod.has_ended()).flat_map(|pod| self.over(pod)) {
            *demand.entry(budget.path.clone()).or_default() += 1;
        }
        demand
    }
}

impl FromIterator<Budget> for Budgets {
    fn from_iter<I: IntoIterator<Item = Budget>>(all: I) -> Self {
        let mut budgets = Self::default();
        all.into_iter().for_each(|budget| budgets.insert(budget));
        budgets
    }
}
