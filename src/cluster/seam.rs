//! All that nodeturn asks of a cluster. Each method is one try; the runner owns the retries.

use super::ApiError;
use crate::drain::DaemonSets;
use crate::job::{JobOptions, JobOrder};
use crate::objects::{Job, Name, Node, NodePatch, Pod, Wire};
use crate::plan::{Companion, PlanId, SecretContent, Target};
use crate::preflight::{Inquiry, Snapshot};
use crate::rollout::{Feed, Observation, State, StoredState};
use jiff::Timestamp;
use std::time::Duration;

type Result<T> = std::result::Result<T, ApiError>;

/// A watch reconnects by itself and never ends; its errors say that it is having trouble.
pub type Stream<T> = futures::stream::LocalBoxStream<'static, Result<T>>;

/// The Lease that admits one run at a time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub holder: String,
    pub revision: Name,
    pub renewed: Option<Timestamp>,
}

impl Lease {
    pub const NAME: &str = "nodeturn";
}

impl From<Wire> for Lease {
    fn from(Wire { metadata, spec, .. }: Wire) -> Self {
        Self {
            holder: spec.holder_identity.unwrap_or_default(),
            revision: metadata.resource_version.into(),
            renewed: spec.renew_time,
        }
    }
}

#[derive(Clone, Copy)]
pub enum PodQuery<'a> {
    OfJob { namespace: &'a str, job: &'a str },
    OnNode(&'a str),
}

/// A pod to delete, with the preconditions to send.
#[derive(Clone, Debug, Default)]
pub struct Removal {
    pub node: Name,
    pub namespace: Name,
    pub name: Name,
    pub uid: Option<Name>,
    pub revision: Option<Name>,
    pub grace_period: Option<u32>,
}

/// A Kubernetes Event on a node.
pub struct Announcement {
    pub node: Name,
    pub uid: Name,
    pub is_warning: bool,
    pub message: String,
}

pub trait Cluster {
    fn now(&self) -> Timestamp;
    /// All that preflight looks at. It writes nothing, and retries briefly by itself.
    async fn snapshot(&self, inquiry: &Inquiry<'_>) -> Result<Snapshot>;
    fn watch(&self, feed: &Feed, plan: &PlanId) -> Stream<Observation>;

    async fn lease(&self, namespace: &str) -> Result<Lease>;
    fn watch_lease(&self, namespace: &str) -> Stream<Option<Lease>>;
    /// Creates the Lease, or swaps it if `revision` is given. Returns the new revision.
    async fn write_lease(&self, namespace: &str, holder: &str, revision: Option<&str>) -> Result<Name>;
    async fn delete_lease(&self, namespace: &str, revision: &str) -> Result<()>;

    async fn state(&self, plan: &PlanId) -> Result<StoredState>;
    /// Those of all namespaces or, if the credentials do not reach that far, of this one.
    async fn states(&self, namespace: &str) -> Result<Vec<StoredState>>;
    async fn write_state(&self, plan: &PlanId, state: &State, revision: Option<&str>) -> Result<Name>;
    async fn delete_state(&self, plan: &PlanId, revision: &str) -> Result<()>;

    async fn nodes(&self) -> Result<Vec<Node>>;
    async fn node(&self, name: &str) -> Result<Node>;
    async fn patch_node(&self, patch: &NodePatch) -> Result<Node>;
    async fn announce(&self, announcement: &Announcement) -> Result<()>;

    /// The upgrade Jobs of any controller, as far as the credentials reach.
    async fn jobs(&self, namespace: &str) -> Result<Vec<Job>>;
    async fn job(&self, namespace: &str, name: &str) -> Result<Job>;
    async fn create_job(&self, target: &Target, order: &JobOrder, options: JobOptions) -> Result<Job>;
    /// Only if it is unchanged. It stays until its pods are gone.
    async fn delete_job(&self, job: &Job) -> Result<()>;
    async fn set_ttl(&self, namespace: &str, job: &str, uid: &str, ttl: Duration) -> Result<()>;

    async fn pods(&self, query: PodQuery<'_>) -> Result<Vec<Pod>>;
    async fn create_probe(&self, target: &Target, order: &JobOrder, options: JobOptions) -> Result<()>;
    async fn delete_pod(&self, pod: &Removal) -> Result<()>;
    async fn evict(&self, pod: &Removal) -> Result<()>;
    async fn daemon_sets(&self) -> Result<DaemonSets>;
    /// The last `tail` lines, or else all lines until the container ends.
    fn log(&self, namespace: &str, pod: &str, tail: Option<usize>) -> Stream<String>;

    async fn secret(&self, namespace: &str, name: &str) -> Result<SecretContent>;
    async fn create_namespace(&self, name: &str) -> Result<()>;
    /// Creates it, or makes it as the file has it.
    async fn apply(&self, companion: &Companion) -> Result<()>;
}
