//! How far a turn has come, as it is stored and shown. A phase spans one or more steps.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Phase {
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

impl Phase {
    /// The upgrade Job may exist, and the node has no result yet.
    pub fn is_underway(self) -> bool {
        self == Self::Upgrade || self.follows_job()
    }

    pub fn follows_job(self) -> bool {
        matches!(self, Self::Verify | Self::Soak)
    }

    pub fn precedes_upgrade(self) -> bool {
        !self.is_underway() && self != Self::Failed
    }
}
