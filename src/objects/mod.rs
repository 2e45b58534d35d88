//! Kubernetes objects, trimmed to what decisions need. Pure.
//!
//! A full node or pod is some kilobytes. These views are made as objects arrive, so that a large
//! fleet fits in little memory, and the cluster model can make them without any JSON.

mod budget;
mod job;
pub mod keys;
mod labels;
pub mod names;
mod node;
mod pod;
mod selector;
mod wire;

pub use budget::{Budget, Quantity};
pub use job::{Job, JobEnd, Step};
pub use labels::Labels;
pub use node::{Node, NodePatch, NodeRevision, Roles, Taint};
pub use pod::{Owner, Pod, PodPhase, PullFault};
pub use selector::Selector;
pub use wire::Wire;

/// An object's name or UID: cheap to clone, since names are the keys of most maps.
pub type Name = std::rc::Rc<str>;
