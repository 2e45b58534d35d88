//! One snapshot of the cluster and the plans in; a preview with its findings out. Pure.

mod checks;
mod drains;
mod finding;
mod preview;
mod rights;
mod snapshot;

pub use finding::{Check, Finding};
pub use preview::{Creation, PlanPreview, PodFates, Preview, Wishes, preview};
pub use rights::{Right, rights, rights_to_apply};
pub use snapshot::{Inquiry, Namespace, PeerPlan, Presence, Seen, Snapshot, Workloads};
