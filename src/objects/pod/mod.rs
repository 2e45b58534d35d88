//! A pod: a workload to drain, or one of our own.

pub mod affinity;
pub mod footprint;
pub mod health;
pub mod sorter;
pub mod surge;

use super::wire::{self, FromWire};
use super::{Footprint, JobNote, Labels, Name, NodeSelector, Object, SurgeMark, Workload, keys, names};
use crate::secrets::masked;
use jiff::Timestamp;
use std::rc::Rc;

/// The priority of `system-cluster-critical`, which is below that of `system-node-critical`.
const SYSTEM_CRITICAL: i32 = 2_000_000_000;
/// The reasons of a container that waits, with nothing against it.
const STARTING: [&str; 3] = ["", "ContainerCreating", "PodInitializing"];

/// A pod, trimmed to what a drain or a Job's watcher reads. `PodHealth` is the smaller view that is kept of all pods.
#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
    pub revision: Name,
    /// Where it runs or, for one of ours that is not yet scheduled, where it is meant to.
    pub node: Name,
    pub labels: Labels,
    /// The node of a DaemonSet's pod that is not yet scheduled.
    pub meant_for: Option<Name>,
    pub owner: Option<Owner>,
    /// The `apiVersion` of an owner that is a custom resource.
    pub owner_api: Option<Name>,
    pub workload: Option<Workload>,
    /// Stands for the version of its workload's template.
    pub template: u32,
    pub footprint: Rc<Footprint>,
    pub surged: Option<Box<SurgeMark>>,
    /// An annotation asks autoscalers not to evict it.
    pub is_protected: bool,
    /// Its `restartPolicy` is not `Always`.
    pub may_end: bool,
    /// By its priority, the cluster or its node cannot do without it.
    pub is_critical: bool,
    /// Of the container that has had the most.
    pub restarts: u32,
    /// When the last of its containers started.
    pub started: Option<Timestamp>,
    pub created: Timestamp,
    pub deleted: Option<Timestamp>,
    pub phase: PodPhase,
    pub ready: bool,
    /// Init containers and sidecars do not count.
    pub has_running_container: bool,
    /// We have set it to not Ready.
    pub is_withdrawn: bool,
    /// It goes on serving for a while after it is told to stop.
    pub has_pre_stop: bool,
    /// When `ready` last changed.
    pub since: Option<Timestamp>,
    /// The runtime has set it up, with its network.
    pub has_sandbox: bool,
    pub mirror: bool,
    /// Of a mirror pod's first container.
    pub static_image: Option<Name>,
    pub has_empty_dir: bool,
    /// An `emptyDir` seems to hold the only copy of its data, and no annotation says that it may be lost.
    pub has_only_copy: bool,
    pub image_pulled: bool,
    /// The kubelet turned it away, so nothing of it ran.
    pub rejected: bool,
    pub exit_code: Option<i32>,
    /// Its termination message has the line `nodeturn: unchanged`, or `nodeturn: rebooting`.
    pub says_unchanged: bool,
    pub says_rebooting: bool,
    /// From the termination message of an upgrade pod.
    pub notes: Box<[JobNote]>,
    /// The termination message of an upgrade pod that failed. Like its log, that is shown and never stored or sent.
    pub last_words: Option<Box<str>>,
    /// Why it does not run, or why it ended: a reason and a message, in Kubernetes' words and never the pod's own.
    pub trouble: Option<Box<(String, String)>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

/// The owner that is marked as controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    DaemonSet(Name),
    Job(Name),
    BuiltIn,
    CustomResource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullFault {
    /// Waiting will not help.
    Missing,
    Denied,
    /// The registry may come back.
    Unreachable,
}

impl Owner {
    fn of(pod: &wire::Pod) -> Option<Self> {
        let owner = pod.metadata.controller()?;
        Some(match (owner.api_version.as_str(), owner.kind.as_str()) {
            ("apps/v1", "DaemonSet") => Self::DaemonSet(owner.name.as_str().into()),
            ("batch/v1", "Job") => Self::Job(owner.name.as_str().into()),
            _ if owner.is_custom_resource() => Self::CustomResource,
            _ => Self::BuiltIn,
        })
    }
}

impl Pod {
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// One that is terminating will soon have left its room to others.
    pub fn takes_room(&self) -> bool {
        !self.node.is_empty() && !self.has_ended() && self.deleted.is_none()
    }

    /// What people know it by: `Deployment shop/web`.
    pub fn owner_title(&self) -> String {
        let [kind, namespace, name] = match (&self.workload, self.job()) {
            (Some(workload), _) => workload.parts(),
            (None, job) => [if job.is_some() { "Job" } else { "Pod" }, &self.namespace, job.unwrap_or(&self.name)],
        };
        format!("{kind} {namespace}/{name}")
    }

    pub fn is_probe(&self) -> bool {
        self.labels.has(keys::PROBE)
    }

    /// The name of the plan, for a pod of nodeturn's.
    pub fn plan(&self) -> Option<&str> {
        let is_ours = self.labels.get(keys::CONTROLLER) == Some(keys::US);
        if is_ours { self.labels.get(keys::PLAN).or(self.labels.get(keys::PROBE)) } else { None }
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// The label outlives the owner reference when a Job is deleted without its pods.
    pub fn job(&self) -> Option<&str> {
        match &self.owner {
            Some(Owner::Job(name)) => Some(name),
            _ => self.labels.get("job-name"),
        }
    }

    pub fn trouble_text(&self) -> Option<String> {
        let (reason, message) = self.trouble.as_deref()?;
        Some(if message.is_empty() { reason.clone() } else { format!("{reason}: {message}") })
    }

    /// A missing tag and a dead registry share a reason; only the message tells them apart.
    pub fn pull_fault(&self) -> Option<PullFault> {
        let (reason, message) = self.trouble.as_deref()?;
        let message = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        match reason.as_str() {
            "InvalidImageName" | "ErrImageNeverPull" => Some(PullFault::Missing),
            "ErrImagePull" | "ImagePullBackOff" => {
                Some(if says(&["not found", "notfound", "manifest unknown", "name unknown"]) {
                    PullFault::Missing
                } else if says(&["access denied", "unauthorized", "403 forbidden"]) {
                    PullFault::Denied
                } else {
                    PullFault::Unreachable
                })
            }
            _ => None,
        }
    }
}

impl FromWire for Pod {
    type Wire = wire::Pod;

    fn from_wire(wire: wire::Pod) -> Self {
        let (surged, is_upgrader) = (SurgeMark::on(&wire), wire.metadata.label(keys::CONTROLLER).is_some());
        let workload =
            surged.as_ref().map_or_else(|| Workload::of(&wire), |mark| mark.deployment(&wire.metadata.namespace));
        let owner = if surged.is_some() { Some(Owner::BuiltIn) } else { Owner::of(&wire) };
        let mirror = wire.metadata.annotation("kubernetes.io/config.mirror").is_some();
        // A loose pod has had its replacement.
        let is_replaced =
            !mirror && surged.is_none() && owner.as_ref().is_some_and(|owner| !matches!(owner, Owner::DaemonSet(_)));
        let footprint = if is_upgrader { Footprint::default().shared() } else { Footprint::of(&wire, is_replaced) };
        let has_only_copy = has_only_copy(&wire);
        let wire::Pod { metadata, spec, status } = wire;
        let container = status.container_statuses.first();
        let ended = container.and_then(|c| c.state.terminated.as_ref());
        let says = |words: &str| ended.is_some_and(|ended| ended.message.lines().any(|line| line.trim() == words));
        let trouble = trouble(&status, is_upgrader);
        let hash = surged.as_ref().map(|mark| mark.hash.as_str()).or(metadata.label(keys::TEMPLATE_HASH));
        let node = match spec.node_name.as_str() {
            "" => metadata.target_node().unwrap_or_default(),
            bound => bound,
        };
        Self {
            workload: if is_upgrader { None } else { workload },
            is_protected: metadata.annotation(keys::SAFE_TO_EVICT) == Some("false")
                || metadata.annotation(keys::DO_NOT_DISRUPT) == Some("true"),
            template: hash.or(metadata.label("controller-revision-hash")).map_or(0, names::short_number),
            restarts: status.containers().map(|c| c.restart_count).max().unwrap_or(0),
            may_end: ["Never", "OnFailure"].contains(&spec.restart_policy.as_str()),
            is_critical: spec.priority >= SYSTEM_CRITICAL,
            started: status.containers().filter_map(|c| c.state.running.as_ref()?.started_at).max(),
            meant_for: if node.is_empty() && matches!(owner, Some(Owner::DaemonSet(_))) {
                meant_for(&spec)
            } else {
                None
            },
            node: node.into(),
            owner_api: metadata
                .controller()
                .filter(|it| it.is_custom_resource())
                .map(|it| it.api_version.as_str().into()),
            owner,
            phase: match status.phase.as_str() {
                "Succeeded" => PodPhase::Succeeded,
                "Failed" => PodPhase::Failed,
                "Running" | "Unknown" => PodPhase::Running,
                _ => PodPhase::Pending,
            },
            ready: status.conditions.find("Ready", "True").is_some(),
            has_running_container: status.container_statuses.iter().any(|it| it.state.running.is_some()),
            is_withdrawn: status.conditions.find("Ready", "False").is_some_and(|it| it.reason == keys::WITHDRAWN),
            has_pre_stop: spec.containers.iter().any(|container| container.lifecycle.pre_stop.is_some()),
            since: status.conditions.get("Ready").and_then(|it| it.last_transition_time),
            has_sandbox: has_sandbox(&status),
            mirror,
            static_image: if mirror { spec.containers.first().map(|it| it.image.as_str().into()) } else { None },
            has_empty_dir: spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
            has_only_copy,
            image_pulled: container.is_some_and(|c| !c.image_id.is_empty()),
            rejected: status.phase == "Failed"
                && !status.reason.is_empty()
                && (container.is_none() || status.message.starts_with("Pod was rejected")),
            says_unchanged: says("nodeturn: unchanged"),
            says_rebooting: says("nodeturn: rebooting"),
            notes: match ended {
                Some(ended) if is_upgrader => ended.message.lines().filter_map(JobNote::in_line).collect(),
                _ => Box::default(),
            },
            last_words: ended.filter(|it| is_upgrader && it.exit_code != 0).map(|it| masked(&it.message).into()),
            exit_code: ended.map(|ended| ended.exit_code),
            trouble: trouble.map(Box::new),
            created: metadata.creation_timestamp.unwrap_or_default(),
            deleted: metadata.deletion_timestamp,
            namespace: if is_upgrader { metadata.namespace.into() } else { footprint.namespace.clone() },
            name: metadata.name.into(),
            uid: metadata.uid.into(),
            revision: metadata.resource_version.into(),
            labels: if is_upgrader { trimmed(metadata.labels) } else { footprint.labels.clone() },
            surged: surged.map(Box::new),
            footprint,
        }
    }
}

/// Only a name tells a database from a scratch folder.
fn has_only_copy(wire::Pod { metadata, spec, .. }: &wire::Pod) -> bool {
    let released = metadata.annotation(keys::SAFE_TO_EVICT_VOLUMES).unwrap_or_default();
    let is_data = |name: &str| {
        name.split('-').any(|word| ["data", "db", "storage"].contains(&word))
            && name != "istio-data"
            && released.split(',').all(|released| released.trim() != name)
    };
    let mut on_disk = spec.volumes.iter().filter(|it| it.empty_dir.as_ref().is_some_and(|dir| dir.medium.is_empty()));
    metadata.controller().is_some_and(|owner| owner.kind == "StatefulSet")
        && metadata.annotation(keys::SAFE_TO_EVICT) != Some("true")
        && spec.volumes.iter().all(|volume| volume.persistent_volume_claim.is_none())
        && on_disk.any(|volume| is_data(&volume.name))
}

fn meant_for(spec: &wire::PodSpec) -> Option<Name> {
    let of_nodes = spec.affinity.as_ref()?.node_affinity.as_ref()?;
    let selector = NodeSelector::from(of_nodes.required_during_scheduling_ignored_during_execution.as_ref()?);
    selector.named_nodes()?.first().map(|name| Name::from(*name))
}

/// A kubelet turns to a container only once the sandbox is there, so whatever it has against one is proof too.
fn has_sandbox(status: &wire::PodStatus) -> bool {
    let has_got_further = |container: &wire::ContainerStatus| match &container.state.waiting {
        Some(waiting) => !STARTING.contains(&waiting.reason.as_str()),
        None => {
            container.state.running.is_some()
                || container.state.terminated.as_ref().is_some_and(|ended| ended.reason != "ContainerStatusUnknown")
        }
    };
    status.pod_ip.is_some()
        || status.conditions.find("PodReadyToStartContainers", "True").is_some()
        || ["Running", "Succeeded"].contains(&status.phase.as_str())
        || status.containers().any(has_got_further)
}

/// What a workload says of itself may hold its secrets, which we do not know and so cannot mask. Even the runtime's
/// message may quote its command or its variables.
fn trouble(status: &wire::PodStatus, is_upgrader: bool) -> Option<(String, String)> {
    let of_container = |container: &wire::ContainerStatus| match (&container.state.terminated, &container.state.waiting)
    {
        (Some(ended), _) if !is_upgrader => Some((ended.reason.clone(), format!("exit code {}", ended.exit_code))),
        (Some(ended), _) if ended.reason == "StartError" => Some((ended.reason.clone(), masked(&ended.message))),
        (Some(ended), _) => Some((ended.reason.clone(), String::new())),
        (_, Some(waiting)) if is_upgrader => Some((waiting.reason.clone(), masked(&waiting.message))),
        (_, Some(waiting)) => Some((waiting.reason.clone(), String::new())),
        (None, None) => None,
    };
    let unscheduled = status.conditions.find("PodScheduled", "False").map(|it| (it.reason.clone(), it.message.clone()));
    let of_pod = (status.reason.clone(), status.message.clone());
    let mut all = [of_pod].into_iter().chain(status.containers().filter_map(of_container)).chain(unscheduled);
    all.find(|(reason, _)| reason != "Completed" && !STARTING.contains(&reason.as_str()))
}

/// Our pods are never drained, so no budget or selector reads their other labels.
fn trimmed(labels: Labels) -> Labels {
    if labels.get(keys::CONTROLLER) != Some(keys::US) {
        return labels;
    }
    labels.keeping(|key| [keys::CONTROLLER, keys::PLAN, keys::PROBE, "job-name"].contains(&key))
}

impl Object for Pod {
    type Key = (Name, Name);

    fn key(&self) -> Self::Key {
        (self.namespace.clone(), self.name.clone())
    }
}
