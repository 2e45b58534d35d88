//! `server-version`: the API server must take the evictions that we send.

use super::input::CheckInput;
use crate::plan::{KubeVersion, Minor};
use crate::preflight::{Check, Finding};

/// The first that serves evictions as `policy/v1`.
const OLDEST: Minor = Minor(1, 22);

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let Ok(version) = &input.snapshot.server_version else { return Vec::new() };
    if !input.has_work() || KubeVersion::parse(version).is_none_or(|version| version.minor() >= OLDEST) {
        return Vec::new();
    }
    let message =
        format!("the API server is at {version}, and nodeturn needs Kubernetes {}.{} or newer", OLDEST.0, OLDEST.1);
    // Without evictions, a plan may well work.
    let finding = if input.rules.respects_budgets() { Finding::error } else { Finding::warning };
    vec![finding(Check::ServerVersion, message, "Take the cluster to that version by other means first.")]
}
