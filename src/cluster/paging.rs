//! Lists objects page by page.

use super::{ApiError, Cause, Objects};
use kube::api::ListParams;
use kube::core::{ListMeta, Request};
use serde::de::DeserializeOwned;

pub const PAGE: u32 = 500;

#[derive(serde::Deserialize)]
struct Page<W> {
    #[serde(default)]
    metadata: ListMeta,
    items: Option<Vec<W>>,
}

/// Each page is trimmed before the next is fetched, so that a large cluster is never in memory whole.
pub async fn list<W: DeserializeOwned, T, All: Default + Extend<T>>(
    cluster: &impl Objects,
    collection: Request,
    label_selector: Option<String>,
    field_selector: Option<String>,
    trim: fn(W) -> T,
) -> Result<All, ApiError> {
    let mut params = ListParams { label_selector, field_selector, ..ListParams::default().limit(PAGE) };
    let mut all = All::default();
    loop {
        let request = collection.list(&params).map_err(|error| ApiError::new(Cause::Refused, error.to_string()))?;
        let page: Page<W> = cluster.get_path(&request.uri().to_string()).await?;
        all.extend(page.items.into_iter().flatten().map(trim));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(all);
        }
    }
}
