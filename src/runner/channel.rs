//! Asks a release channel for its version.

use super::http::{agent, cause};
use crate::plan::Version;
use crate::text::without_credentials;

#[derive(Debug, thiserror::Error)]
pub enum ChannelError {
    #[error("the channel {url} cannot be reached: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("the channel {url} gave no usable version: {cause}")]
    Unusable { url: String, cause: String },
}

/// Blocks. The redirect is read, never followed.
pub fn resolve(url: &str) -> Result<Version, ChannelError> {
    let unreachable = |cause: String| ChannelError::Unreachable { url: without_credentials(url), cause };
    let unusable = |cause: String| ChannelError::Unusable { url: without_credentials(url), cause };
    let response = agent(url, None).get(url).call().map_err(|error| unreachable(cause(&error, url)))?;
    let location = response.headers().get(http::header::LOCATION).and_then(|value| value.to_str().ok());
    match (response.status().as_u16(), location) {
        (200, _) => Version::from_url(url).map_err(unusable),
        (301 | 302 | 303 | 307 | 308, Some(location)) => Version::from_url(location).map_err(unusable),
        (301 | 302 | 303 | 307 | 308, None) => Err(unusable("its redirect has no Location".into())),
        _ => Err(unreachable(format!("it answered {}", response.status()))),
    }
}
