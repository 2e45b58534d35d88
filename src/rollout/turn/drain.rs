//! Evicts a cordoned node's pods and waits for them to go.

use super::phase::{Next, Phase, Turn};
use crate::drain::{Fate, Refusal, fate};
use crate::objects::{Name, Pod, Step};
use crate::plan::Drain;
use crate::rollout::agenda::Subject;
use crate::rollout::{Call, Change, Reply, Rollout};
use crate::text::{counted, some_of, span};
use std::collections::BTreeMap;
use std::time::Duration;

/// A refused eviction is repeated as soon as its budget has room, and otherwise this often.
const EVICTION_RETRY: Duration = Duration::from_secs(5);
/// Pods that stop sooner than this are not worth a word.
const SLOW_STOP: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Draining {
    /// The pods on the node by UID, once the watch has listed them.
    residents: Option<BTreeMap<Name, Pod>>,
    /// As in kubectl they are chosen once, or a pod that tolerates the cordon would come back for ever.
    targets: Option<BTreeMap<Name, Eviction>>,
    daemon_sets_are_fresh: bool,
    error: Option<String>,
}

enum Eviction {
    Due,
    Asked { after_refusal: Option<String> },
    Refused { message: String, retry_at: Duration },
}

impl Draining {
    pub fn targets(&self) -> impl Iterator<Item = Name> {
        self.targets.iter().flat_map(BTreeMap::keys).cloned()
    }
}

impl Rollout {
    fn draining(&mut self, node: &Name) -> Option<&mut Draining> {
        let Phase::Draining(draining) = &mut self.turns.get_mut(node)?.phase else { return None };
        self.agenda.touch(Subject::Turn(node.clone()));
        Some(draining)
    }

    pub(in crate::rollout) fn observe_residents(&mut self, node: &Name, change: Change<Pod>) {
        let Some(draining) = self.draining(node) else { return };
        match (change, &mut draining.residents) {
            (Change::Listed(pods), all) => *all = Some(pods.into_iter().map(|pod| (pod.uid.clone(), pod)).collect()),
            (Change::Applied(pod), Some(all)) => drop(all.insert(pod.uid.clone(), pod)),
            (Change::Deleted(pod), Some(all)) => drop(all.remove(&pod.uid)),
            (_, None) => {}
        }
    }

    pub(in crate::rollout) fn note_eviction(&mut self, node: &Name, pod_uid: &Name, reply: Option<Reply>) {
        let now = self.now.active;
        let Some(draining) = self.draining(node) else { return };
        let Some(eviction) = draining.targets.as_mut().and_then(|targets| targets.get_mut(pod_uid)) else { return };
        match reply {
            Some(Reply::NotNow { message, retry_after }) => {
                *eviction = Eviction::Refused { message, retry_at: now + retry_after.unwrap_or(EVICTION_RETRY) };
            }
            Some(Reply::Failed { message, .. }) => draining.error = Some(message),
            _ => *eviction = Eviction::Asked { after_refusal: None },
        }
    }

    pub(in crate::rollout) fn retry_evictions_under(&mut self, budget: &Name) {
        for (node, turn) in &mut self.turns {
            let Phase::Draining(Draining { targets: Some(targets), .. }) = &mut turn.phase else { continue };
            if self.admission.demands.get(node).is_some_and(|demand| demand.contains_key(budget)) {
                for eviction in targets.values_mut() {
                    if let Eviction::Refused { retry_at, .. } = eviction {
                        *retry_at = Duration::ZERO;
                    }
                }
                self.agenda.touch(Subject::Turn(node.clone()));
            }
        }
    }

    pub(super) fn drain(&mut self, turn: &mut Turn, reply: Option<Reply>) -> Next {
        let (Phase::Draining(draining), Some(drain)) = (&mut turn.phase, self.rules.drain.clone()) else {
            return Next::Wait;
        };
        let mut draining = std::mem::take(draining);
        match reply {
            Some(Reply::DaemonSets(daemon_sets)) => self.daemon_sets = daemon_sets,
            Some(Reply::Failed { message, .. }) => {
                draining.error = Some(format!("DaemonSets could not be listed: {message}"))
            }
            _ => {}
        }
        let next = match self.evict(turn, &mut draining, &drain) {
            Ok(next) => next,
            Err(waiting) if self.is_past(turn, turn.phase_started + drain.timeout) => {
                let why = waiting.unwrap_or_else(|| "its pods have not all stopped".into());
                Next::fail(format!("the drain did not finish within {}: {why}", span(drain.timeout)))
            }
            Err(waiting) => self.explain(turn, waiting),
        };
        turn.phase = Phase::Draining(draining);
        next
    }

    /// `Err` means that it waits, and says for what.
    fn evict(&mut self, turn: &Turn, draining: &mut Draining, drain: &Drain) -> Result<Next, Option<String>> {
        if let Some(error) = draining.error.take() {
            return Ok(Next::fail(error));
        }
        let residents = draining.residents.as_ref().ok_or(None)?;
        let wall = self.now.wall;
        if draining.targets.is_none() {
            // A DaemonSet may be newer than the list that preflight took.
            let cautious = Drain { force: false, ..drain.clone() };
            let looks_orphaned =
                |pod| fate(pod, &cautious, &self.daemon_sets, wall) == Fate::Refuse(Refusal::OrphanOfDaemonSet);
            if residents.values().any(looks_orphaned) && !std::mem::replace(&mut draining.daemon_sets_are_fresh, true) {
                return Ok(self.ask_for(turn, Call::ListDaemonSets));
            }
            let mut targets = BTreeMap::new();
            for pod in residents.values() {
                match fate(pod, drain, &self.daemon_sets, wall) {
                    Fate::Evict => drop(targets.insert(pod.uid.clone(), Eviction::Due)),
                    Fate::Stay => {}
                    Fate::Refuse(why) => {
                        return Ok(Next::fail(format!("pod {} {}. {}", pod.path(), why.cause(), why.remedy())));
                    }
                }
            }
            self.note_demand(&turn.entry.node, residents.values());
            draining.targets = Some(targets);
        }
        let (mut blocked, mut stopping) = (Vec::new(), Vec::new());
        for (uid, eviction) in draining.targets.iter_mut().flatten() {
            let Some(pod) = residents.get(uid).filter(|pod| fate(pod, drain, &self.daemon_sets, wall) != Fate::Stay)
            else {
                continue;
            };
            match self.press(turn, pod, eviction, drain) {
                Some(refusal) => blocked.push(refusal),
                None => stopping.push(pod.path()),
            }
        }
        blocked.sort();
        stopping.sort();
        match (&blocked[..], &stopping[..]) {
            ([], []) => Ok(Next::Go(Phase::Launching(Step::Upgrade))),
            ([], _) if !self.is_past(turn, turn.phase_started + SLOW_STOP.min(drain.timeout)) => Err(None),
            ([], _) => {
                Err(Some(format!("waiting for {} to stop: {}", counted(stopping.len(), "pod"), some_of(&stopping, 2))))
            }
            _ => Err(Some(some_of(blocked, 2))),
        }
    }

    /// Asks for the eviction if that is due, and says what holds it up.
    fn press(&mut self, turn: &Turn, pod: &Pod, eviction: &mut Eviction, drain: &Drain) -> Option<String> {
        if let Some(deleted) = pod.deleted {
            if let Some(wait) = drain.skip_wait_after {
                let left = Duration::try_from(deleted.duration_since(self.now.wall)).unwrap_or_default() + wait;
                let ago = Duration::try_from(self.now.wall.duration_since(deleted)).unwrap_or_default();
                self.is_past(turn, self.now.active + left.saturating_sub(ago) + Duration::from_secs(1));
            }
            return None;
        }
        let refusal = match eviction {
            Eviction::Due => None,
            Eviction::Asked { after_refusal } => return after_refusal.clone(),
            Eviction::Refused { message, retry_at } => {
                let refusal = match &self.budgets.guarding(pod)[..] {
                    [budget] if message.contains("disruption budget") && !message.contains("webhook") => {
                        format!("pod {} is held by budget {}", pod.path(), budget.path)
                    }
                    _ => format!("pod {} is not evicted yet: {message}", pod.path()),
                };
                if !self.is_past(turn, *retry_at) {
                    return Some(refusal);
                }
                Some(refusal)
            }
        };
        *eviction = Eviction::Asked { after_refusal: refusal.clone() };
        let subject = Subject::Eviction { node: turn.entry.node.clone(), pod_uid: pod.uid.clone() };
        let pod = Box::new(pod.clone());
        self.ask(
            subject,
            Call::Evict { pod, grace_period: drain.grace_period, bypass_budgets: drain.disable_eviction },
        );
        refusal
    }
}
