//! Asks a release channel for its version.

use crate::plan::Version;
use crate::text::without_credentials;
use std::time::Duration;
use ureq::Proxy;
use ureq::tls::{RootCerts, TlsConfig};

const TIME_LIMIT: Duration = Duration::from_secs(10);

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
    #[allow(deprecated, reason = "kube is built on ring too, which needs no C toolchain beyond a compiler")]
    let crypto = rustls::crypto::ring::default_provider().into();
    let agent = ureq::Agent::config_builder()
        .proxy(proxy_for(url))
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(TIME_LIMIT))
        .user_agent(concat!("nodeturn/", env!("CARGO_PKG_VERSION")))
        .tls_config(
            TlsConfig::builder()
                .unversioned_rustls_crypto_provider(crypto)
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        )
        .build()
        .new_agent();
    let response = agent.get(url).call().map_err(|error| match error {
        ureq::Error::Timeout(_) => unreachable(format!("no answer within {}s", TIME_LIMIT.as_secs())),
        other => unreachable(other.to_string().replace(url, "it")),
    })?;
    let location = response.headers().get(http::header::LOCATION).and_then(|value| value.to_str().ok());
    match (response.status().as_u16(), location) {
        (200, _) => Version::from_url(url).map_err(unusable),
        (301 | 302 | 303 | 307 | 308, Some(location)) => Version::from_url(location).map_err(unusable),
        (301 | 302 | 303 | 307 | 308, None) => Err(unusable("its redirect has no Location".into())),
        _ => Err(unreachable(format!("it answered {}", response.status()))),
    }
}

/// As curl and Go choose it. ureq by itself would take the first that is set, whatever the scheme.
fn proxy_for(url: &str) -> Option<Proxy> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    };
    let named = variable(if url.starts_with("https:") { "HTTPS_PROXY" } else { "HTTP_PROXY" })
        .or_else(|| variable("ALL_PROXY"))?;
    let is_exempt = Proxy::try_from_env().zip(url.parse().ok()).is_some_and(|(any, url)| any.is_no_proxy(&url));
    Proxy::new(&named).ok().filter(|_| !is_exempt)
}
