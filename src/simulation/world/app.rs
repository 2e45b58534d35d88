//! A workload as its owner wants it, and what ails its pods.

use crate::cluster::sim::Model;
use crate::objects::{Footprint, Name, Node, Owner, Pod, Resources, Workload};
use jiff::Timestamp;
use std::rc::Rc;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An update runs one pod more, and does without at most `max_unavailable`.
    Deployment {
        max_unavailable: usize,
    },
    StatefulSet,
    DaemonSet,
    Static {
        only_on_servers: bool,
    },
    /// It behaves like a StatefulSet. Without `has_count`, its object does not say how many pods it wants.
    Custom {
        has_count: bool,
    },
    /// Longhorn's: a custom owner whose pods are `restartPolicy: Never`, and yet meant to run for good.
    InstanceManager,
    /// A custom owner of one pod, which is never made again.
    Build,
    Job,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symptom {
    /// Its container runs for `up`, and then backs off for at most `longest_pause`.
    Crashes {
        up: Duration,
        longest_pause: Duration,
    },
    /// It runs, and fails its readiness probe.
    Unready,
    BadImage,
    /// No node has room for it.
    Unschedulable,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    All,
    /// By its UID.
    Pod(Name),
    Node(Name),
    Template(u32),
    CreatedSince(Timestamp),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ailment(pub Symptom, pub Scope);

#[derive(Clone)]
pub struct App {
    pub kind: Kind,
    pub name: Name,
    pub workload: Workload,
    pub created: Option<Timestamp>,
    /// Of the kinds that are not bound to nodes.
    pub replicas: usize,
    pub template: u32,
    /// The template before the last update, and how many replicas the update has yet to reach.
    pub previous: u32,
    pub outdated: usize,
    /// Not all pods of the last update have been Ready yet.
    pub is_rolling: bool,
    /// From a container's start until it is Ready.
    pub start_time: Duration,
    /// It spares one pod.
    pub has_budget: bool,
    pub can_surge: bool,
    pub may_end: bool,
    pub is_critical: bool,
    pub is_deleted: bool,
    /// Its owner makes no more pods.
    pub is_stuck: bool,
    /// The node that has lost the manifest of this static pod.
    pub missing_on: Option<Name>,
    /// A DaemonSet runs only on the nodes that have this label.
    pub node_label: Option<&'static str>,
    /// The first that fits a pod counts.
    pub ailments: Vec<Ailment>,
    /// A story is using it, so no other may.
    pub is_taken: bool,
    /// No other app has the same.
    pub footprint: Rc<Footprint>,
}

impl Symptom {
    pub const CRASH_LOOP: Self = Self::Crashes { up: Duration::ZERO, longest_pause: Duration::from_secs(300) };
}

impl Scope {
    pub fn covers(&self, pod: &Pod) -> bool {
        match self {
            Self::All => true,
            Self::Pod(uid) => pod.uid == *uid,
            Self::Node(node) => pod.meant_for.as_ref().unwrap_or(&pod.node) == node,
            Self::Template(template) => pod.template == *template,
            Self::CreatedSince(time) => pod.created >= *time,
        }
    }
}

impl Kind {
    pub fn is_bound_to_nodes(self) -> bool {
        matches!(self, Self::DaemonSet | Self::Static { .. })
    }

    /// With the `apiVersion` of a custom resource.
    fn names(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Deployment { .. } => ("Deployment", None),
            Self::StatefulSet => ("StatefulSet", None),
            Self::DaemonSet => ("DaemonSet", None),
            Self::Static { .. } => ("Pod", None),
            Self::Custom { .. } => ("Broker", Some("example.org/v1")),
            Self::InstanceManager => ("InstanceManager", Some("longhorn.io/v1beta2")),
            Self::Build => ("TaskRun", Some("tekton.dev/v1")),
            Self::Job => ("Job", None),
        }
    }
}

impl App {
    /// `path` is `namespace/name`.
    pub fn new(kind: Kind, path: &str, replicas: usize) -> Self {
        let (namespace, name) = path.split_once('/').unwrap();
        let footprint = Footprint {
            namespace: namespace.into(),
            labels: [("app", name)].into_iter().collect(),
            is_replaced: !kind.is_bound_to_nodes(),
            ..Footprint::default()
        };
        Self {
            kind,
            name: name.into(),
            workload: Workload::new(kind.names().0, namespace, name),
            created: None,
            replicas,
            template: 1,
            previous: 1,
            outdated: 0,
            is_rolling: false,
            start_time: Duration::from_secs(3),
            has_budget: false,
            can_surge: matches!(kind, Kind::Deployment { .. }),
            may_end: matches!(kind, Kind::InstanceManager | Kind::Build | Kind::Job),
            is_critical: false,
            is_deleted: false,
            is_stuck: false,
            missing_on: None,
            node_label: None,
            ailments: Vec::new(),
            is_taken: false,
            footprint: footprint.shared(),
        }
    }

    pub fn requesting(mut self, resource: &str, amount: &str) -> Self {
        let requests = Resources::read(&[(resource, amount)].into_iter().collect());
        self.footprint = Footprint { requests, ..Footprint::clone(&self.footprint) }.shared();
        self
    }

    pub fn namespace(&self) -> &Name {
        &self.footprint.namespace
    }

    pub fn owns(&self, pod: &Pod) -> bool {
        Rc::ptr_eq(&pod.footprint, &self.footprint)
    }

    pub fn pods<'m>(&self, model: &'m Model) -> impl Iterator<Item = &'m Pod> {
        model.all_residents().filter(|pod| self.owns(pod))
    }

    pub fn selects(&self, node: &Node) -> bool {
        self.node_label.is_none_or(|key| node.labels.has(key))
    }

    pub fn symptom(&self, pod: &Pod) -> Option<Symptom> {
        self.ailments.iter().find(|Ailment(_, scope)| scope.covers(pod)).map(|Ailment(symptom, _)| *symptom)
    }

    /// Begins a rolling update. With a `symptom`, the new template has it.
    pub fn update(&mut self, symptom: Option<Symptom>) {
        (self.previous, self.template, self.outdated) = (self.template, self.template + 1, self.replicas);
        self.is_rolling = true;
        self.ailments.extend(symptom.map(|symptom| Ailment(symptom, Scope::Template(self.template))));
    }

    /// A pod as its owner creates it, named `NAME-SUFFIX`.
    pub fn pod(&self, suffix: &str, uid: Name, template: u32, now: Timestamp) -> Pod {
        let (name, owner_api) = (Name::from(format!("{}-{suffix}", self.name)), self.kind.names().1);
        let mirror = matches!(self.kind, Kind::Static { .. });
        Pod {
            owner: Some(match self.kind {
                Kind::DaemonSet => Owner::DaemonSet(self.name.clone()),
                Kind::Job => Owner::Job(self.name.clone()),
                _ if owner_api.is_some() => Owner::CustomResource,
                _ => Owner::BuiltIn,
            }),
            workload: match self.kind {
                Kind::Job => None,
                Kind::Static { .. } => Some(Workload::new("Pod", self.namespace(), &name)),
                _ => Some(self.workload.clone()),
            },
            owner_api: owner_api.map(Into::into),
            namespace: self.namespace().clone(),
            labels: self.footprint.labels.clone(),
            footprint: self.footprint.clone(),
            may_end: self.may_end,
            is_critical: self.is_critical,
            created: now,
            name,
            uid,
            template,
            mirror,
            ..Pod::default()
        }
    }
}
