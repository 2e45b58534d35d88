//! From kubectl's flags and files to a client.

use crate::cluster::channel::without_credentials;
use crate::cluster::{ApiError, Cause};
use crate::text::some_of;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
}

/// Which cluster a client talks to.
#[derive(Clone, Debug)]
pub struct Whereabouts {
    /// `None` for a pod's own credentials.
    pub context: Option<String>,
    pub server: String,
    /// The namespace of the pod that we run in.
    pub own_namespace: Option<String>,
}

impl Connection {
    pub(super) async fn open(&self) -> Result<(Client, Whereabouts), ApiError> {
        let (mut config, context) = self.config().await?;
        let server = without_credentials(&config.cluster_url.to_string()).trim_end_matches('/').to_owned();
        let whereabouts =
            Whereabouts { own_namespace: context.is_none().then(|| config.default_namespace.clone()), context, server };
        // kube's own retries would hide a blocked eviction for minutes, and repeat a POST behind our back.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(8));
        let agent = http::HeaderValue::from_static(concat!("nodeturn/", env!("CARGO_PKG_VERSION")));
        config.headers.push((http::header::USER_AGENT, agent));
        if self.as_user.is_some() {
            config.auth_info.impersonate.clone_from(&self.as_user);
            config.auth_info.impersonate_groups = Some(self.as_groups.clone()).filter(|groups| !groups.is_empty());
        }
        // A credential plugin runs in here, and may prompt. Signals must still get through.
        let built = tokio::task::spawn_blocking(|| Client::try_from(config)).await;
        let client = built.map_err(|error| unusable(error.to_string()))?.map_err(|error| {
            let cause = super::transport::classify(error).message;
            ApiError::new(Cause::Unauthorized, format!("{whereabouts}: {cause}"))
        })?;
        Ok((client, whereabouts))
    }

    /// A file or context that was named never falls back to another cluster.
    async fn config(&self) -> Result<(Config, Option<String>), ApiError> {
        let from_environment = std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
        let is_named = self.kubeconfig.is_some() || self.context.is_some() || from_environment.is_some();
        let paths: Vec<PathBuf> = match (&self.kubeconfig, from_environment) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(paths)) => std::env::split_paths(&paths).collect(),
            (None, None) => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        let mut merged: Option<Kubeconfig> = None;
        for path in paths.iter().filter(|path| path.exists()) {
            let unreadable = |error| unusable(format!("the kubeconfig {} {}", path.display(), describe(&error)));
            let next = Kubeconfig::read_from(path).map_err(unreadable)?;
            merged = Some(match merged {
                Some(earlier) => earlier.merge(next).map_err(unreadable)?,
                None => next,
            });
        }
        let Some(kubeconfig) = merged else {
            let absent =
                || unusable(format!("there is no kubeconfig at {}", some_of(paths.iter().map(|p| p.display()), 3)));
            return Ok((Config::incluster().ok().filter(|_| !is_named).ok_or_else(absent)?, None));
        };
        let known = some_of(kubeconfig.contexts.iter().map(|context| &context.name), 8);
        let context = self.context.clone().or(kubeconfig.current_context.clone()).filter(|name| !name.is_empty());
        let context =
            context.ok_or_else(|| unusable(format!("the kubeconfig has no current context (contexts: {known})")))?;
        if !kubeconfig.contexts.iter().any(|known| known.name == context) {
            return Err(unusable(format!("the kubeconfig has no context `{context}` (contexts: {known})")));
        }
        let options = KubeConfigOptions { context: Some(context.clone()), ..KubeConfigOptions::default() };
        let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
        Ok((config.map_err(|error| unusable(format!("context {context} {}", describe(&error))))?, Some(context)))
    }
}

fn unusable(message: String) -> ApiError {
    ApiError::new(Cause::Refused, message)
}

/// A parser's message quotes the file, credentials and all.
fn describe(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(_) => "is not valid; `kubectl config view` shows where".into(),
        other => format!("cannot be used: {other}"),
    }
}

impl std::fmt::Display for Whereabouts {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.context {
            Some(context) => write!(f, "context {context} ({})", self.server),
            None => write!(f, "this pod's cluster ({})", self.server),
        }
    }
}
