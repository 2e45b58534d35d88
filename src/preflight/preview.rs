//! Puts the plans in order, forecasts each on what the last one leaves, and runs every check.

use super::checks::{self, Subject};
use super::drains::{self, Drains};
use super::{Check, Finding, Inquiry, Presence, Snapshot};
use crate::objects::{Name, Node, Pod};
use crate::plan::{Companion, CompanionKind, ObjectName, PlanId, Severity, Target};
use crate::rollout::{Duty, Forecast, Limits, Reason, Rules, Scene, Scope, Stage, State, StoredState, World, forecast};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// What the flags ask for.
#[derive(Clone, Default)]
pub struct Wishes {
    pub limits: Limits,
    pub scope: Scope,
    pub rerun: bool,
    pub allow: BTreeSet<Check>,
    /// Read-only credentials are a fault in a run, but not in a preview.
    pub will_apply: bool,
}

pub struct Preview {
    /// In the order in which they run.
    pub plans: Vec<PlanPreview>,
    pub findings: Vec<Finding>,
    pub creations: Vec<Creation>,
}

pub struct PlanPreview {
    pub target: Rc<Target>,
    pub rules: Rules,
    pub forecast: Forecast,
    pub scene: Scene,
    pub pods: BTreeMap<Name, PodFates>,
    pub has_seen_pods: bool,
    /// It holds nodes from an earlier run, and a plan before it has work to do.
    pub settles_first: bool,
    /// Jobs of ours that are off the list, and go first.
    pub out_of_turn: Vec<Name>,
    /// The nodes that an earlier run of this very rollout has left on the list, and whether each has failed.
    pub listed: BTreeMap<Name, bool>,
}

/// Each as `namespace/name`.
#[derive(Default, serde::Serialize)]
pub struct PodFates {
    pub evict: Vec<String>,
    pub leave: Vec<String>,
    pub refuse: Vec<String>,
}

/// What a run makes or changes before its first node.
#[derive(Clone)]
pub enum Creation {
    Namespace(String),
    Create(Companion),
    Update(Companion),
}

impl std::fmt::Display for Creation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Namespace(name) => write!(f, "create Namespace {name} (Pod Security: privileged)"),
            Self::Create(object) if object.kind == CompanionKind::ServiceAccount => {
                write!(f, "create {} (no rights)", object.title())
            }
            Self::Create(object) => write!(f, "create {}", object.title()),
            Self::Update(object) => write!(f, "update {} to what the file has", object.title()),
        }
    }
}

impl Preview {
    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// What a refused run may still do for the nodes on its lists (G7).
    pub fn duty_despite_refusal(&self) -> Option<Duty> {
        let listed = || self.plans.iter().flat_map(|plan| &plan.listed);
        let mut errors = self.findings.iter().filter(|finding| finding.is_error());
        if listed().next().is_none() || errors.clone().any(|finding| finding.check == Check::Rbac) {
            return None;
        }
        let is_about_others =
            |finding: &Finding| !finding.nodes.is_empty() && !listed().any(|(node, _)| finding.nodes.contains(node));
        if self.creations.is_empty() && errors.all(is_about_others) {
            return Some(Duty::FinishListed);
        }
        listed().any(|(_, has_failed)| !has_failed).then_some(Duty::Settle)
    }

    pub fn has_work(&self) -> bool {
        let has_work = |plan: &PlanPreview| {
            !plan.out_of_turn.is_empty()
                || plan.listed.keys().any(|node| plan.forecast.prospects.iter().all(|p| p.node.name != *node))
                || !plan.forecast.handed_back.is_empty()
                || plan.forecast.prospects.iter().any(|p| p.reason <= Reason::AlreadyAtVersion)
        };
        !self.creations.is_empty() || self.plans.iter().any(has_work)
    }
}

pub fn preview(inquiry: &Inquiry, snapshot: &Snapshot, states: &[StoredState], wishes: &Wishes) -> Preview {
    let (mut plans, mut findings) = (Vec::new(), Vec::new());
    let (mut nodes, mut states) = (snapshot.nodes.clone(), states.to_vec());
    let mut jobs = snapshot.jobs.clone().unwrap_or_default();
    let no_budgets = Default::default();
    let ordered = in_order(inquiry.targets, &nodes);
    for (index, target) in ordered.iter().cloned().enumerate() {
        let id = &target.plan.id;
        let state = state_of(&states, id);
        let rules = rules_for(&target, &state, snapshot, wishes);
        let mut drains = target.plan.drain.as_ref().map(|drain| drains::survey(drain, snapshot)).unwrap_or_default();
        drains.scene.ready = snapshot.nodes.iter().filter(|node| node.ready).map(|node| node.name.clone()).collect();
        drains.scene.is_unfinished = !state.finished && state.hash == target.hash;
        let settling =
            ordered.iter().skip(index + 1).flat_map(|later| unsettled(&later.plan.id, &states, &nodes)).collect();
        let settles_first = !unsettled(id, &states, &nodes).is_empty()
            && plans.iter().any(|earlier: &PlanPreview| earlier.forecast.candidates().next().is_some());
        let budgets = snapshot.workloads.budgets.as_ref().unwrap_or(&no_budgets);
        let world = World { nodes: &nodes, jobs: &jobs, states: &states, budgets, settling, now: snapshot.taken };
        let mut forecast = forecast(&rules, state.clone(), drains.scene.clone(), &world);
        let subject = Subject {
            target: &target,
            rules: &rules,
            state: &state,
            nodes: &nodes,
            forecast: &forecast,
            drains: &drains,
            snapshot,
            inquiry,
        };
        findings.extend(
            checks::of_plan(&subject).into_iter().map(|finding| Finding { plan: Some(id.name.clone()), ..finding }),
        );

        let is_ours = |job: &crate::objects::Job| rules.owns(job);
        let strays = jobs
            .iter()
            .filter(|job| is_ours(job) && job.end.is_none() && !job.dormant && !state.applying.contains(&job.node));
        let out_of_turn = strays.map(|job| job.name.clone()).collect();
        // The next plan finds this one finished.
        jobs.retain(|job| !is_ours(job));
        states.retain(|stored| stored.plan != *id);
        nodes = std::mem::take(&mut forecast.afterwards);
        let entries = state.applying.entries().iter().filter(|entry| entry.hash == target.hash);
        let needs_a_job = |entry: &crate::rollout::Entry| {
            let node = snapshot.nodes.iter().find(|node| node.name == entry.node);
            entry.phase == Stage::Failed && !node.is_some_and(|node| rules.may_judge_again(entry, node))
        };
        plans.push(PlanPreview {
            listed: entries.map(|entry| (entry.node.clone(), needs_a_job(entry))).collect(),
            settles_first,
            has_seen_pods: snapshot.workloads.pods.is_ok(),
            pods: pod_fates(&drains, &forecast),
            scene: drains.scene,
            out_of_turn,
            target,
            rules,
            forecast,
        });
    }
    findings.extend(checks::of_run(&plans, inquiry, snapshot, wishes));
    // One check that was not made is said once, however many plans it concerns.
    let mut said = BTreeSet::new();
    findings.retain(|finding| finding.checked || said.insert((finding.check, finding.message.clone())));
    for finding in findings.iter_mut().filter(|finding| finding.is_error() && wishes.allow.contains(&finding.check)) {
        finding.severity = Severity::Warning;
    }
    findings.sort_by_key(|finding| (finding.severity, !finding.checked));
    Preview { plans, findings, creations: creations(inquiry, snapshot) }
}

fn state_of(states: &[StoredState], plan: &PlanId) -> State {
    states.iter().find(|stored| stored.plan == *plan).and_then(|stored| stored.state.clone().ok()).unwrap_or_default()
}

/// The nodes that a dead run of this plan has left listed or cordoned. Failed ones stay so until their retry.
fn unsettled(plan: &PlanId, states: &[StoredState], nodes: &[Rc<Node>]) -> Vec<Name> {
    let (list, mark) = (state_of(states, plan).applying, plan.to_string());
    let is_unsettled = |node: &&Rc<Node>| match list.get(&node.name) {
        Some(entry) => entry.failure.is_none() || (Stage::Upgrade..Stage::Failed).contains(&entry.phase),
        None => node.cordon_mark() == Some(&mark),
    };
    nodes.iter().filter(is_unsettled).map(|node| node.name.clone()).collect()
}

fn rules_for(target: &Target, state: &State, snapshot: &Snapshot, wishes: &Wishes) -> Rules {
    let mut rules = Rules::new(target, wishes.limits.clone(), wishes.scope.clone());
    rules.own_node.clone_from(&snapshot.own_node);
    // No node carries the empty id; the run makes a real one when it has the lock.
    rules.rerun =
        wishes.rerun.then(|| state.rerun_under_way(&rules.scope.fingerprint(&target.hash)).unwrap_or_default());
    rules
}

/// Declared dependencies first, then plans that select control-plane nodes, then file order.
fn in_order(targets: &[Rc<Target>], nodes: &[Rc<Node>]) -> Vec<Rc<Target>> {
    let takes_servers = |target: &Target| {
        nodes.iter().any(|node| node.is_control_plane() && target.plan.selector.matches(&node.labels))
    };
    let mut waiting = targets.to_vec();
    waiting.sort_by_cached_key(|target| !takes_servers(target));
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_free = |target: &Rc<Target>| {
            !target.plan.dependencies().any(|name| waiting.iter().any(|other| other.plan.id.name == name))
        };
        ordered.push(waiting.remove(waiting.iter().position(is_free).unwrap_or(0)));
    }
    ordered
}

fn pod_fates(drains: &Drains, forecast: &Forecast) -> BTreeMap<Name, PodFates> {
    let paths = |pods: &[&Pod]| pods.iter().map(|pod| pod.path()).collect();
    let of_candidates = forecast.candidates().filter_map(|node| drains.by_node.get_key_value(&node.name));
    of_candidates
        .map(|(node, drain)| {
            let refuse = drain.refused.iter().map(|(pod, _)| pod.path()).collect();
            (node.clone(), PodFates { evict: paths(&drain.leaving), leave: paths(&drain.staying), refuse })
        })
        .collect()
}

fn creations(inquiry: &Inquiry, snapshot: &Snapshot) -> Vec<Creation> {
    let namespaces = snapshot.namespaces.iter().filter(|(_, namespace)| matches!(namespace, Ok(None)));
    let objects =
        snapshot.objects.iter().filter_map(|(object, presence)| match (presence, inquiry.companion(object)) {
            (Ok(Presence::Absent), Some(companion)) => Some(Creation::Create(companion.clone())),
            (Ok(Presence::Differs { .. }) | Err(_), Some(companion)) => Some(Creation::Update(companion.clone())),
            (Ok(Presence::Absent), None) if object.kind == CompanionKind::ServiceAccount => {
                let ObjectName { namespace, name, .. } = object;
                Some(Creation::Create(Companion::rightless_account(namespace, name)))
            }
            _ => None,
        });
    namespaces.map(|(name, _)| Creation::Namespace(name.clone())).chain(objects).collect()
}
