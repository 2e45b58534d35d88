//! Objects of kinds that only the cluster knows: those of operators, and those that a gate names.

use super::{ApiError, Cause, Objects};
use crate::plan::ObjectQuery;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use kube::api::ListParams;
use kube::core::{ListMeta, Request};
use serde_json::Value;
use std::collections::BTreeSet;

const PAGE: u32 = 500;

/// Each as `group/version`.
pub async fn api_versions(cluster: &impl Objects) -> Result<BTreeSet<String>, ApiError> {
    let listed: APIGroupList = cluster.get_path("/apis").await?;
    Ok(listed.groups.into_iter().flat_map(|group| group.versions).map(|version| version.group_version).collect())
}

/// A kind that is not served gives [`Cause::NotFound`].
pub async fn objects(cluster: &impl Objects, query: &ObjectQuery) -> Result<Vec<Value>, ApiError> {
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Page {
        metadata: ListMeta,
        items: Option<Vec<Value>>,
    }
    let ObjectQuery { api_version, kind, namespace, object_name, label_selector } = query;
    let root = format!("/{}/{api_version}", if query.group().is_empty() { "api" } else { "apis" });
    let unserved =
        || ApiError::new(Cause::NotFound, format!("the cluster does not serve the kind {kind} of {api_version}"));
    let served: APIResourceList = cluster
        .get_path(&root)
        .await
        .map_err(|error| if error.cause == Cause::NoRoute { unserved() } else { error })?;
    let resource =
        served.resources.into_iter().find(|it| it.kind == *kind && !it.name.contains('/')).ok_or_else(unserved)?;
    let scope = namespace
        .as_ref()
        .filter(|_| resource.namespaced)
        .map(|name| format!("/namespaces/{name}"))
        .unwrap_or_default();
    let field_selector = object_name.as_ref().map(|name| format!("metadata.name={name}"));
    let mut params =
        ListParams { label_selector: label_selector.clone(), field_selector, ..ListParams::default().limit(PAGE) };
    let mut all = Vec::new();
    loop {
        let request = Request::new(format!("{root}{scope}/{}", resource.name)).list(&params);
        let request = request.map_err(|error| ApiError::new(Cause::Refused, error.to_string()))?;
        let page: Page = cluster.get_path(&request.uri().to_string()).await?;
        all.extend(page.items.into_iter().flatten().map(without_managed_fields));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(all);
        }
    }
}

/// They are most of an object's bytes.
fn without_managed_fields(mut object: Value) -> Value {
    object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("managedFields"));
    object
}
