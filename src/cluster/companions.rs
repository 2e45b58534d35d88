//! Reads and applies the Secrets, ConfigMaps and ServiceAccounts that stand beside a plan.

use super::{ApiError, Effect, Found, Objects};
use crate::plan::{Companion, CompanionKind};
use serde_json::Value;

pub async fn read(
    cluster: &impl Objects,
    kind: CompanionKind,
    namespace: &str,
    name: &str,
) -> Result<Option<Value>, ApiError> {
    cluster.get(kind.into(), Some(namespace), name).await.found()
}

/// Creates it, or makes it as the file has it. No error holds a value of it.
pub async fn apply(cluster: &impl Objects, companion: &Companion, effect: Effect) -> Result<(), ApiError> {
    let Companion { kind, namespace, name, manifest } = companion;
    let existing = match read(cluster, *kind, namespace, name).await {
        Err(error) if error.cause == super::Cause::Unknowable => None,
        existing => existing?,
    };
    let written = match existing.map(|existing| companion.patch_for(&existing)) {
        None => cluster.create((*kind).into(), Some(namespace), manifest, effect).await,
        Some(Some(patch)) => cluster.patch((*kind).into(), namespace, name, &patch, effect).await,
        Some(None) => Ok(()),
    };
    written.map_err(|error| ApiError { message: companion.without_values(&error.message), ..error })
}
