//! The little that is kept of every pod in the cluster.

use crate::objects::wire::{self, FromWire};
use crate::objects::{Footprint, Name, Pod, PodPhase, Workload, keys, names};
use jiff::{SignedDuration, Timestamp};
use std::rc::Rc;

const YOUNG: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Debug)]
pub struct PodHealth {
    /// Stands for its UID.
    pub id: u64,
    pub name: Name,
    /// Empty until it is scheduled.
    pub node: Name,
    /// The node of a DaemonSet's pod that is not yet scheduled.
    pub meant_for: Option<Name>,
    /// `None` for the pod of an upgrade Job.
    pub workload: Option<Workload>,
    /// The `apiVersion` of an owner that is a custom resource.
    pub owner_api: Option<Name>,
    /// Stands for the version of its workload's template.
    pub template: u32,
    pub readiness: Readiness,
    /// `None` if it neither takes room on a node, nor waits for some.
    pub footprint: Option<Rc<Footprint>>,
    pub may_end: bool,
    pub is_static: bool,
    pub is_critical: bool,
    pub restarts: u32,
    pub created: Timestamp,
    /// When the last of its containers started, by its node's clock.
    pub started: Option<Timestamp>,
    /// When its readiness last changed, by the same clock.
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// With what Kubernetes has against it. One that is only starting has nothing.
    NotReady(Option<Box<str>>),
    Terminating,
    /// With why it has failed, if it has.
    Ended(Option<Box<str>>),
}

impl PodHealth {
    pub fn id_of(uid: &str) -> u64 {
        names::number(uid)
    }

    pub fn is_ready(&self) -> bool {
        self.readiness == Readiness::Ready
    }

    pub fn is_not_ready(&self) -> bool {
        matches!(self.readiness, Readiness::NotReady(_))
    }

    /// It is neither terminating, nor has it ended.
    pub fn is_live(&self) -> bool {
        self.is_ready() || self.is_not_ready()
    }

    pub fn trouble(&self) -> Option<&str> {
        match &self.readiness {
            Readiness::NotReady(trouble) | Readiness::Ended(trouble) => trouble.as_deref(),
            _ => None,
        }
    }

    /// It has never restarted, and Kubernetes has nothing against it.
    pub fn has_clean_record(&self) -> bool {
        self.restarts == 0 && is_only_starting(self.trouble())
    }

    /// Whether it was so new at that time that it need not have been Ready. An older pod that is not Ready is stuck.
    pub fn was_young(&self, time: Timestamp) -> bool {
        time.duration_since(self.created) < YOUNG
    }

    /// Where it runs, or where alone it can. Empty if that is for the scheduler to say.
    pub fn home(&self) -> &Name {
        self.meant_for.as_ref().unwrap_or(&self.node)
    }

    /// `namespace/name`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.workload.as_ref().map_or("", |workload| workload.namespace()), self.name)
    }
}

/// A container that a reboot has ended shows as `Unknown` until the kubelet has started it again.
pub fn is_only_starting(trouble: Option<&str>) -> bool {
    trouble.is_none_or(|trouble| trouble.starts_with("Unknown") || trouble.starts_with("ContainerStatusUnknown"))
}

impl From<&Pod> for PodHealth {
    fn from(pod: &Pod) -> Self {
        let trouble = || pod.trouble_text().map(|text| crate::text::clipped(&text, 200).into());
        let job = pod.job().filter(|_| pod.workload.is_none() && !pod.labels.has(keys::CONTROLLER));
        Self {
            id: Self::id_of(&pod.uid),
            name: pod.name.clone(),
            node: pod.node.clone(),
            meant_for: pod.meant_for.clone(),
            workload: job.map(|job| Workload::new("Job", &pod.namespace, job)).or_else(|| pod.workload.clone()),
            owner_api: pod.owner_api.clone(),
            template: pod.template,
            readiness: match (pod.phase, pod.deleted) {
                (PodPhase::Failed, None) => Readiness::Ended(trouble().or_else(|| Some("Failed".into()))),
                (PodPhase::Failed | PodPhase::Succeeded, _) => Readiness::Ended(None),
                (_, Some(_)) => Readiness::Terminating,
                (PodPhase::Running, None) if pod.ready => Readiness::Ready,
                _ => Readiness::NotReady(trouble()),
            },
            footprint: (!pod.has_ended() && pod.deleted.is_none()).then(|| pod.footprint.clone()),
            may_end: pod.may_end || job.is_some(),
            is_static: pod.mirror,
            is_critical: pod.is_critical,
            restarts: pod.restarts,
            created: pod.created,
            started: pod.started,
            since: pod.since,
        }
    }
}

impl FromWire for Box<PodHealth> {
    type Wire = wire::Pod;

    fn from_wire(pod: wire::Pod) -> Self {
        Self::new((&Pod::from_wire(pod)).into())
    }
}
