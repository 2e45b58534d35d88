//! The lock.

use super::{Name, Wire};
use jiff::Timestamp;

/// The Lease that admits one run at a time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub holder: String,
    pub revision: Name,
    pub renewed: Option<Timestamp>,
}

impl Lease {
    pub const NAME: &str = "nodeturn";
    /// How the holder's name begins if it is an `abort`.
    pub const ABORT_BY: &str = "an abort by ";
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
