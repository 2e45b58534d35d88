//! Keeps a client whose credentials are good, with one renewal at a time.

use super::connect::{Connection, client_for};
use super::plugin::Plugin;
use crate::cluster::{ApiError, Cause};
use crate::text::span;
use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use kube::{Client, Config};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// The kubeconfig is read and its plugin run again, but not more often than this.
const RENEW_EVERY: Duration = Duration::from_secs(3);
/// A credential is renewed this long before it expires, while requests go on with it.
const RENEW_AHEAD: Duration = Duration::from_secs(30);
/// Shorter than any request's own limit, which would blame the server for a plugin's silence.
const RENEWAL_WAIT: Duration = Duration::from_secs(5);

type Renewal = Shared<LocalBoxFuture<'static, Result<(), ApiError>>>;

pub struct Credentials {
    /// It names the context: `kubectl config use-context` in another window must not move a run.
    connection: Connection,
    /// As it was at the start, for a kubeconfig that cannot be read again.
    config: Config,
    client: RefCell<Client>,
    renewal: RefCell<Option<(Instant, Renewal)>>,
}

impl Credentials {
    pub fn new(connection: Connection, config: Config, client: Client) -> Rc<Self> {
        Rc::new(Self { connection, config, client: RefCell::new(client), renewal: RefCell::new(None) })
    }

    pub fn client(&self) -> Client {
        self.client.borrow().clone()
    }

    /// Waits for new ones only if these have expired.
    pub async fn keep_fresh(self: &Rc<Self>) -> Result<(), ApiError> {
        let left = self.client().valid_until().map(|until| until.duration_since(jiff::Timestamp::now()));
        match left.map(Duration::try_from) {
            Some(Err(_)) => return self.renew().await,
            Some(Ok(left)) if left < RENEW_AHEAD => drop(self.renewal()),
            _ => {}
        }
        Ok(())
    }

    pub async fn renew(self: &Rc<Self>) -> Result<(), ApiError> {
        let (started, renewal) = self.renewal();
        timeout_at(started + RENEWAL_WAIT, renewal).await.unwrap_or_else(|_| {
            let source = Plugin::of(&self.config.auth_info).map_or("the kubeconfig".into(), |it| it.to_string());
            let message = format!("{source} has not answered for {}", span(started.elapsed()));
            Err(ApiError { retry_after: Some(Duration::from_secs(1)), ..ApiError::new(Cause::Unavailable, message) })
        })
    }

    /// The one that is under way or has just ended, or else a new one.
    fn renewal(self: &Rc<Self>) -> (Instant, Renewal) {
        let mut last = self.renewal.borrow_mut();
        last.take_if(|(started, renewal)| renewal.peek().is_some() && started.elapsed() >= RENEW_EVERY);
        let start = || {
            // A task of its own, since it outlives the request that asked for it.
            let task = tokio::task::spawn_local(self.clone().replace_client());
            let renewal = task.map(|ended| ended.unwrap_or(Ok(()))).boxed_local().shared();
            tokio::task::spawn_local(renewal.clone());
            (Instant::now(), renewal)
        };
        last.get_or_insert_with(start).clone()
    }

    async fn replace_client(self: Rc<Self>) -> Result<(), ApiError> {
        let config = self.connection.config_again().await.filter(|new| new.cluster_url == self.config.cluster_url);
        self.client.replace(client_for(config.unwrap_or_else(|| self.config.clone())).await?);
        Ok(())
    }
}
