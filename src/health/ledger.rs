//! Follows every pod from the baseline on, and so knows what each workload had. One pod's change touches only its own
//! workload's counts.

use super::course::Course;
use super::operators::OperatorExcuses;
use super::record::{Age, Record};
use super::standing::Standing;
use super::{Proof, SYSTEM_NAMESPACE, Unit};
use crate::objects::{Budgets, Name, Node, PodHealth, PodIndex, Workload, WorkloadSpec};
use crate::plan::Accept;
use crate::policy::work;
use crate::report::{NodeFault, Problem, Reading, Unwell};
use crate::state::{Baseline, Excuse, Offer};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Default)]
pub struct Ledger {
    pub(super) baseline: Baseline,
    pub(super) records: BTreeMap<Workload, Record>,
    pub(super) units: BTreeMap<Unit, Standing>,
    pub(super) courses: BTreeMap<u64, Course>,
    /// The pods that are Ready, by when they will be well.
    maturing: BTreeSet<(Duration, u64)>,
    /// The units that may be worse. No other needs a look.
    suspects: BTreeSet<Unit>,
    /// The pods that run to an end. They are in no unit.
    pub(super) work: BTreeSet<u64>,
    /// Their owners that have begun to fail since the baseline, each with why.
    failing_work: BTreeMap<Workload, Box<str>>,
    /// The nodes whose turn has begun, of those that have no proof from an earlier run.
    pub(super) admitted: BTreeSet<Name>,
    /// The nodes that are back from an upgrade by this run.
    pub(super) proofs: BTreeMap<Name, Proof>,
    /// What each of them had to offer before its turn. This is not stored, since it would grow with the fleet.
    offers: BTreeMap<Name, Offer>,
    /// Those that have lost some of it after their turn, and since when.
    pub(super) impaired: BTreeMap<Name, (Vec<NodeFault>, Duration)>,
    /// It may be the successor of a workload of `kube-system` that is deleted.
    pub(super) has_system_newcomer: bool,
    operators: OperatorExcuses,
}

impl Ledger {
    pub(super) fn new(baseline: Baseline) -> Self {
        Self { baseline, ..Self::default() }
    }

    /// Its `serial` rises with each change that has to be stored.
    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn suspects(&self) -> impl Iterator<Item = &Unit> {
        self.suspects.iter()
    }

    pub fn suspects_among<'a>(&'a self, units: &'a BTreeSet<Unit>) -> impl Iterator<Item = &'a Unit> {
        units.iter().filter(|unit| self.suspects.contains(unit))
    }

    pub(super) fn suspect(&self, unit: &Unit) -> Option<(&Standing, &Record)> {
        self.units.get(self.suspects.get(unit)?).zip(self.records.get(&unit.workload))
    }

    pub(super) fn course(&self, pod: u64) -> Option<&Course> {
        self.courses.get(&pod)
    }

    pub fn proof(&self, node: &str) -> Option<Proof> {
        self.proofs.get(node).copied()
    }

    /// How many Ready pods the workload is held to.
    pub fn had(&self, unit: &Unit) -> u32 {
        self.units.get(unit).map_or(0, |standing| standing.had)
    }

    pub fn accepts(&self, unwell: &Unwell) -> bool {
        let pod = match unwell.symptom() {
            Unwell::Pod { pod, .. } | Unwell::PodRestarted { pod, .. } => Some(format!("Pod/{pod}")),
            _ => None,
        };
        let is_named = |accepted: &String| unwell.id().iter().chain(&pod).any(|id| Accept::covers(accepted, id));
        self.baseline.accepted.iter().any(is_named)
    }

    pub fn observe(&mut self, old: Option<&PodHealth>, new: Option<&PodHealth>, budgets: &Budgets, now: Duration) {
        let old = old.filter(|old| old.is_live());
        let was_work = old.is_some_and(|old| self.work.remove(&old.id));
        if let Some(pod) = new.filter(|pod| was_work || old.is_none() && work::runs_to_an_end(pod, budgets)) {
            // A list shows all that have ever failed.
            if old.is_some() || pod.is_live() || !self.baseline.predates(pod.created) {
                self.observe_work(pod);
            }
            return;
        }
        if let Some(workload) =
            old.filter(|old| was_work && old.trouble().is_none()).and_then(|it| it.workload.as_ref())
        {
            // The watch leaves out pods that have succeeded, so this is how a success shows.
            self.failing_work.remove(workload);
        }
        let old = old.filter(|_| !was_work);
        let course = old.and_then(|old| self.take_out(old));
        if let Some(pod) = new.filter(|pod| pod.is_live()) {
            let restarts = pod.restarts.saturating_sub(old.map_or(0, |old| old.restarts));
            let stays_well = old.is_some() && course.is_none() && pod.is_ready() && restarts == 0;
            let mut course = (!stays_well).then(|| course.unwrap_or_else(|| Course::begin(now, old.is_some())));
            let has_arrived = pod.is_ready() && course.as_ref().is_some_and(|course| !course.has_been_ready);
            if let Some(course) = &mut course {
                course.follow(pod, restarts, now);
            }
            let is_unknown = pod.workload.iter().any(|workload| !self.records.contains_key(workload));
            self.has_system_newcomer |= is_unknown && pod.workload.iter().any(may_be_a_successor);
            if let Some(standing) = self.put_in(pod, course, Age::New).filter(|_| has_arrived) {
                standing.short_since = None;
            }
        }
        for unit in [old, new].into_iter().flatten().filter_map(Unit::of) {
            self.refresh(&unit, now);
        }
    }

    pub(super) fn observe_work(&mut self, pod: &PodHealth) {
        if pod.is_live() {
            self.work.insert(pod.id);
        }
        let Some(workload) = &pod.workload else { return };
        if let Some(trouble) = pod.trouble().filter(|_| !pod.node.is_empty()) {
            self.failing_work.insert(workload.clone(), trouble.into());
        } else if pod.is_ready() && pod.restarts < 2 {
            self.failing_work.remove(workload);
        }
    }

    /// Counts the pod, which is well if it has no `course`. `age` is for a workload that is not known yet.
    pub(super) fn put_in(&mut self, pod: &PodHealth, course: Option<Course>, age: Age) -> Option<&mut Standing> {
        let unit = Unit::of(pod)?;
        let record = self.records.entry(unit.workload.clone()).or_insert_with(|| Record::new(&unit.workload, age));
        let baseline = &self.baseline;
        let standing = self.units.entry(unit).or_insert_with_key(|unit| {
            // An excuse that is for one template has that in its fingerprint.
            let excuse = [0, pod.template].iter().find_map(|it| baseline.unwell.get(&(unit.fingerprint() ^ it)));
            Standing { had: excuse.map_or(0, |it| it.ready), excuse: excuse.copied(), ..Standing::default() }
        });
        standing.is_only_starting &= pod.has_clean_record();
        record.learn(pod);
        record.live += 1;
        record.change_template(pod.template, |template| {
            template.steady += u32::from(course.as_ref().is_none_or(Course::is_calm));
            template.has_run_well |= course.is_none();
        });
        match &course {
            None => (standing.well, record.well) = (standing.well + 1, record.well + 1),
            Some(course) if course.is_calm() => standing.calm += 1,
            Some(_) => {
                standing.shaky.insert(pod.id);
                standing.placed += u32::from(!pod.home().is_empty());
            }
        }
        self.maturing.extend(course.as_ref().and_then(|course| Some((course.well_at?, pod.id))));
        self.courses.extend(course.map(|course| (pod.id, course)));
        Some(standing)
    }

    /// The reverse, which gives the pod's course back.
    fn take_out(&mut self, pod: &PodHealth) -> Option<Course> {
        let course = self.courses.remove(&pod.id);
        let unit = Unit::of(pod)?;
        let (standing, record) = self.units.get_mut(&unit).zip(self.records.get_mut(&unit.workload))?;
        let less = |count: &mut u32, is_one: bool| *count = count.saturating_sub(is_one.into());
        let (is_well, is_calm) = (course.is_none(), course.as_ref().is_some_and(Course::is_calm));
        less(&mut record.live, true);
        less(&mut record.well, is_well);
        record.change_template(pod.template, |template| less(&mut template.steady, is_well || is_calm));
        less(&mut standing.well, is_well);
        less(&mut standing.calm, is_calm);
        less(&mut standing.placed, standing.shaky.remove(&pod.id) && !pod.home().is_empty());
        if let Some(well_at) = course.as_ref().and_then(|course| course.well_at) {
            self.maturing.remove(&(well_at, pod.id));
        }
        course
    }

    /// Takes note of the pods that have become well.
    pub fn advance(&mut self, pods: &PodIndex, now: Duration) {
        while self.maturing.first().is_some_and(|(well_at, _)| *well_at <= now) {
            let Some(pod) = self.maturing.pop_first().and_then(|(_, id)| pods.get(id)) else { continue };
            self.take_out(pod);
            self.put_in(pod, None, Age::New);
            if let Some(unit) = Unit::of(pod) {
                self.refresh(&unit, now);
            }
        }
    }

    /// Draws the conclusions from a unit's counts.
    pub(super) fn refresh(&mut self, unit: &Unit, now: Duration) {
        let Some((standing, record)) = self.units.get_mut(unit).zip(self.records.get_mut(&unit.workload)) else {
            return;
        };
        // Each node's pod of a DaemonSet stands for itself.
        if record.age == Age::New && record.well > 0 && (record.well == record.live || unit.node.is_some()) {
            record.age = Age::Old;
        }
        // Nothing brings back a pod that has no owner.
        let is_bare = unit.workload.kind() == "Pod" && !record.is_static;
        standing.had = standing.had.max(standing.proven()).min(if is_bare { standing.live() } else { u32::MAX });
        standing.short_since = (standing.steady() < standing.had).then(|| standing.short_since.unwrap_or(now));
        if standing.has_outlived_its_excuse() {
            standing.excuse = None;
            if std::mem::take(&mut standing.is_only_starting) {
                record.vouch_for_steady_templates();
            }
            self.baseline.unwell.remove(&unit.fingerprint());
            self.baseline.serial += 1;
        }
        if standing.well >= standing.had && self.baseline.left_short.remove(&unit.workload).is_some() {
            self.baseline.serial += 1;
        }
        let is_suspect = match record.age {
            Age::Old => standing.may_be_worse(),
            Age::New => standing.may_be_worse() || record.is_system && !standing.shaky.is_empty(),
            Age::Unknown => true,
        };
        let is_gone = standing.live() == 0 && standing.had == 0;
        if is_suspect && !is_gone {
            self.suspects.insert(unit.clone());
        } else {
            self.suspects.remove(unit);
        }
        // Forgotten, an excused workload would pass for a new one when its next pod comes.
        if is_gone && standing.excuse.is_none() {
            self.units.remove(unit);
            if self.units_of(&unit.workload).next().is_none() {
                self.records.remove(&unit.workload);
            }
        }
    }

    fn units_of(&self, workload: &Workload) -> impl Iterator<Item = &Unit> {
        self.units.range(Unit::whole(workload)..).map(|(unit, _)| unit).take_while(move |it| it.workload == *workload)
    }

    /// What an owner no longer wants is not missed. One that cannot be read has the default `spec`.
    /// `unselected`: the nodes on which a DaemonSet wants no pod any more.
    pub fn note_owner(
        &mut self,
        workload: &Workload,
        spec: WorkloadSpec,
        unselected: &BTreeSet<Name>,
        pods: &PodIndex,
        now: Duration,
    ) {
        let units: Vec<Unit> = self.units_of(workload).cloned().collect();
        let Some(record) = self.records.get_mut(workload) else { return };
        let was_there = record.age == Age::Unknown && spec.created.is_some_and(|it| self.baseline.predates(it));
        if record.age == Age::Unknown {
            record.age = if was_there { Age::Old } else { Age::New };
            self.has_system_newcomer |= !was_there && may_be_a_successor(workload);
        }
        for pod in pods.of(workload).filter(|_| was_there && !spec.is_rolling) {
            record.vouch_for(pod.template);
        }
        let may_not_vanish = workload.namespace() == SYSTEM_NAMESPACE && self.baseline.server.is_some();
        let wanted = spec.replicas.filter(|_| !(spec.is_deleted && may_not_vanish));
        let (wanted, is_deleted) = (wanted.and_then(|it| it.try_into().ok()).unwrap_or(u32::MAX), spec.is_deleted);
        record.owner = Some(Box::new((spec, now)));
        for unit in units {
            let Some(standing) = self.units.get_mut(&unit) else { continue };
            if was_there && standing.excuse.is_none() {
                standing.had = standing.had.max((standing.steady() + standing.placed).max(standing.live().min(1)));
            }
            standing.had = standing.had.min(match &unit.node {
                Some(node) if unselected.contains(node) => standing.live(),
                Some(_) if !is_deleted => u32::MAX,
                _ => wanted,
            });
            self.refresh(&unit, now);
        }
    }

    /// From now on the unit is held only to how it is. `owed`: pods that nodes in their turn still answer for.
    pub fn excuse(&mut self, unit: &Unit, owed: u32, pods: &PodIndex, now: Duration) {
        let record = self.records.get(&unit.workload).filter(|record| record.age == Age::Old || record.is_system);
        let Some((standing, record)) = self.units.get_mut(unit).zip(record) else { return };
        let (mut failing, mut lost, mut expected) = (0, 0, standing.steady().saturating_add(owed));
        // Nor does it excuse the replacement of a pod that another has evicted.
        let mut unreplaced = owed;
        for pod in standing.shaky.iter().filter_map(|id| pods.get(*id)).filter(|pod| !pod.home().is_empty()) {
            let Some(course) = self.courses.get_mut(&pod.id) else { continue };
            let proof = self.proofs.get(pod.home()).copied();
            // One node's turn must not excuse what another's has broken.
            let should_serve = course.has_been_well || record.runs_well(pod.template);
            let may_be_ours = should_serve && (proof.is_some() || self.admitted.contains(pod.home()));
            // A DaemonSet's new template that comes before the turn is not the upgrade's.
            let is_starting = course.is_starting(pod, now) && (unit.node.is_none() || should_serve);
            if may_be_ours || course.serves(proof) || is_starting {
                expected = expected.saturating_add(1);
            } else if !course.has_been_well && should_serve && unreplaced > 0 {
                unreplaced -= 1;
            } else {
                failing += 1;
                lost += u32::from(std::mem::take(&mut course.has_been_well));
            }
        }
        let ready = standing.had.saturating_sub(lost).min(expected);
        let excuse = Excuse { ready, failing: failing.max(standing.excused_pods()) };
        if ready < standing.had || failing > 0 && standing.excuse != Some(excuse) {
            (standing.had, standing.excuse) = (ready, Some(excuse));
            self.baseline.unwell.insert(unit.fingerprint(), excuse);
            self.baseline.serial += 1;
        }
        self.refresh(unit, now);
    }

    /// Holds the unit to at least so many Ready pods, of a template that ran well.
    pub(super) fn expect(&mut self, unit: &Unit, ready: u32, template: Option<u32>) -> &mut Record {
        let standing = self.units.entry(unit.clone()).or_default();
        let excuse = self.baseline.unwell.get(&unit.fingerprint());
        standing.excuse = standing.excuse.or(excuse.copied());
        standing.had = standing.had.max(standing.excuse.map_or(ready, |excuse| excuse.ready.min(ready)));
        let record = self.records.entry(unit.workload.clone()).or_insert_with(|| Record::new(&unit.workload, Age::Old));
        record.age = Age::Old;
        if let Some(template) = template {
            record.vouch_for(template);
        }
        record
    }

    /// A turn answers for the pods that are Ready when it begins, however young they are.
    pub fn note_turn(&mut self, unit: &Unit, ready: u32, now: Duration) {
        let Some(standing) = self.units.get_mut(unit).filter(|it| it.excuse.is_none()) else { return };
        if standing.had > 0 || unit.node.is_some() {
            standing.had = standing.had.max(ready.min(standing.steady()));
        }
        let new_static = self.records.get_mut(&unit.workload).filter(|it| it.is_static && !it.is_unchanged(0));
        if let Some((record, node)) = new_static.zip(unit.node.clone()).filter(|_| standing.had > 0) {
            record.vouch_for(0);
            self.baseline.later_static_pods.insert(unit.workload.clone(), node);
            self.baseline.serial += 1;
        }
        self.refresh(unit, now);
    }

    pub fn note_left_short(&mut self, workload: Workload, ready: u32, now: Duration) {
        let unit = Unit::whole(&workload);
        if self.units.contains_key(&unit) {
            self.baseline.left_short.insert(workload, ready);
            self.baseline.serial += 1;
            self.refresh(&unit, now);
        }
    }

    /// `mark` is what the node will carry once it is done. `is_server`: of a Kubernetes upgrade.
    pub fn note_admission(&mut self, node: &Name, mark: String, is_server: bool) {
        self.admitted.insert(node.clone());
        if self.baseline.marks.insert(mark) || is_server {
            self.baseline.serial += 1;
        }
        if is_server {
            self.baseline.server = Some(node.clone());
        }
    }

    pub fn note_proof(&mut self, node: Name, proof: Proof) {
        self.proofs.insert(node, proof);
    }

    /// The node's turn is over, and it must go on offering this.
    pub fn note_offer(&mut self, node: Name, offer: Offer) {
        self.impaired.remove(&node);
        self.offers.insert(node, offer);
    }

    pub fn observe_node(&mut self, node: &Node, drivers: Option<&[String]>, now: Duration) {
        let Some(offer) = self.offers.get(&node.name) else { return };
        let mut faults = super::node::faults(node, drivers, offer);
        faults.extend((node.is_etcd_voter == Some(false)).then_some(NodeFault::NoVoter));
        let since = self.impaired.remove(&node.name).map_or(now, |(_, since)| since);
        if !faults.is_empty() {
            self.impaired.insert(node.name.clone(), (faults, since));
        }
    }

    /// `readings` are those of all operators.
    pub fn note_operators(&mut self, readings: &[Reading], now: Duration) {
        self.operators.note(readings, &mut self.baseline, now);
    }

    pub fn excuse_problems(&mut self, problems: &[Problem]) {
        self.baseline.problems.get_or_insert_default().extend(problems.iter().map(Problem::fingerprint));
        self.baseline.serial += 1;
    }

    /// True of all until the operators have been asked for the first time.
    pub fn excuses(&self, problem: &Problem) -> bool {
        self.operators.cover(problem, &self.baseline)
    }

    /// What has begun to fail since the baseline without ever having been well, each with why.
    pub fn failing_newcomers(&self, pods: &PodIndex) -> Vec<String> {
        let reason = |trouble: &str| trouble.split(':').next().unwrap_or_default().to_owned();
        let mut failing: BTreeMap<&Workload, String> =
            self.failing_work.iter().map(|(workload, trouble)| (workload, reason(trouble))).collect();
        for (pod, course) in self.courses.iter().filter_map(|(id, course)| Some((pods.get(*id)?, course))) {
            let is_new = |workload: &&Workload| self.records.get(workload).is_some_and(|it| it.age != Age::Old);
            let why = pod.trouble().map(reason).or_else(|| course.is_looping(None).then(|| "keeps restarting".into()));
            failing.extend(pod.workload.as_ref().filter(is_new).zip(why));
        }
        failing.into_iter().map(|(workload, why)| format!("{workload} ({why})")).collect()
    }
}

/// A pod that stands for itself succeeds nothing: each node that joins brings its static pods.
fn may_be_a_successor(workload: &Workload) -> bool {
    workload.namespace() == SYSTEM_NAMESPACE && workload.kind() != "Pod"
}
