//! Kubernetes' objects, with their selectors, names and indexes.
//!
//! A full node or pod is some kilobytes. Each is read through a struct of `wire`, and trimmed to what decisions need
//! as it arrives, so that a large fleet fits in little memory.

mod budget;
mod csi_node;
mod index;
mod job;
mod job_note;
pub mod keys;
mod labels;
mod lease;
pub mod names;
mod node;
mod plan_id;
mod pod;
mod resources;
mod right;
mod selector;
mod service;
mod taint;
mod volume;
pub mod wire;
mod workload;
mod workloads;

pub use budget::{Budget, Quantity};
pub use csi_node::CsiNode;
pub use index::budgets::{Budgets, Demand};
pub use index::cache::{Cache, Change, Object, Update};
pub use index::catalogue::Catalogue;
pub use index::pods::PodIndex;
pub use index::selectors::SelectorIndex;
pub use job::{Job, JobEnd, JobKind};
pub use job_note::JobNote;
pub use labels::Labels;
pub use lease::{Lease, NodeLease, ServerLease};
pub use node::{Node, NodePatch, NodeRevision, Roles};
pub use plan_id::PlanId;
pub use pod::affinity::{HOSTNAME, NodeSelector, PodTerm, Spread};
pub use pod::footprint::Footprint;
pub use pod::health::{PodHealth, Readiness, is_only_starting};
pub use pod::sorter::PodSorter;
pub use pod::surge::SurgeMark;
pub use pod::{Owner, Pod, PodPhase, PullFault};
pub use resources::Resources;
pub use right::Right;
pub use selector::Selector;
pub use service::Service;
pub use taint::{Taint, Toleration};
pub use volume::Volumes;
pub use workload::{Workload, WorkloadSpec};
pub use workloads::{DaemonSets, PodsByNode, Seen, Workloads};

/// An object's name or UID: cheap to clone, since names are the keys of most maps.
pub type Name = std::rc::Rc<str>;
