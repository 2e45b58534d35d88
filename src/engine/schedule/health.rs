//! Puts the run's questions to the judge of health: whether a node may start, has recovered, or the plan may end.

use crate::engine::inventory::{HealthNews, OwnChange};
use crate::engine::io::work_queue::WorkKey;
use crate::engine::lookups::gates::Readings;
use crate::engine::view::{Mode, RolloutParts, View};
use crate::engine::{Call, Reply};
use crate::health::{self, Blame, Finding, Ledger, Place, Proof, Role, Scope, Turn, Unit, Verdict};
use crate::objects::{Name, Node, PodHealth, Workload, keys};
use crate::policy::{removal, work};
use crate::report::{Event, NodeResult, Notice, Phase, Unwell};
use crate::state::{Entry, NodeBaseline};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

/// For the baselines of all listed nodes. The rest of a ConfigMap's megabyte is for the fullest list.
pub const BASELINE_BYTES: usize = 300_000;
/// Time alone changes a verdict, with no event to tell of it.
pub const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// The baseline waits this long for pods that are merely starting, so that they count.
const BRIEFLY: Duration = Duration::from_secs(15);
/// A failing pod that is deleted has a successor within this time.
const BETWEEN_PODS: Duration = Duration::from_secs(3);

pub enum Clearance {
    Clear,
    /// An answer is on its way.
    Unknown,
    Held(Unwell),
}

/// What a plan has told of already, so that it is said once.
#[derive(Default)]
pub struct HealthNotices {
    units: BTreeSet<Unit>,
    owners: BTreeSet<Workload>,
    lasting: BTreeSet<String>,
    awaits_baseline_since: Option<Duration>,
    /// When anything but a starting pod last held the plan.
    held_at: Option<Duration>,
}

/// Whether any new node may start. The plan has had nothing in flight since `stalled`, if at all.
pub fn clearance(stalled: Option<Duration>, view: View, parts: &mut RolloutParts) -> Clearance {
    if view.rules.settings.watches_health() && view.inventory.ledger().is_none() {
        take_baseline(view, parts);
        return Clearance::Unknown;
    }
    match of_workloads(stalled, view, parts) {
        of_workloads if view.rules.gates.is_empty() => of_workloads,
        of_workloads => with_readings(of_workloads, Readings::closed_gate, view, parts),
    }
}

/// Whether the plan may end. An operator's new problem speaks against that, and a gate does not.
pub fn at_the_end(stalled: Option<Duration>, view: View, parts: &mut RolloutParts) -> Clearance {
    let of_workloads = of_workloads(stalled, view, parts);
    let is_judged = view.mode == Mode::RollOut && view.inventory.ledger().is_some() && !parts.demands.is_fixed();
    if is_judged && view.rules.gates.iter().any(|gate| gate.is_operator()) {
        return with_readings(of_workloads, |_| None, view, parts);
    }
    of_workloads
}

fn with_readings(
    of_workloads: Clearance,
    closed_gate: fn(&Readings) -> Option<Unwell>,
    view: View,
    parts: &mut RolloutParts,
) -> Clearance {
    if matches!(of_workloads, Clearance::Held(_)) {
        return of_workloads;
    }
    let Some(readings) = parts.gates.read(Duration::ZERO, WorkKey::Admission, view, &mut parts.out) else {
        return Clearance::Unknown;
    };
    match closed_gate(readings).or_else(|| Some(readings.new_problem(view.inventory.ledger())?.0)) {
        Some(unwell) => Clearance::Held(unwell),
        None if readings.is_fresh(view) => of_workloads,
        None => Clearance::Unknown,
    }
}

fn take_baseline(view: View, parts: &mut RolloutParts) {
    let since = *parts.notices.awaits_baseline_since.get_or_insert(view.now.active);
    let deadline = since + BRIEFLY.min(view.rules.settings.health_timeout());
    let is_starting = |pod: &PodHealth| {
        pod.was_young(view.now.wall) && pod.has_clean_record() && !work::runs_to_an_end(pod, view.inventory.budgets())
    };
    if view.now.active < deadline && !parts.demands.is_fixed() && view.inventory.pods().not_ready().any(is_starting) {
        parts.out.queue.wake_at(WorkKey::Admission, deadline);
    } else {
        parts.out.own_changes.push(OwnChange::TakeBaseline);
    }
}

/// What the workloads have against the next node, or against the plan's end.
fn of_workloads(stalled: Option<Duration>, view: View, parts: &mut RolloutParts) -> Clearance {
    let verdict = judge_all(view, parts);
    for finding in verdict.findings.iter().filter(|it| it.blame == Blame::Nobody && it.is_firm()) {
        if finding.unit.as_ref().is_some_and(|unit| parts.notices.units.insert(unit.clone())) {
            parts.out.tell(Event::Notice(Notice::Unrelated(finding.unwell.clone().into())));
        }
    }
    // Beside a turn, pods are on their way all the time.
    let is_alone = view.in_flight(&parts.slots).next().is_none();
    let holds = |it: &Finding| matches!(it.blame, Blame::Run | Blame::Turn(_)) && (is_alone || it.is_firm());
    let (now, limit) = (view.now.active, view.rules.settings.health_timeout());
    if verdict.findings.iter().any(|it| holds(it) && !it.is_only_starting()) && !parts.demands.is_fixed() {
        parts.notices.held_at = Some(now);
    }
    match verdict.worst(holds, stalled.unwrap_or(now).max(parts.notices.held_at.unwrap_or_default()), limit, now) {
        Some((unwell, _)) => {
            parts.out.queue.wake_at(WorkKey::Admission, now + LOOK_AGAIN);
            Clearance::Held(unwell)
        }
        None if parts.notices.held_at.is_some_and(|then| now < then + BETWEEN_PODS) => {
            parts.out.queue.wake_at(WorkKey::Admission, now + LOOK_AGAIN);
            Clearance::Unknown
        }
        None if verdict.is_incomplete => Clearance::Unknown,
        None => Clearance::Clear,
    }
}

/// Whether what has held a plan since `stalled` has had its time. Several short problems never add up to a long one.
pub fn is_overdue(unwell: &Unwell, stalled: Duration, view: View, parts: &mut RolloutParts) -> bool {
    let (now, limit) = (view.now.active, view.rules.settings.health_timeout());
    parts.out.queue.wake_at(WorkKey::Admission, now + LOOK_AGAIN);
    let of_operator = parts.gates.last().and_then(|readings| readings.new_problem(view.inventory.ledger()));
    match (unwell, of_operator) {
        (Unwell::Operator { .. }, Some((_, since))) => now >= since.max(stalled) + limit,
        _ if unwell.is_gate() => now >= stalled + limit,
        _ => {
            judge_all(view, parts).findings.iter().any(|it| it.unwell == *unwell && it.is_overdue(stalled, limit, now))
        }
    }
}

/// A workload that a failed node has left short must not lose another pod.
pub fn held_by_failed_node(node: &Node, view: View, parts: &mut RolloutParts) -> Option<Unwell> {
    if !turns(None, view, parts).iter().any(|turn| turn.role == Role::Held) {
        return None;
    }
    let verdict = ask(|ledger, scope| health::judge(&units_on(&node.name, view), ledger, scope), None, view, parts);
    let is_held =
        |it: &Finding| matches!(&it.blame, Blame::Held(failed) if !view.rules.settings.skip.contains(&**failed));
    verdict.findings.into_iter().find(is_held).map(|finding| finding.unwell)
}

fn judge_all(view: View, parts: &mut RolloutParts) -> Verdict {
    if view.mode != Mode::RollOut {
        return Verdict::default();
    }
    let mut verdict = ask(health::judge_cluster, None, view, parts);
    if !view.rules.watches_pods {
        verdict.findings.retain(|finding| finding.unit.is_none());
    }
    // In a forecast no pod moves, so only one that fails where it is will go on doing so.
    if parts.demands.is_fixed() {
        verdict.findings.retain(|it| matches!(it.unwell.symptom(), Unwell::Pod { trouble: Some(_), .. }));
    }
    verdict
}

/// Of what the node had, and of what has come to it since. Pods that it cannot take back are excused here.
pub fn judge_turn(entry: &Entry, proof: Proof, view: View, parts: &mut RolloutParts) -> Verdict {
    if !view.rules.watches_pods {
        return Verdict::default();
    }
    let mut units = units_on(&entry.node, view);
    units.extend(entry.baseline.iter().flat_map(|it| it.workloads.keys()).map(|it| Unit::on(it, &entry.node)));
    let verdict = ask(|ledger, scope| health::judge(&units, ledger, scope), Some((entry, proof)), view, parts);
    for Finding { unit, unwell, blame, .. } in &verdict.findings {
        let Some(unit) = unit else { continue };
        let (node, unwell) = (entry.node.clone(), Box::new(unwell.clone()));
        let notice = match blame {
            Blame::Cordon(of) if *of == node => Notice::Excused { node, unwell },
            Blame::Backlog(of) if *of == node => Notice::RoomTaken { node, unwell },
            _ => continue,
        };
        excuse(unit, entry, view, parts);
        if parts.notices.units.insert(unit.clone()) {
            parts.out.tell(Event::Notice(notice));
        }
    }
    verdict
}

/// With those whose pod belongs there, and is missing or does not fit.
fn units_on(node: &Name, view: View) -> BTreeSet<Unit> {
    let suspects = view.inventory.ledger().into_iter().flat_map(Ledger::suspects);
    let pinned = suspects.filter(|unit| unit.node.as_ref() == Some(node)).cloned();
    view.inventory.pods().on(node).map(|(workload, _)| Unit::on(workload, node)).chain(pinned).collect()
}

/// `own` is the turn that asks. The list does not have its latest entry.
fn ask(
    judge: impl FnOnce(&Ledger, &Scope) -> Verdict,
    own: Option<(&Entry, Proof)>,
    view: View,
    parts: &mut RolloutParts,
) -> Verdict {
    let Some(ledger) = view.inventory.ledger().filter(|_| view.rules.settings.watches_health()) else {
        return Verdict::default();
    };
    let verdict = judge(ledger, &scope(own, view, parts));
    for (workload, api) in &verdict.to_read {
        let key = WorkKey::Owner(workload.clone());
        if !parts.out.queue.is_asking(&key) && !parts.out.has_news_of(workload) {
            parts.out.ask(key, Call::ReadOwner(workload.clone(), api.clone()));
        }
    }
    verdict
}

pub fn note_owner(workload: Workload, reply: Option<Reply>, view: View, parts: &mut RolloutParts) {
    let Some(Reply::ReadOwner(owner)) = reply else { return };
    if let Err(error) = &owner
        && parts.notices.owners.insert(workload.clone())
    {
        parts.out.tell(Event::Notice(Notice::OwnerNotChecked { workload: workload.clone(), error: error.clone() }));
    }
    let mut spec = owner.unwrap_or_default();
    let (turns, mut unselected) = (turns(None, view, parts), BTreeSet::new());
    let units = view.inventory.ledger().into_iter().flat_map(Ledger::suspects).filter(|it| it.workload == workload);
    for name in units.filter_map(|unit| unit.node.as_ref()) {
        let node = view.inventory.node(name);
        if node.is_some_and(|node| spec.selects(node)) {
            continue;
        }
        // A node that loses the label in its turn has lost the pod, and nobody has moved the DaemonSet.
        let before = turns.iter().find(|turn| turn.entry.node == *name).and_then(|turn| turn.before());
        match node.zip(before).and_then(|(node, before)| health::node::lost_label(node, before, &spec)) {
            Some(key) => spec.refusal = Some(format!("{name} has lost the label {key}")),
            None => _ = unselected.insert(name.clone()),
        }
    }
    parts.out.tell_ledger(HealthNews::Owner { workload, spec, unselected });
}

pub fn tell_of_lasting(view: View, parts: &mut RolloutParts) {
    let lasting = parts.gates.last().zip(view.inventory.ledger()).map(|(readings, ledger)| readings.lasting(ledger));
    for unwell in lasting.into_iter().flatten() {
        if parts.notices.lasting.insert(unwell.to_string()) {
            parts.out.tell(Event::Notice(Notice::Lasting(unwell.into())));
        }
    }
}

fn turns<'a>(own: Option<&'a Entry>, view: View<'a>, parts: &'a RolloutParts) -> Vec<Turn<'a>> {
    let role = |entry: &Entry, is_running: bool| match entry.phase {
        phase if phase == Phase::Failed || !is_running => Role::Held,
        phase if phase.follows_uncordon() => Role::Judged,
        _ => Role::Out,
    };
    let listed = parts.slots.list().entries().iter().filter(|entry| own.is_none_or(|own| own.node != entry.node));
    let mut turns: Vec<Turn> = listed.chain(own).map(|entry| Turn { entry, role: role(entry, true) }).collect();
    for entry in view.inventory.other_lists(&view.rules.id).flat_map(|(_, list)| list.entries()) {
        turns.push(Turn { entry, role: role(entry, view.inventory.is_in_other_turn(&entry.node, &view.rules.id)) });
    }
    turns
}

fn scope<'a>(own: Option<(&'a Entry, Proof)>, view: View<'a>, parts: &'a RolloutParts) -> Scope<'a> {
    let (inventory, settings, now) = (view.inventory, &view.rules.settings, view.now.active);
    let turns = turns(own.map(|(entry, _)| entry), view, parts);
    let listed = turns.clone();
    let place = move |name: &str| {
        let Some(node) = inventory.node(name).filter(|node| node.ready) else { return Place::Away };
        if removal::is_announced(node) {
            return Place::Leaving;
        }
        let proof = inventory.ledger().and_then(|ledger| ledger.proof(name));
        // The ledger hears of a proof only after this step.
        let just_now = Proof { at: now, has_rebooted: false };
        match (own.filter(|(own, _)| *own.node == *name), listed.iter().find(|turn| *turn.entry.node == *name)) {
            (Some((_, proof)), _) => Place::Judged(proof),
            _ if settings.skip.contains(name) => Place::Away,
            (_, Some(turn)) if turn.role == Role::Judged => Place::Judged(proof.unwrap_or(just_now)),
            // What is wrong on a node that is still to be rolled back is the very reason for the run.
            (_, turn) if settings.rolls_back && (turn.is_some() || !view.rules.has_arrived(node)) => Place::Away,
            (_, Some(turn)) if turn.role == Role::Held && parts.slots.list().contains(name) => {
                Place::Upgraded(proof.unwrap_or_default())
            }
            _ if parts.slots.list().contains(name) || inventory.claim_on(node, &view.rules.id).is_some() => Place::Away,
            _ if parts.results.of(name) == Some(NodeResult::Upgraded) => Place::Upgraded(proof.unwrap_or_default()),
            _ => proof.map_or(Place::Untouched, Place::Upgraded),
        }
    };
    let (pods, budgets, health_timeout) = (inventory.pods(), inventory.budgets(), settings.health_timeout());
    let (placement, place) = (inventory.placement(), Box::new(place));
    Scope { pods, budgets, placement, turns, place, now, settle: settings.settle, health_timeout }
}

/// Nothing that holds the run is there, so whatever is unwell on the node is not the run's doing. Neither is what is
/// unwell anywhere before the first server of a Kubernetes upgrade.
pub fn note_admission(entry: &Entry, view: View, parts: &mut RolloutParts) {
    let Some(ledger) = view.inventory.ledger() else { return };
    let is_server = view.rules.servers_version.is_some() && !entry.roles.is_worker();
    let mut units = units_on(&entry.node, view);
    if is_server && ledger.baseline().server.is_none() {
        // A node in its turn answers for its own pods.
        let listed: BTreeSet<&Name> = turns(None, view, parts).iter().map(|turn| &turn.entry.node).collect();
        let is_listed = |unit: &&Unit| unit.node.as_ref().is_some_and(|node| listed.contains(node));
        units.extend(ledger.suspects().filter(|unit| !is_listed(unit)).cloned());
    }
    // A Job that has succeeded before the admission may be the cause.
    for unit in ledger.suspects_among(&units).filter(|_| entry.harvested.is_none()) {
        excuse(unit, entry, view, parts);
    }
    tell_counts(entry, parts);
    let mark = match &entry.rerun {
        Some(id) => format!("{}={id}", keys::rerun(&view.rules.id.name)),
        None => format!("{}={}", view.rules.done_key, entry.hash),
    };
    parts.out.tell_ledger(HealthNews::Admitted { node: entry.node.clone(), mark, is_server });
}

/// The node leaves the list without being judged, so the run itself answers for what its drain has evicted.
pub fn note_call_off(entry: &Entry, view: View, parts: &mut RolloutParts) {
    let (turn, drains) = (Turn { entry, role: Role::Out }, view.rules.drain.is_some());
    for (workload, had) in entry.baseline.iter().filter(|_| drains).flat_map(|before| &before.workloads) {
        if !workload.is_pinned() && turn.gone(workload, view.inventory.pods()) > 0 {
            parts.out.tell_ledger(HealthNews::LeftShort(workload.clone(), had.ready));
            // The ledger hears of it only after this step, and no node may start before that.
            parts.notices.held_at = Some(view.now.active);
        }
    }
}

fn excuse(unit: &Unit, entry: &Entry, view: View, parts: &mut RolloutParts) {
    let others = turns(None, view, parts).into_iter().filter(|it| unit.node.is_none() && it.entry.node != entry.node);
    let owed = others.map(|turn| turn.gone(&unit.workload, view.inventory.pods())).sum();
    parts.out.tell_ledger(HealthNews::Excuse(unit.clone(), owed));
}

fn tell_counts(entry: &Entry, parts: &mut RolloutParts) {
    for (workload, had) in entry.baseline.iter().flat_map(|before| &before.workloads) {
        parts.out.tell_ledger(HealthNews::InTurn(Unit::on(workload, &entry.node), had.ready));
    }
}

pub fn baseline_of(node: &Node, view: View) -> Option<NodeBaseline> {
    let inventory = view.inventory;
    let ledger = inventory.ledger().filter(|_| view.rules.watches_pods);
    let baseline = || health::node::baseline(node, inventory.drivers(&node.name), ledger, inventory.pods());
    view.rules.settings.watches_health().then(baseline)
}

/// Adds the pods that have come to a listed node since its admission, before its first upgrade disturbs them.
pub fn add_newcomers(entry: &mut Entry, view: View, parts: &mut RolloutParts) {
    let fresh = view.node_of(entry).and_then(|node| baseline_of(node, view)).filter(|_| !entry.must_stay_listed());
    let Some((mut fresh, known)) = fresh.zip(entry.baseline.as_mut()) else { return };
    fresh.workloads.retain(|workload, now| known.workloads.get(workload).is_none_or(|then| then.here < now.here));
    if !fresh.workloads.is_empty() && baseline_bytes(parts) + fresh.bytes() <= BASELINE_BYTES {
        let known = Rc::make_mut(known);
        known.workloads.extend(fresh.workloads);
        (known.started, known.newest_pod) = (fresh.started.max(known.started), fresh.newest_pod);
        tell_counts(entry, parts);
    }
}

pub fn baseline_bytes(parts: &RolloutParts) -> usize {
    parts.slots.list().entries().iter().flat_map(|entry| &entry.baseline).map(|baseline| baseline.bytes()).sum()
}
