//! Whether a workload serves worse than before, and whose doing that is.
//!
//! It is worse in two ways: it has fewer Ready pods than it had and than it wants, or a pod of a template that ran well
//! fails on a node that the run has upgraded.

use super::course::Course;
use super::finding::Weight;
use super::record::{Age, Record};
use super::standing::Standing;
use super::{Blame, Finding, Ledger, Place, Role, STARTING, Scope, Turn, Unit, Verdict};
use crate::objects::{Name, PodHealth, Readiness, is_only_starting};
use crate::report::Unwell;
use std::time::Duration;

/// What an owner has said counts for this long.
const READ_AGAIN: Duration = Duration::from_secs(3);
/// A controller that wants a pod makes it within this time.
const TO_BE_MADE: Duration = Duration::from_secs(10);

pub fn judge<'u>(units: impl IntoIterator<Item = &'u Unit>, ledger: &Ledger, scope: &Scope) -> Verdict {
    let mut verdict = Verdict::default();
    for unit in units {
        let Some((standing, record)) = ledger.suspect(unit) else { continue };
        let place = unit.node.as_deref().map(&scope.place);
        if record.age == Age::Unknown {
            verdict.to_read.push((unit.workload.clone(), record.owner_api.clone()));
            verdict.is_incomplete = true;
        } else if !matches!(place, Some(Place::Away | Place::Leaving)) && (record.age == Age::Old || record.is_system) {
            Case::new(unit, standing, record, ledger, scope).judge(&mut verdict);
        }
    }
    verdict.findings.retain(|finding| !ledger.accepts(&finding.unwell));
    verdict
}

/// The same of all workloads, and of the nodes that have become less useful since their turn.
pub fn judge_cluster(ledger: &Ledger, scope: &Scope) -> Verdict {
    let mut verdict = judge(ledger.suspects(), ledger, scope);
    for (node, (faults, since)) in
        ledger.impaired.iter().filter(|(node, _)| matches!((scope.place)(node), Place::Upgraded(_)))
    {
        let unwell = faults.iter().map(|fault| Unwell::Node { node: node.clone(), fault: fault.clone() });
        verdict.findings.extend(unwell.filter(|unwell| !ledger.accepts(unwell)).map(|unwell| Finding {
            unit: None,
            unwell,
            blame: Blame::Run,
            since: *since,
            weight: Weight::Down,
        }));
    }
    verdict
}

/// A pod that is not Ready, or has restarted a short while ago.
#[derive(Clone, Copy)]
struct Shaky<'a> {
    pod: &'a PodHealth,
    course: &'a Course,
    place: Place,
}

impl Shaky<'_> {
    fn serves(self) -> bool {
        self.course.serves(self.place.proof())
    }

    fn is_unschedulable(self) -> bool {
        self.pod.home().is_empty() && self.pod.trouble().is_some()
    }

    /// It waits for a node or is starting, with nothing else against it. So does any pod after its node's upgrade.
    fn is_on_its_way(self) -> bool {
        let is_just_back = matches!(self.place, Place::Judged(proof) if self.course.down_since <= proof.at + STARTING);
        let may_start = !self.course.has_been_ready || is_just_back;
        let is_starting =
            may_start && is_only_starting(self.pod.trouble()) && !self.course.is_looping(self.place.proof());
        self.pod.home().is_empty() || is_starting
    }
}

struct Case<'a> {
    unit: &'a Unit,
    standing: &'a Standing,
    record: &'a Record,
    scope: &'a Scope<'a>,
    server: Option<&'a Name>,
    has_system_newcomer: bool,
    /// A drain that was called off has evicted pods of it, and it has not been whole since.
    is_left_short: bool,
    shaky: Vec<Shaky<'a>>,
    ready: u32,
    /// The turns that have taken pods of it off their nodes, each with how many.
    evictors: Vec<(Turn<'a>, u32)>,
}

fn count<T>(items: impl Iterator<Item = T>) -> u32 {
    items.count().try_into().unwrap_or(u32::MAX)
}

impl<'a> Case<'a> {
    fn new(unit: &'a Unit, standing: &'a Standing, record: &'a Record, ledger: &'a Ledger, scope: &'a Scope) -> Self {
        let shaky = |id: &u64| {
            let pod = scope.pods.get(*id)?;
            let course = ledger.course(*id)?;
            // A replacement that has yet to serve is not excused because its own node's turn has come.
            let is_unplaced = unit.node.is_none() && !course.has_been_ready && scope.is_out(pod.home());
            let place = if pod.home().is_empty() || is_unplaced { Place::Untouched } else { (scope.place)(pod.home()) };
            Some(Shaky { pod, course, place })
        };
        let shaky: Vec<Shaky> = standing.shaky.iter().filter_map(shaky).collect();
        let turns = scope.turns.iter().filter(|_| unit.node.is_none());
        let evictors = turns.map(|turn| (*turn, turn.gone(&unit.workload, scope.pods)));
        Self {
            ready: standing.steady() + count(shaky.iter().filter(|it| it.serves())),
            evictors: evictors.filter(|(_, gone)| *gone > 0).collect(),
            server: ledger.baseline().server.as_ref(),
            has_system_newcomer: ledger.has_system_newcomer,
            is_left_short: ledger.baseline().left_short.contains_key(&unit.workload),
            unit,
            standing,
            record,
            scope,
            shaky,
        }
    }

    fn judge(&self, verdict: &mut Verdict) {
        let failing = self.failing_pods();
        // A new workload of the system's has had nothing, and is held to all its pods.
        let had = if self.record.age == Age::New { self.standing.live() } else { self.standing.had };
        let away = count(self.shaky.iter().filter(|it| it.place == Place::Away && !it.serves()));
        let mut short = had.min(self.standing.live()).saturating_sub(self.ready + away);
        // So many pods may be on their way because of nodes that are not back yet.
        let mut owed: u32 = self.evictors.iter().filter(|(it, _)| it.role == Role::Out).map(|(_, gone)| gone).sum();
        for pod in failing {
            let mut is_a_loss = take_one(&mut short);
            is_a_loss &= !(is_a_loss && pod.is_on_its_way() && take_one(&mut owed));
            verdict.findings.extend(self.of_failing(pod, is_a_loss));
        }
        verdict.findings.extend(self.shaky.iter().filter_map(|pod| self.of_restarted(*pod)));
        if self.standing.live() + owed < had {
            self.judge_missing(owed, verdict);
        }
    }

    /// Those that do not serve and count as lost, the surest first.
    fn failing_pods(&self) -> Vec<Shaky<'a>> {
        let mut failing: Vec<Shaky> = self.shaky.iter().copied().filter(|it| !it.serves()).collect();
        // An excuse covers a number of pods and not their names, since an eviction gives them new ones.
        failing.sort_by_key(|it| (it.course.has_been_well, it.course.began));
        let mut excused = self.standing.excused_pods();
        failing.retain(|it| it.pod.home().is_empty() || !take_one(&mut excused));
        failing.retain(|it| it.place != Place::Away && !self.is_a_release(*it));
        failing.sort_by_key(|it| (!it.course.has_been_well, it.is_on_its_way(), it.place.proof().is_none()));
        failing
    }

    /// Someone is trying a new template, and the old one still serves. But an upgrade may bring a DaemonSet's itself.
    fn is_a_release(&self, it: Shaky) -> bool {
        let had_it = |turn: &Turn| turn.entry.node == *it.pod.home() && turn.had(&self.unit.workload).is_some();
        let was_there = self.standing.had > 0 || self.scope.turns.iter().any(had_it);
        let may_be_ours = self.unit.node.is_some() && matches!(it.place, Place::Judged(_)) && was_there;
        let is_first = self.record.age == Age::New && !self.record.templates.iter().any(|it| it.has_run_well);
        let is_tried = is_first || self.record.runs_well(it.pod.template);
        !is_tried && !may_be_ours && (self.is_serving() || self.standing.had == 0)
    }

    fn is_serving(&self) -> bool {
        self.ready > 0 || self.record.has_steady_pod()
    }

    /// `is_a_loss`: without it, the workload has fewer Ready pods than it had.
    fn of_failing(&self, it: Shaky, is_a_loss: bool) -> Vec<Finding> {
        let (workload, pod, node) = (self.unit.workload.clone(), it.pod.path(), it.pod.home().clone());
        let is_looping = it.course.is_looping(it.place.proof());
        let own_since = it.course.unwell_since(is_looping);
        // One failing replacement may follow another, and they share a clock. A pod that has served has its own.
        let shared = self.standing.short_since.filter(|_| is_a_loss && !it.course.has_been_ready);
        let since = shared.map_or(own_since, |short| short.min(own_since));
        let since = since.max(it.place.proof().unwrap_or_default().at);
        let (unwell, weight) = if it.pod.is_ready() {
            let last_crash = it.course.restarts.last().copied().unwrap_or_default();
            (Unwell::PodRestarted { workload, pod, node, keeps_restarting: true }, Weight::Looping(last_crash))
        } else {
            let trouble = it.pod.trouble().map(Into::into);
            (Unwell::Pod { workload, pod, node, trouble }, self.weight(it.is_on_its_way(), since))
        };
        let evictors = self.evictors.iter().filter(|(turn, _)| is_a_loss && self.replaces(it, *turn));
        let mut blames: Vec<Blame> = evictors.filter_map(|(turn, _)| self.blame_evictor(*turn, Some(it))).collect();
        blames.extend(blame_place(it.pod.home(), it.place));
        let is_unchanged = self.record.age == Age::Old && self.record.is_unchanged(it.pod.template);
        let finding = Finding { unit: Some(self.unit.clone()), unwell, blame: Blame::Nobody, since, weight };
        if blames.is_empty() && is_a_loss {
            let lacks_room = || it.is_unschedulable() && self.scope.lacks_room(it.pod);
            if self.is_left_short && !it.course.has_been_well && !lacks_room() {
                return vec![Finding { blame: Blame::Run, ..finding }];
            }
            return vec![self.blame_anywhere(finding, is_unchanged)];
        }
        blamed(finding, blames, it.pod.home(), it.place)
    }

    fn weight(&self, is_on_its_way: bool, since: Duration) -> Weight {
        let patience = STARTING.min(self.scope.health_timeout / 2);
        // No turn will wait for these, so the run does from their first second.
        let is_from_server = self.record.age != Age::Old && self.server.is_some();
        let is_usual = !is_from_server && !self.is_left_short;
        if is_on_its_way && is_usual && self.scope.now < since + patience { Weight::Starting } else { Weight::Down }
    }

    /// An evicted pod comes back with its old template, unless someone else has changed that.
    fn replaces(&self, it: Shaky, turn: Turn) -> bool {
        let is_newer = || turn.before().is_some_and(|before| Some(it.pod.created) >= before.newest_pod);
        let is_alike = turn.had(&self.unit.workload).is_some_and(|had| had.template == it.pod.template);
        (!it.course.has_been_ready || !it.course.has_been_well && is_newer()) && (is_alike || !self.is_serving())
    }

    /// Without a `replacement`, none has been made.
    fn blame_evictor(&self, turn: Turn, replacement: Option<Shaky>) -> Option<Blame> {
        let node = turn.entry.node.clone();
        let is_refused = replacement.is_some_and(Shaky::is_unschedulable);
        let lacks_room = || replacement.is_some_and(|it| self.scope.lacks_room(it.pod));
        match turn.role {
            Role::Held => Some(Blame::Held(node)),
            Role::Out => replacement.is_some_and(|it| !it.is_on_its_way()).then_some(Blame::Turn(node)),
            Role::Judged if is_refused && !turn.entry.schedulable => Some(Blame::Cordon(node)),
            Role::Judged if is_refused && turn.has_taken_backlog(self.scope.pods) && lacks_room() => {
                Some(Blame::Backlog(node))
            }
            Role::Judged => Some(Blame::Turn(node)),
        }
    }

    /// After a server's upgrade nobody can tell an unrelated failure from ours, so a person decides.
    fn blame_anywhere(&self, finding: Finding, is_unchanged: bool) -> Finding {
        let Some(server) = self.server.filter(|_| is_unchanged || !self.is_serving()) else { return finding };
        let unwell = Unwell::AfterServer { server: server.clone(), unwell: finding.unwell.into() };
        Finding { unwell, blame: Blame::Run, ..finding }
    }

    /// A pod that serves, and has yet to show that it came through the upgrade.
    fn of_restarted(&self, it: Shaky) -> Option<Finding> {
        let (proof, since) = (it.place.proof()?, *it.course.restarts.last()?);
        // A reboot explains one restart of every pod, so they are watched for less long.
        let watch = if proof.has_rebooted { self.scope.settle / 2 } else { self.scope.settle };
        let is_settling = matches!(it.place, Place::Judged(_)) && self.scope.now < since + watch;
        let counts = self.standing.excuse.is_none() && !self.is_a_release(it);
        if !it.serves() || !counts || it.course.crashes(Some(proof)) == 0 && !is_settling {
            return None;
        }
        let (workload, pod, node) = (self.unit.workload.clone(), it.pod.path(), it.pod.node.clone());
        let blame = blame_place(&node, it.place)?;
        let unwell = Unwell::PodRestarted { workload, pod, node, keeps_restarting: false };
        Some(Finding { unit: Some(self.unit.clone()), unwell, blame, since, weight: Weight::Restarted })
    }

    /// It has fewer pods than it had, Ready or not. Its owner may well want that.
    fn judge_missing(&self, owed: u32, verdict: &mut Verdict) {
        let Self { unit, record, scope, .. } = self;
        let node = unit.node.clone().unwrap_or_default();
        let place = if node.is_empty() { Place::Untouched } else { (scope.place)(&node) };
        let mut blames: Vec<Blame> = self.evictors.iter().filter_map(|(it, _)| self.blame_evictor(*it, None)).collect();
        blames.extend(blame_place(&node, place).or(self.is_left_short.then_some(Blame::Run)));
        if blames.is_empty() && self.server.is_none() {
            return;
        }
        let since = self.standing.short_since.unwrap_or(scope.now).max(place.proof().unwrap_or_default().at);
        let weight = self.weight(unit.node.is_none() && self.is_serving(), since);
        // Every eviction leaves such a gap, so the owner is asked only if it lasts. Until then the turn waits.
        let has_evicted_it = |turn: &Turn| {
            turn.role == Role::Judged
                && turn.had(&unit.workload).is_some_and(|had| self.standing.live() + owed < had.ready)
        };
        let is_usual = weight == Weight::Starting
            && self.may_yet_be_made(since)
            && self.evictors.iter().any(|(turn, _)| has_evicted_it(turn));
        let is_fresh = record.owner.as_deref().is_some_and(|(_, read)| scope.now < *read + READ_AGAIN);
        if !record.is_static && !is_fresh && !is_usual {
            verdict.to_read.push((unit.workload.clone(), record.owner_api.clone()));
            verdict.is_incomplete |= record.owner.is_none();
        }
        let unwell = match record.spec() {
            Some(spec) if spec.is_deleted && !self.has_system_newcomer => {
                blames.clear();
                Unwell::Deleted { workload: unit.workload.clone() }
            }
            _ if !is_usual && !self.wants_more(owed, place, since) => return,
            spec => Unwell::PodMissing {
                workload: unit.workload.clone(),
                node: unit.node.clone(),
                cause: spec.and_then(|it| it.refusal.clone()),
            },
        };
        let finding = Finding { unit: Some(self.unit.clone()), unwell, blame: Blame::Nobody, since, weight };
        if blames.is_empty() {
            verdict.findings.push(self.blame_anywhere(finding, true));
        } else {
            verdict.findings.extend(blamed(finding, blames, &node, place));
        }
    }

    fn wants_more(&self, owed: u32, place: Place, since: Duration) -> bool {
        let Self { unit, record, scope, .. } = self;
        let Some(spec) = record.spec() else { return record.is_static };
        if spec.is_rolling && self.is_serving() && !matches!(place, Place::Judged(_)) {
            return false;
        }
        // A StatefulSet makes no pod in place of one that is stuck on a node that is down.
        let pods = scope.pods.of(&unit.workload).filter(|_| unit.workload.kind() != "Deployment");
        let terminating = pods.filter(|pod| pod.readiness == Readiness::Terminating);
        let stuck =
            count(terminating.filter(|pod| (scope.place)(&pod.node) == Place::Away && !scope.is_out(&pod.node)));
        let has = (record.live + owed + stuck) as usize;
        let budgets = record.footprint.iter().flat_map(|it| scope.budgets.selecting(&it.namespace, &it.labels));
        match spec.replicas {
            // The ledger has let go of the nodes that a DaemonSet no longer selects.
            Some(_) if unit.node.is_some() => !spec.is_deleted,
            Some(wanted) => has < wanted,
            // A custom resource that exists, and has no count.
            None if spec.created.is_some() => !self.evictors.is_empty() || self.is_left_short,
            None if budgets.map(|budget| budget.wanted_pods()).any(|wanted| has < wanted) => true,
            None => self.may_yet_be_made(since),
        }
    }

    fn may_yet_be_made(&self, missing_since: Duration) -> bool {
        self.scope.now < missing_since + TO_BE_MADE.min(self.scope.health_timeout / 2)
    }
}

fn take_one(left: &mut u32) -> bool {
    left.checked_sub(1).map(|fewer| *left = fewer).is_some()
}

fn blame_place(node: &Name, place: Place) -> Option<Blame> {
    match place {
        Place::Judged(_) => Some(Blame::Turn(node.clone())),
        Place::Upgraded(_) => Some(Blame::Run),
        Place::Away | Place::Leaving | Place::Untouched => None,
    }
}

/// One finding for each that answers for it.
fn blamed(mut finding: Finding, blames: Vec<Blame>, node: &Name, place: Place) -> Vec<Finding> {
    if let Place::Upgraded(_) = place {
        finding.unwell = Unwell::OnUpgraded { node: node.clone(), unwell: finding.unwell.into() };
    }
    blames.into_iter().map(|blame| Finding { blame, ..finding.clone() }).collect()
}
