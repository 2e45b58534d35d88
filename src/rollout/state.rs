//! What a rollout keeps in the cluster. `docs/state.md` describes the format.

use crate::objects::{Name, Roles, Wire, keys};
use crate::plan::PlanId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    /// The run that wrote it last.
    pub holder: String,
    /// Rises with every write, so that each is a real swap.
    pub serial: u64,
    pub version: String,
    pub hash: String,
    /// A fingerprint of the channel URL that `version` came from; the URL may hold a credential.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// A fingerprint of the images and commands that the done nodes got.
    pub recipe: String,
    pub selector: k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector,
    /// The last run ended with nothing left to do.
    pub finished: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<Rerun>,
    pub applying: ApplyingList,
    /// The last run's first few failures that left no entry behind, for `status`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub handed_back: BTreeMap<Name, Failure>,
}

/// A `--rerun` under way. The nodes that it has taken carry its `id`, so this does not grow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rerun {
    pub id: String,
    /// A fingerprint of the hash, `--only` and `--skip`.
    pub scope: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub node: Name,
    pub uid: Name,
    pub hash: String,
    pub recipe: String,
    pub attempt: u32,
    /// Makes this attempt's Job names.
    pub token: String,
    pub boot_id: String,
    pub schedulable: bool,
    pub since: Timestamp,
    pub phase: Stage,
    /// Set once the upgrade Job is known to exist. Its absence from then on is a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_uid: Option<Name>,
    /// A finished Job that stands in for this attempt's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harvested: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// It stays through a retry, since the node is no longer one that may simply be handed back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// So that a server counts for the quorum while its Node object is gone.
    #[serde(default, skip_serializing_if = "Roles::is_worker")]
    pub roles: Roles,
    /// The bad conditions that the node had before its first attempt. `None` if nobody noted them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Vec<String>>,
    /// This attempt's upgrade Job is known to have succeeded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub succeeded: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Deleted>,
}

/// What came of a node whose Node object was deleted during its upgrade.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deleted {
    /// It registered again, perhaps without the labels that the plan selects.
    Returned,
    Lost,
}

impl Entry {
    pub fn is_lost(&self) -> bool {
        self.deleted == Some(Deleted::Lost)
    }

    pub fn job_has_succeeded(&self) -> bool {
        // Where `succeeded` was not written, only a first attempt's failure is sure to be about its own Job.
        let failed_after_job = self.failure.as_ref().is_some_and(|f| matches!(f.phase, Stage::Verify | Stage::Soak));
        self.succeeded || matches!(self.phase, Stage::Verify | Stage::Soak) || self.attempt == 1 && failed_after_job
    }
}

/// The phases of a turn as users see them, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Listed,
    BeforeNode,
    Pull,
    Prepare,
    Cordon,
    Drain,
    Upgrade,
    Verify,
    Soak,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub phase: Stage,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Listed => "listed",
            Self::BeforeNode => "before-node",
            Self::Pull => "pull",
            Self::Prepare => "prepare",
            Self::Cordon => "cordon",
            Self::Drain => "drain",
            Self::Upgrade => "upgrade",
            Self::Verify => "verify",
            Self::Soak => "soak",
            Self::Failed => "failed",
        }
    }
}

/// The nodes whose turn it is: sorted bytewise by name, each at most once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Entry>")]
pub struct ApplyingList(Vec<Entry>);

impl ApplyingList {
    pub fn get(&self, node: &str) -> Option<&Entry> {
        self.0.get(self.search(node).ok()?)
    }

    pub fn contains(&self, node: &str) -> bool {
        self.search(node).is_ok()
    }

    pub fn put(&mut self, entry: Entry) {
        let at = self.search(&entry.node).inspect(|&at| drop(self.0.remove(at)));
        self.0.insert(at.unwrap_or_else(|at| at), entry);
    }

    pub fn remove(&mut self, node: &str) {
        if let Ok(at) = self.search(node) {
            self.0.remove(at);
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    fn search(&self, node: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|entry| entry.node.as_bytes().cmp(node.as_bytes()))
    }
}

impl TryFrom<Vec<Entry>> for ApplyingList {
    type Error = &'static str;

    fn try_from(entries: Vec<Entry>) -> Result<Self, Self::Error> {
        let is_sorted = entries.is_sorted_by(|a, b| a.node < b.node);
        is_sorted.then_some(Self(entries)).ok_or("the applying list is not sorted, or names a node twice")
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StateFault {
    #[error("it has format {0}, and this nodeturn reads format {FORMAT}")]
    Newer(u64),
    #[error("it is damaged: {0}")]
    Damaged(String),
}

impl StateFault {
    pub fn remedy(&self, plan: &PlanId) -> String {
        match self {
            Self::Newer(_) => "Use the newer nodeturn that wrote it.".into(),
            Self::Damaged(_) => format!(
                "Let the plan's Jobs end and check their nodes, then: kubectl -n {} delete configmap {}",
                plan.namespace,
                State::object_name(&plan.name)
            ),
        }
    }
}

impl State {
    /// The ConfigMap's key that holds it.
    pub const KEY: &str = "state";

    pub fn object_name(plan: &str) -> String {
        format!("nodeturn-{plan}")
    }

    /// The id of an unfinished `--rerun` of the same scope, which is resumed and not begun again.
    pub fn rerun_under_way(&self, scope: &str) -> Option<String> {
        self.rerun.as_ref().filter(|rerun| rerun.scope == scope).map(|rerun| rerun.id.clone())
    }

    pub fn encode(&self) -> String {
        #[derive(Serialize)]
        struct Versioned<'a> {
            format: u64,
            #[serde(flatten)]
            state: &'a State,
        }
        serde_json::to_string(&Versioned { format: FORMAT, state: self }).unwrap_or_default()
    }

    pub fn decode(text: &str) -> Result<Self, StateFault> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let damaged = |error: serde_json::Error| StateFault::Damaged(crate::text::clipped(&error.to_string(), 120));
        match serde_json::from_str::<Header>(text).map_err(damaged)?.format {
            0 => Err(StateFault::Damaged("there is no format 0".into())),
            FORMAT => serde_json::from_str(text).map_err(damaged),
            newer => Err(StateFault::Newer(newer)),
        }
    }
}

/// A state ConfigMap as it was read.
#[derive(Clone, Debug)]
pub struct StoredState {
    pub plan: PlanId,
    pub revision: Name,
    pub state: Result<State, StateFault>,
}

impl From<Wire> for StoredState {
    fn from(Wire { metadata, data, .. }: Wire) -> Self {
        let name = metadata.name.strip_prefix(&State::object_name("")).or(metadata.label(keys::STATE));
        let text = data.as_ref().and_then(|data| data.get(State::KEY));
        let absent = || StateFault::Damaged(format!("it has no key `{}`", State::KEY));
        Self {
            plan: PlanId { name: name.unwrap_or_default().to_owned(), namespace: metadata.namespace },
            revision: metadata.resource_version.into(),
            state: text.ok_or_else(absent).and_then(State::decode),
        }
    }
}
