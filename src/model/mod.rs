//! Data only: Kubernetes objects, what a rollout stores, and what it reports.
//!
//! A full node or pod is some kilobytes. Objects are trimmed to what decisions need as they arrive, so
//! that a large fleet fits in little memory. Waits, obstacles and failures get their words in `output/wording`.

mod affinity;
mod applying_list;
mod baseline;
mod budget;
mod budget_index;
mod cache;
mod catalogue;
mod entry;
mod event;
mod failure;
mod footprint;
mod job;
pub mod keys;
mod labels;
mod lease;
mod misfit;
pub mod names;
mod node;
mod obstacle;
mod outcome;
mod phase;
mod plan_id;
mod pod;
mod pod_health;
mod pod_index;
mod reading;
mod reason;
mod resources;
mod right;
mod selector;
mod selector_index;
mod state;
mod surge;
mod taint;
mod unwell;
mod volume;
mod wait;
mod watch;
mod wire;
mod workload;
mod workloads;

pub use affinity::{HOSTNAME, NodeSelector, PodTerm, Spread};
pub use applying_list::ApplyingList;
pub use baseline::{NodeBaseline, Replicas, RolloutBaseline};
pub use budget::{Budget, Quantity};
pub use budget_index::{Budgets, Demand};
pub use cache::{Cache, Change, Object, Update};
pub use catalogue::Catalogue;
pub use entry::{Deleted, Entry, StoredFailure, StoredWait};
pub use event::{Event, Hold, JobDeletion, Notice, Sink, Skip};
pub use failure::{Failure, FailureReport, Flaw, Hook, HookEnd, NodeChange, Remains, Undrainable};
pub use footprint::Footprint;
pub use job::{Job, JobEnd, JobKind};
pub use labels::Labels;
pub use lease::Lease;
pub use misfit::Misfit;
pub use node::{Node, NodePatch, NodeRevision, Roles};
pub use obstacle::{Claim, Obstacle, Occupant};
pub use outcome::{Advice, Halt, Leftover, NodeResult, Outcome, Remark, Stop, Tally};
pub use phase::Phase;
pub use plan_id::PlanId;
pub use pod::{Owner, Pod, PodPhase, PullFault};
pub use pod_health::{PodHealth, Readiness};
pub use pod_index::PodIndex;
pub use reading::{GateReading, Problem, Reading};
pub use reason::Reason;
pub use resources::Resources;
pub use right::Right;
pub use selector::Selector;
pub use selector_index::SelectorIndex;
pub use state::{Rerun, State, StateFault, StoredState};
pub use surge::SurgeMark;
pub use taint::{Taint, Toleration};
pub use unwell::Unwell;
pub use volume::Volumes;
pub use wait::{EvictionRefusal, Refuser, Wait};
pub use watch::{Feed, NodeLease, Observation};
pub use wire::Wire;
pub use workload::{Workload, WorkloadSpec};
pub use workloads::{DaemonSets, PodsByNode, Seen, Workloads};

/// An object's name or UID: cheap to clone, since names are the keys of most maps.
pub type Name = std::rc::Rc<str>;
