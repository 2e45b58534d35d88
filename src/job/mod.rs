//! Plan and node in, manifests out. Pure.

mod manifest;
mod naming;

pub use manifest::{JobOptions, JobOrder, PullPolicy, job, probe, tolerations};
pub use naming::{job_name, probe_name};
