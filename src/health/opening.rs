//! The two ways to open a ledger: with a new baseline, or from the stored one of a run that did not end with 0.

use super::course::Course;
use super::record::Age;
use super::{Ledger, Proof, SYSTEM_NAMESPACE, Unit, WELL_AFTER};
use crate::objects::{Budgets, Name, Node, PodHealth, PodIndex, Workload};
use crate::policy::work;
use crate::report::Phase;
use crate::state::{Baseline, Entry, Excuse, NodeSet, Replicas};
use jiff::Timestamp;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// The cluster as it is when the ledger is opened.
pub struct Present<'a> {
    pub pods: &'a PodIndex,
    pub budgets: &'a Budgets,
    /// Sorted by name.
    pub nodes: Vec<&'a Node>,
    /// Those of the run, each as `namespace/name`.
    pub plans: BTreeSet<String>,
    /// What `--accept` names.
    pub accepted: BTreeSet<String>,
    /// The same run has taken the nodes through an earlier version of its route.
    pub is_later_hop: bool,
    pub wall: Timestamp,
    pub now: Duration,
}

/// Whatever is unwell now is excused, but for what was well when the turn of a `listed` node began.
pub fn open<'e>(listed: impl Iterator<Item = &'e Entry>, present: &Present) -> Ledger {
    // Objects have the API server's time, which may be ahead of ours.
    let time = present.pods.newest().max(present.nodes.iter().map(|node| node.created).max()).max(Some(present.wall));
    let (plans, accepted) = (present.plans.clone(), present.accepted.clone());
    let mut ledger = Ledger::new(Baseline { time, plans, accepted, serial: 1, ..Baseline::default() });
    let mut static_pods: BTreeMap<String, BTreeSet<Name>> = BTreeMap::new();
    let pods = services(&mut ledger, present);
    let is_looping = |pod: &PodHealth| first_course(pod, present, false).is_some_and(|course| course.was_looping);
    let looping: BTreeSet<_> = pods.iter().filter(|it| is_looping(it.1)).map(|(of, pod)| (*of, pod.template)).collect();
    for &(workload, pod) in &pods {
        // A young pod counts as well, unless it may only be before the crash that its siblings keep having.
        let course = first_course(pod, present, false)
            .map(|course| Course {
                was_looping: course.was_looping || pod.is_ready() && looping.contains(&(workload, pod.template)),
                ..course
            })
            .filter(|course| !pod.is_ready() || course.was_looping);
        if course.is_none() {
            ledger.expect(&Unit::on(workload, &pod.node), 0, Some(pod.template));
            if let Some(stem) = pod.name.strip_suffix(&format!("-{}", pod.node)).filter(|_| pod.is_static) {
                static_pods.entry(format!("{}/{stem}", workload.namespace())).or_default().insert(pod.node.clone());
            } else if workload.namespace() == SYSTEM_NAMESPACE && workload.kind() != "Pod" && pod.owner_api.is_none() {
                ledger.baseline.system.insert(workload.clone());
            }
        }
        ledger.put_in(pod, course, Age::Old);
    }
    let nodes = || present.nodes.iter().map(|node| &node.name);
    ledger.baseline.static_pods = static_pods.into_iter().map(|(pod, on)| (pod, NodeSet::new(on, nodes()))).collect();
    let listed: Vec<&Entry> = listed.collect();
    let whole = listed.iter().flat_map(|entry| held_to(entry)).filter(|(_, had)| had.not_ready == 0);
    let whole: BTreeSet<Unit> = whole.map(|(unit, _)| unit).collect();
    excuse_as_they_are(&mut ledger, |unit| !whole.contains(unit));
    expect_listed(&mut ledger, listed);
    mark_only_starting(&mut ledger, &pods);
    refresh_all(&mut ledger, present.now);
    ledger
}

/// What has no excuse was well, unless it is younger than the baseline. `listed` are the nodes in their turn.
pub fn resume<'e>(stored: &Baseline, listed: impl Iterator<Item = &'e Entry>, present: &Present) -> Ledger {
    let mut ledger = Ledger::new(stored.clone());
    ledger.baseline.accepted.extend(present.accepted.iter().cloned());
    ledger.baseline.serial += u64::from(ledger.baseline.accepted != stored.accepted);
    let (pods, listed) = (services(&mut ledger, present), Vec::from_iter(listed));
    let is_retry = !present.is_later_hop && listed.iter().all(|entry| entry.phase == Phase::Failed);
    let newcomers = if is_retry { ready_newcomers(&pods, stored, present) } else { BTreeSet::new() };
    for (workload, pod) in &pods {
        let unit = Unit::on(workload, pod.home());
        let is_excused = [0, pod.template].iter().any(|it| stored.unwell.contains_key(&(unit.fingerprint() ^ it)));
        let was_there = stored.predates(pod.created) && !may_be_a_replacement(workload, pod, stored, &listed)
            || newcomers.contains(workload);
        let was_well = was_there && !is_excused && !stored.may_lack(unit.fingerprint());
        let course = first_course(pod, present, was_well).filter(|course| !was_well || !course.is_calm());
        let is_vouched_for = was_well && !pod.home().is_empty() || course.is_none() && stored.predates(pod.created);
        ledger.put_in(pod, course, Age::Unknown);
        if is_vouched_for || is_excused {
            ledger.expect(&unit, 0, is_vouched_for.then_some(pod.template));
        }
    }
    excuse_as_they_are(&mut ledger, |unit| stored.may_lack(unit.fingerprint()));
    expect_listed(&mut ledger, listed);
    expect_system(&mut ledger, stored, present);
    for (workload, ready) in &stored.left_short {
        ledger.expect(&Unit::whole(workload), *ready, None);
    }
    // A pod that has a node, of a template that ran well, stands for one that was Ready.
    let mut counts: BTreeMap<Unit, u32> = BTreeMap::new();
    for (workload, pod) in pods.iter().filter(|(_, pod)| !pod.home().is_empty()) {
        let ran_well = ledger.records.get(workload).is_some_and(|record| record.is_unchanged(pod.template));
        let is_on_new_node =
            workload.is_pinned() && !stored.predates(pod.created) && !has_old_node(pod, stored, present);
        *counts.entry(Unit::on(workload, pod.home())).or_default() += u32::from(ran_well && !is_on_new_node);
    }
    for (unit, ready) in counts.into_iter().filter(|(_, ready)| *ready > 0) {
        ledger.expect(&unit, ready, None);
    }
    let marks: Vec<(&str, &str)> = stored.marks.iter().filter_map(|mark| mark.split_once('=')).collect();
    let is_marked = |node: &&&Node| node.labels.iter().chain(node.annotations.iter()).any(|it| marks.contains(&it));
    ledger.proofs = present.nodes.iter().filter(is_marked).map(|node| (node.name.clone(), Proof::default())).collect();
    expect_later_static_pods(&mut ledger);
    mark_only_starting(&mut ledger, &pods);
    refresh_all(&mut ledger, present.now);
    ledger
}

/// What has been deployed since the last run, and serves. It counts as it would in a new baseline.
fn ready_newcomers<'a>(
    pods: &[(&'a Workload, &PodHealth)],
    stored: &Baseline,
    present: &Present,
) -> BTreeSet<&'a Workload> {
    let is_new_and_ready = |pod: &PodHealth| {
        !stored.predates(pod.created) && first_course(pod, present, false).is_none_or(|course| course.is_calm())
    };
    let others: BTreeSet<&Workload> = pods.iter().filter(|(_, pod)| !is_new_and_ready(pod)).map(|it| it.0).collect();
    pods.iter().map(|it| it.0).filter(|workload| !others.contains(workload)).collect()
}

/// Creation times are whole seconds, on another clock, so one from the first turn can seem as old as the baseline.
fn may_be_a_replacement(workload: &Workload, pod: &PodHealth, stored: &Baseline, listed: &[&Entry]) -> bool {
    let is_as_old = stored.time.is_some_and(|time| time.as_second() == pod.created.as_second());
    let mut turns = listed.iter().flat_map(|entry| &entry.baseline).filter(|it| it.workloads.contains_key(workload));
    let follows_eviction = turns.any(|before| is_as_old || Some(pod.created) > before.newest_pod)
        || is_as_old && stored.left_short.contains_key(workload);
    !pod.is_ready() && !workload.is_pinned() && follows_eviction
}

/// The units that had pods on a listed node, each as it was then.
fn held_to(entry: &Entry) -> impl Iterator<Item = (Unit, &Replicas)> {
    let workloads = entry.baseline.iter().flat_map(|before| &before.workloads);
    workloads.map(|(workload, had)| (Unit::on(workload, &entry.node), had))
}

fn expect_listed<'e>(ledger: &mut Ledger, listed: impl IntoIterator<Item = &'e Entry>) {
    for entry in listed {
        ledger.admitted.insert(entry.node.clone());
        for (unit, had) in held_to(entry) {
            let is_static =
                unit.workload.kind() == "Pod" && unit.workload.as_str().ends_with(&format!("-{}", entry.node));
            ledger.expect(&unit, if unit.node.is_some() { 1 } else { had.ready }, Some(had.template)).is_static |=
                is_static;
        }
    }
}

/// The live pods that do not run to an end. The ledger is told of those that do.
fn services<'a>(ledger: &mut Ledger, present: &Present<'a>) -> Vec<(&'a Workload, &'a PodHealth)> {
    let mut services = Vec::new();
    for pod in present.pods.all().filter(|pod| pod.is_live()) {
        if !work::runs_to_an_end(pod, present.budgets) {
            services.extend(pod.workload.as_ref().map(|workload| (workload, pod)));
        } else if ledger.baseline.predates(pod.created) {
            ledger.work.insert(pod.id);
        } else {
            ledger.observe_work(pod);
        }
    }
    services
}

/// `None` for a pod whose own status shows that it is well.
fn first_course(pod: &PodHealth, Present { wall, now, .. }: &Present, has_been_well: bool) -> Option<Course> {
    let ago = |time: Timestamp| Duration::try_from(wall.duration_since(time)).unwrap_or_default();
    let left = WELL_AFTER.saturating_sub(ago(pod.started.max(pod.since).unwrap_or(pod.created)));
    let has_restarted = pod.restarts > 0 && (!pod.is_ready() || pod.started.is_none_or(|time| ago(time) < WELL_AFTER));
    (!pod.is_ready() || !left.is_zero()).then(|| Course {
        well_at: pod.is_ready().then(|| *now + left),
        restarts: if has_restarted { vec![*now] } else { Vec::new() },
        first_restart: has_restarted.then_some(*now),
        was_looping: has_restarted && pod.restarts >= 2,
        has_been_ready: has_been_well || pod.is_ready(),
        ..Course::begin(*now, has_been_well)
    })
}

fn excuse_as_they_are(ledger: &mut Ledger, is_chosen: impl Fn(&Unit) -> bool) {
    for (unit, standing) in ledger.units.iter_mut().filter(|(unit, it)| !it.shaky.is_empty() && is_chosen(unit)) {
        let excuse = Excuse { ready: standing.well, failing: standing.placed };
        standing.excuse = Some(excuse);
        ledger.baseline.unwell.insert(unit.fingerprint(), excuse);
        if let Some(record) = ledger.records.get_mut(&unit.workload) {
            record.age = Age::Old;
        }
    }
}

/// Not of a workload that has a pod with a fault anywhere, since the others may only be before theirs.
fn mark_only_starting(ledger: &mut Ledger, pods: &[(&Workload, &PodHealth)]) {
    let Ledger { baseline, courses, units, .. } = ledger;
    let was_starting = |pod: &PodHealth| {
        baseline.time.is_some_and(|time| pod.created <= time && pod.was_young(time)) && pod.has_clean_record()
    };
    let unwell = pods.iter().filter(|(_, pod)| courses.contains_key(&pod.id));
    let (starting, others): (Vec<_>, Vec<_>) = unwell.partition(|(_, pod)| was_starting(pod));
    let others: BTreeSet<&Workload> = others.into_iter().map(|&(workload, _)| workload).collect();
    for &(workload, pod) in starting.into_iter().filter(|&(workload, _)| !others.contains(workload)) {
        if let Some(standing) = units.get_mut(&Unit::on(workload, pod.home())) {
            standing.is_only_starting = standing.excuse.is_some();
        }
    }
}

/// Static pods and the workloads of `kube-system` are missed even if no pod of theirs is left.
fn expect_system(ledger: &mut Ledger, stored: &Baseline, present: &Present) {
    for workload in &stored.system {
        if !ledger.records.contains_key(workload) {
            ledger.expect(&Unit::whole(workload), 1, None);
        }
    }
    for (path, nodes) in &stored.static_pods {
        let Some((namespace, stem)) = path.split_once('/') else { continue };
        for node in present.nodes.iter().filter(|node| stored.predates(node.created) && nodes.contains(&node.name)) {
            let workload = Workload::new("Pod", namespace, &format!("{stem}-{}", node.name));
            ledger.expect(&Unit::on(&workload, &node.name), 1, Some(0)).is_static = true;
        }
    }
}

/// Not of a node that is gone, or has been built anew under its name.
fn expect_later_static_pods(ledger: &mut Ledger) {
    let Ledger { baseline, proofs, admitted, .. } = ledger;
    baseline.later_static_pods.retain(|_, node| proofs.contains_key(node) || admitted.contains(node));
    for (workload, node) in baseline.later_static_pods.clone() {
        ledger.expect(&Unit::on(&workload, &node), 1, Some(0)).is_static = true;
    }
}

fn has_old_node(pod: &PodHealth, stored: &Baseline, present: &Present) -> bool {
    let found = present.nodes.binary_search_by(|node| node.name.cmp(pod.home()));
    found.ok().and_then(|place| present.nodes.get(place)).is_some_and(|node| stored.predates(node.created))
}

fn refresh_all(ledger: &mut Ledger, now: Duration) {
    for unit in ledger.units.keys().cloned().collect::<Vec<_>>() {
        ledger.refresh(&unit, now);
    }
}
