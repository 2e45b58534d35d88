//! What is known of one workload, on whichever nodes its pods are.

use super::SYSTEM_NAMESPACE;
use crate::objects::{Footprint, Name, PodHealth, Workload, WorkloadSpec};
use std::rc::Rc;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Age {
    /// It was there at the baseline, or has been well since.
    Old,
    New,
    /// A resumed run has found only young pods of it. Its owner can tell.
    Unknown,
}

#[derive(Debug)]
pub struct Record {
    pub age: Age,
    /// The cluster depends on it, so it counts even while it is new.
    pub is_system: bool,
    pub is_static: bool,
    pub live: u32,
    pub well: u32,
    pub templates: Vec<Template>,
    pub owner_api: Option<Name>,
    /// Of one of its pods, by which its budget is found.
    pub footprint: Option<Rc<Footprint>>,
    /// What its owner last said, and when. It is asked only when a pod is missing.
    pub owner: Option<Box<(WorkloadSpec, Duration)>>,
}

#[derive(Debug, Default)]
pub struct Template {
    pub id: u32,
    /// Its pods that are Ready, and have not restarted a short while ago.
    pub steady: u32,
    pub has_run_well: bool,
    /// It did so at the baseline.
    pub is_old: bool,
}

impl Record {
    pub fn new(workload: &Workload, age: Age) -> Self {
        Self {
            age,
            is_system: workload.namespace() == SYSTEM_NAMESPACE,
            is_static: false,
            live: 0,
            well: 0,
            templates: Vec::new(),
            owner_api: None,
            footprint: None,
            owner: None,
        }
    }

    pub fn learn(&mut self, pod: &PodHealth) {
        self.is_system |= pod.is_critical;
        self.is_static = pod.is_static;
        self.owner_api.clone_from(&pod.owner_api);
        self.footprint.clone_from(&pod.footprint);
    }

    pub fn change_template(&mut self, id: u32, change: impl FnOnce(&mut Template)) {
        match self.templates.iter_mut().find(|template| template.id == id) {
            Some(template) => change(template),
            None => {
                let mut template = Template { id, ..Template::default() };
                change(&mut template);
                self.templates.reserve_exact(1);
                self.templates.push(template);
            }
        }
    }

    /// It ran well before the run, whether or not a pod shows that now.
    pub fn vouch_for(&mut self, template: u32) {
        self.age = Age::Old;
        self.change_template(template, |it| (it.has_run_well, it.is_old) = (true, true));
    }

    pub fn vouch_for_steady_templates(&mut self) {
        for template in self.templates.iter_mut().filter(|template| template.steady > 0) {
            (template.has_run_well, template.is_old) = (true, true);
        }
    }

    pub fn runs_well(&self, template: u32) -> bool {
        self.templates.iter().any(|it| it.id == template && (it.has_run_well || it.steady > 0))
    }

    /// For longer than a crash loop stays up.
    pub fn has_run_well(&self, template: u32) -> bool {
        self.templates.iter().any(|it| it.id == template && it.has_run_well)
    }

    pub fn is_unchanged(&self, template: u32) -> bool {
        self.templates.iter().any(|it| it.id == template && it.is_old)
    }

    pub fn has_steady_pod(&self) -> bool {
        self.templates.iter().any(|template| template.steady > 0)
    }

    /// A static pod has none: it is always wanted.
    pub fn spec(&self) -> Option<&WorkloadSpec> {
        self.owner.as_deref().filter(|_| !self.is_static).map(|(spec, _)| spec)
    }
}
