//! Puts the plans in order, forecasts the run, and makes every check.

use super::checks::{self, CheckInput};
use super::creations::creations;
use super::displacement::{Displacement, Displacer};
use super::drains::{self, Drains, NodeDrain};
use super::hops::Hop;
use super::{Check, Creation, Finding, Inputs, Snapshot};
use crate::engine::{Forecast, ForecastInput, Mode, PlanInput, PreflightFacts, forecast};
use crate::objects::{Job, JobNote, Name, Pod, keys};
use crate::plan::{Severity, Target};
use crate::policy::{Rules, plan_order, promotion, proof, rollback};
use crate::report::{Outcome, Phase, PlanReport, Reason, RunReport};
use crate::state::{Entry, History, Route, StoredState};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub struct Preview {
    /// In the order in which they run.
    pub plans: Vec<PlanPreview>,
    /// Empty without `--latest`. All else here is of its first hop, but for the findings.
    pub route: Vec<Hop>,
    /// From an unfinished run.
    pub is_route_kept: bool,
    pub findings: Vec<Finding>,
    pub creations: Vec<Creation>,
    pub taken: jiff::Timestamp,
    /// How each plan would end if the run began now. The plans' own forecasts show the run as if every window and gate were open.
    pub outlook: Vec<Outcome>,
}

pub struct PlanPreview {
    pub target: Rc<Target>,
    pub rules: Rules,
    pub forecast: Forecast,
    pub facts: PreflightFacts,
    pub pods: BTreeMap<Name, PodActions>,
    /// An earlier run has noted what was unwell before this rollout, and that still counts.
    pub has_baseline: bool,
    /// What the last rollout took the nodes to, if this one goes elsewhere.
    pub earlier_version: Option<String>,
    /// What earlier runs of this very rollout were told by its Jobs.
    pub earlier_notes: BTreeMap<Name, Vec<JobNote>>,
    /// In a rollback of Kubernetes, what its nodes go back to.
    pub versions_before: BTreeSet<String>,
    /// The history shows a complete rollout of this version, and no setback since.
    pub is_proved: bool,
    /// An earlier run has left pods that `--surge` set loose.
    pub has_loose_pods: bool,
    /// An unfinished `--rerun` goes on, in place of a new one.
    pub resumes_rerun: bool,
    /// The nodes that an earlier run of this very rollout has left on the list, and whether each needs a new Job.
    pub listed: BTreeMap<Name, bool>,
}

/// Each as `namespace/name`.
#[derive(Default, serde::Serialize)]
pub struct PodActions {
    pub evict: Vec<String>,
    pub leave: Vec<String>,
    pub refuse: Vec<String>,
    /// Their replacements stay Pending during the node's turn.
    pub stranded: Vec<String>,
    /// The part of those that rests on no guess.
    pub certainly_stranded: Vec<String>,
    pub surge: Vec<String>,
    pub wait_for: Vec<String>,
    /// The workloads behind `evict`, `stranded`, `surge` and `wait_for`, each as `namespace/name`.
    #[serde(skip)]
    pub workloads: [BTreeSet<String>; 4],
}

impl PlanPreview {
    pub fn has_no_nodes(&self) -> bool {
        self.listed.is_empty() && self.forecast.nodes.iter().all(|it| it.reason == Reason::NotSelected)
    }

    /// The versions that its nodes come from, as far as they are known.
    pub fn origins(&self) -> Vec<String> {
        let kubelets: BTreeSet<&String> = self.forecast.candidates().map(|node| &node.kubelet_version).collect();
        if self.rules.settings.rolls_back {
            Vec::new()
        } else if self.rules.kubelet_version.is_some() {
            kubelets.into_iter().take(10).cloned().collect()
        } else {
            Vec::from_iter(self.earlier_version.clone())
        }
    }
}

impl Preview {
    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// From the hop at hand on.
    pub fn route(&self) -> Option<Route> {
        self.plans.iter().find_map(|plan| plan.rules.route.clone())
    }

    /// The checks that refuse the run.
    pub fn refusals(&self) -> Vec<&'static str> {
        let errors = self.findings.iter().filter(|finding| finding.is_error());
        Vec::from_iter(errors.map(|finding| finding.check.name()).collect::<BTreeSet<_>>())
    }

    /// What a refused run may still do for the nodes on its lists.
    pub fn mode_despite_refusal(&self) -> Option<Mode> {
        let listed = || self.plans.iter().flat_map(|plan| &plan.listed);
        let mut errors = self.findings.iter().filter(|finding| finding.is_error());
        if listed().next().is_none() || errors.clone().any(|finding| finding.check == Check::Rbac) {
            return None;
        }
        let is_about_others =
            |finding: &Finding| !finding.nodes.is_empty() && !listed().any(|(node, _)| finding.nodes.contains(node));
        if self.creations.is_empty() && errors.all(is_about_others) {
            return Some(Mode::FinishListed);
        }
        listed().any(|(_, needs_job)| !needs_job).then_some(Mode::FinishBegun)
    }

    /// Enters how the plans stand before anything is done.
    pub fn enter_into(&self, report: &mut RunReport) {
        report.later_hops = self.route.iter().skip(1).map(|hop| hop.version.clone()).collect();
        for plan in &self.plans {
            let Rules { id, version, .. } = &plan.rules;
            if report.plan(id).is_none_or(|known| known.version != *version) {
                report.plans.push(PlanReport::new(id.clone(), version.clone()));
            }
            let Some(known) = report.plan_mut(id) else { continue };
            if known.turns().is_empty() {
                known.origins = plan.origins();
                known.cordons = plan.rules.cordon;
                known.has_undo = plan.rules.undo_image.is_some();
                known.is_rollback = plan.rules.settings.rolls_back;
                known.notes.clone_from(&plan.earlier_notes);
            }
            known.expect(plan.forecast.nodes.iter().map(|it| (&it.node.name, it.reason)));
        }
    }

    pub fn has_work(&self) -> bool {
        let has_work = |PlanPreview { forecast, .. }: &PlanPreview| {
            !(forecast.out_of_turn.is_empty()
                && forecast.handed_back.is_empty()
                && forecast.outcome.tally().is_complete())
                || forecast.nodes.iter().any(|node| node.reason.needs_label())
        };
        !self.creations.is_empty()
            || self.route.len() > 1
            || self.plans.iter().any(|plan| plan.has_loose_pods || has_work(plan))
    }
}

pub fn preview(inputs: &Inputs, snapshot: &Snapshot, states: &[StoredState]) -> Preview {
    let targets = plan_order::in_order(inputs.targets, &snapshot.nodes);
    let drains: Vec<Drains> = targets.iter().map(|target| drains::work_out(&target.plan, snapshot)).collect();
    let planned = super::engine_input::of_plans(&targets, &drains, inputs, snapshot, states);
    let (forecasts, mut outlook) = forecast_run(&planned, snapshot, states);

    let mut displacer = targets.iter().any(|target| target.plan.drain.is_some()).then(|| Displacer::new(snapshot));
    let (mut plans, mut findings, mut follows_failure) = (Vec::new(), inputs.findings.to_vec(), false);
    for (((target, drains), PlanInput { rules, state, facts }), forecast) in
        targets.into_iter().zip(&drains).zip(planned).zip(forecasts)
    {
        let displacements = &displacer.as_mut().map(|it| it.of_plan(&rules, &forecast)).unwrap_or_default();
        let input = CheckInput {
            displacements,
            target: &target,
            rules: &rules,
            state: &state,
            forecast: &forecast,
            follows_failure,
            drains,
            snapshot,
            inputs,
        };
        findings.extend(
            checks::of_plan(&input).into_iter().map(|finding| Finding { plan: Some(rules.id.name.clone()), ..finding }),
        );
        follows_failure |= !forecast.failures.is_empty();
        let needs_job = |entry: &Entry| {
            let node = snapshot.nodes.iter().find(|node| node.name == entry.node);
            entry.phase == Phase::Failed && !node.is_some_and(|node| proof::may_judge_again(&rules, entry, node))
        };
        let entries = state.applying.entries().iter().filter(|entry| entry.hash == target.hash);
        let history = snapshot.histories.iter().find(|it| it.plan == rules.id).and_then(History::of);
        let goes_back = forecast.candidates().filter(|_| rules.settings.rolls_back && rules.kubelet_version.is_some());
        plans.push(PlanPreview {
            versions_before: goes_back
                .filter_map(|node| rollback::kubelet_before(&rules, state.applying.get(&node.name), node))
                .collect(),
            is_proved: history
                .as_ref()
                .is_some_and(|it| promotion::proved_since(it.runs.iter(), &rules.version).is_some()),
            earlier_notes: match history {
                Some(history) if facts.is_unfinished => history.notes_so_far(&rules.version, rules.settings.rolls_back),
                _ => BTreeMap::new(),
            },
            listed: entries.map(|entry| (entry.node.clone(), needs_job(entry))).collect(),
            earlier_version: Some(state.version.clone())
                .filter(|version| !version.is_empty() && *version != rules.version),
            has_baseline: state.baseline.is_some(),
            resumes_rerun: rules.rerun.is_some() && rules.rerun == state.rerun.map(|rerun| rerun.id),
            has_loose_pods: snapshot
                .workloads
                .all_pods()
                .flat_map(|pod| &pod.surged)
                .any(|mark| mark.plan == rules.id.to_string()),
            pods: pod_actions(drains, displacements, &forecast),
            target,
            rules,
            forecast,
            facts,
        });
    }
    findings.extend(checks::of_run(&plans, inputs, snapshot));
    findings.extend(super::estimate::apply_deadlines(&plans, &mut outlook, snapshot.taken));
    let findings = tidied(findings, &inputs.settings.allow);
    Preview {
        plans,
        route: Vec::new(),
        is_route_kept: false,
        findings,
        creations: creations(inputs, snapshot),
        taken: snapshot.taken,
        outlook,
    }
}

/// The run with every window and gate open, and how it would end as they are.
fn forecast_run(plans: &[PlanInput], snapshot: &Snapshot, states: &[StoredState]) -> (Vec<Forecast>, Vec<Outcome>) {
    let jobs = snapshot.jobs.clone().unwrap_or_else(|_| plans.iter().flat_map(recorded_jobs).collect());
    // A forecast has nobody to lift a pause, so it ends at each, also at one that the run would wait at.
    let pauses: Rc<BTreeSet<Name>> = Rc::new(snapshot.pauses.iter().map(|note| note.revision.clone()).collect());
    let run = |mut plans: Vec<PlanInput>| {
        for plan in &mut plans {
            plan.facts.earlier_pauses = Rc::clone(&pauses);
        }
        let budgets = snapshot.workloads.budgets.iter().flat_map(|all| all.iter()).cloned().collect();
        let mut pods = Vec::new();
        if plans.iter().any(|plan| plan.rules.watches_pods) {
            pods.extend(snapshot.workloads.all_pods().map(|pod| Box::new(pod.into())));
        }
        forecast(
            plans,
            ForecastInput { nodes: &snapshot.nodes, jobs: &jobs, states, budgets, pods, now: snapshot.taken },
        )
    };
    let without_window = |plan: &PlanInput| PlanInput {
        rules: Rules { window: None, gates: Rc::default(), ..plan.rules.clone() },
        facts: PreflightFacts { pause: None, ..plan.facts.clone() },
        ..plan.clone()
    };
    let forecasts = run(plans.iter().map(without_window).collect());
    let is_closed = |plan: &PlanInput| {
        plan.facts.pause.is_some()
            || plan.rules.window.as_ref().is_some_and(|window| !window.is_open(snapshot.taken))
            || plan
                .facts
                .readings
                .iter()
                .any(|reading| !reading.as_ref().is_ok_and(|reading| reading.problems.is_empty()))
    };
    let outlook = match plans.iter().any(is_closed) {
        true => run(plans.to_vec()).into_iter().map(|forecast| forecast.outcome).collect(),
        false => forecasts.iter().map(|forecast| forecast.outcome.clone()).collect(),
    };
    (forecasts, outlook)
}

/// Where Jobs cannot be listed, those that the state records are taken to be running.
fn recorded_jobs(PlanInput { rules, state, .. }: &PlanInput) -> impl Iterator<Item = Job> {
    state.applying.entries().iter().filter(|entry| entry.phase.changes_node()).filter_map(|entry| {
        let [namespace, plan] = [&rules.id.namespace, &rules.id.name].map(|text| text.as_str().into());
        let (name, node) = (crate::job::job_of(entry, &rules.id, entry.job_kind()), entry.node.clone());
        Some(Job {
            uid: entry.job_uid.clone()?,
            kind: entry.job_kind(),
            name,
            node,
            namespace,
            plan,
            controller: keys::US.into(),
            ..Job::default()
        })
    })
}

fn tidied(mut findings: Vec<Finding>, allowed: &BTreeSet<Check>) -> Vec<Finding> {
    // One check that was not made is said once, however many plans it concerns.
    let mut said = BTreeSet::new();
    findings.retain(|finding| finding.checked || said.insert((finding.check, finding.message.clone())));
    for finding in findings.iter_mut().filter(|finding| finding.is_error() && allowed.contains(&finding.check)) {
        finding.severity = Severity::Warning;
    }
    findings.sort_by_key(|finding| (finding.severity, !finding.checked));
    findings
}

fn pod_actions(
    drains: &Drains,
    displacements: &BTreeMap<Name, Displacement>,
    forecast: &Forecast,
) -> BTreeMap<Name, PodActions> {
    let paths = |pods: &[&Pod]| pods.iter().map(|pod| pod.path()).collect();
    let name = |pod: &&Pod| pod.owner_title().rsplit(' ').next().unwrap_or_default().to_owned();
    let (untouched, unmoved) = (NodeDrain::default(), Displacement::default());
    let of_node = |node: &Name| {
        let (drain, displacement) = match (drains.by_node.get(node), displacements.get(node)) {
            (None, None) => return None,
            (drain, displacement) => (drain.unwrap_or(&untouched), displacement.unwrap_or(&unmoved)),
        };
        let stranded = |only_certain: bool| -> Vec<&Pod> {
            let pods =
                displacement.stranded.iter().filter(|(_, it)| it.is_certain || !only_certain).map(|(pod, _)| *pod);
            pods.filter(|pod| drain.at_work.iter().all(|other| other.uid != pod.uid)).collect()
        };
        let awaited = [&drain.awaited[..], &drain.at_work].concat();
        let leaving = [&drain.leaving[..], &displacement.arrived].concat();
        Some(PodActions {
            evict: paths(&leaving),
            leave: paths(&drain.staying),
            refuse: drain.refused.iter().map(|(pod, _)| pod.path()).collect(),
            stranded: paths(&stranded(false)),
            certainly_stranded: paths(&stranded(true)),
            surge: paths(&displacement.surged),
            wait_for: paths(&awaited),
            workloads: [&leaving, &stranded(false), &displacement.surged, &awaited]
                .map(|pods| pods.iter().filter(|pod| !pod.has_ended()).map(name).collect()),
        })
    };
    forecast.candidates().filter_map(|node| Some((node.name.clone(), of_node(&node.name)?))).collect()
}
