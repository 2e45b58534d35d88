//! What became of each node, for the closing report and the files.

use crate::objects::Name;
use crate::preflight::Preview;
use crate::rollout::{Event, Reason, Stage};
use std::collections::BTreeMap;

#[derive(Clone)]
pub enum Fate {
    NotStarted,
    /// The run left while it was in flight.
    Unfinished,
    Skipped(String),
    Done {
        seconds: f64,
    },
    Failed(Box<Failed>),
}

#[derive(Clone)]
pub struct Failed {
    pub phase: Stage,
    pub message: String,
    pub exit_code: Option<i32>,
    pub job: Option<Name>,
    pub log: Vec<String>,
    pub held: bool,
    pub seconds: f64,
}

pub struct PlanRecord {
    pub name: String,
    pub namespace: String,
    pub version: String,
    pub cordons: bool,
    /// In the preview's order.
    pub nodes: Vec<(Name, Fate)>,
    places: BTreeMap<Name, usize>,
}

#[derive(Default)]
pub struct Record {
    pub plans: Vec<PlanRecord>,
}

impl Record {
    pub fn before(preview: &Preview) -> Self {
        let plans = preview.plans.iter().map(|plan| {
            let rules = &plan.rules;
            let (name, namespace) = (rules.id.name.clone(), rules.id.namespace.clone());
            let mut record = PlanRecord {
                name,
                namespace,
                version: rules.version.clone(),
                cordons: rules.cordon,
                nodes: Vec::new(),
                places: BTreeMap::new(),
            };
            for prospect in plan.forecast.prospects.iter().filter(|prospect| prospect.reason != Reason::NotSelected) {
                let is_due = prospect.reason <= Reason::Retry;
                record.set(
                    &prospect.node.name,
                    if is_due { Fate::NotStarted } else { Fate::Skipped(prospect.reason.name().into()) },
                );
            }
            record
        });
        Self { plans: plans.collect() }
    }

    pub fn note(&mut self, plan: Option<&str>, event: &Event) {
        let Some(plan) = self.plans.iter_mut().find(|record| Some(record.name.as_str()) == plan) else { return };
        match event {
            Event::NodeStarted { node, .. } => plan.set(node, Fate::Unfinished),
            Event::NodeHandedBack { node } => plan.set(node, Fate::NotStarted),
            Event::NodeSkipped { node, reason } => plan.set(node, Fate::Skipped((*reason).into())),
            Event::NodeDone { node, seconds } => plan.set(node, Fate::Done { seconds: *seconds }),
            Event::NodeFailed { node, phase, message, exit_code, job, log, held, seconds } => {
                let (message, job, log) = (message.clone(), job.clone(), log.clone());
                plan.set(
                    node,
                    Fate::Failed(Box::new(Failed {
                        phase: *phase,
                        message,
                        exit_code: *exit_code,
                        job,
                        log,
                        held: *held,
                        seconds: *seconds,
                    })),
                );
            }
            _ => {}
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = (&PlanRecord, &Name, &Failed)> {
        let all = self.plans.iter().flat_map(|plan| plan.nodes.iter().map(move |(node, fate)| (plan, node, fate)));
        all.filter_map(
            |(plan, node, fate)| if let Fate::Failed(failed) = fate { Some((plan, node, &**failed)) } else { None },
        )
    }
}

impl PlanRecord {
    fn set(&mut self, node: &Name, fate: Fate) {
        let place = *self.places.entry(node.clone()).or_insert(self.nodes.len());
        match self.nodes.get_mut(place) {
            Some((_, Fate::Failed(_))) => {}
            Some((_, known)) => *known = fate,
            None => self.nodes.push((node.clone(), fate)),
        }
    }
}

impl Failed {
    pub fn headline(&self) -> String {
        let code = self.exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
        format!("failed in {}{code}", self.phase.name())
    }
}
