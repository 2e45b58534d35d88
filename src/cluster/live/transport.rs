//! Sends single requests and paged lists, and sorts their errors.

use super::connect::{Connection, Whereabouts};
use super::credentials::Credentials;
use crate::cluster::{ApiError, Cause};
use crate::objects::Wire;
use crate::text::clipped;
use http::Method;
use kube::Client;
use kube::client::{AuthError, Body};
use kube::core::Status;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::rc::Rc;
use std::time::Duration;
use tokio::time::timeout;

/// kube has no read timeout. An admission webhook may take 30 s.
const REQUEST_LIMIT: Duration = Duration::from_secs(35);
pub const PAGE: u32 = 500;

#[derive(Clone)]
pub struct Live {
    pub whereabouts: Whereabouts,
    pub(super) credentials: Rc<Credentials>,
}

/// A kind of object, as the API's paths name it.
#[derive(Clone, Copy)]
pub struct Kind {
    pub group: &'static str,
    pub plural: &'static str,
}

pub const NODES: Kind = Kind { group: "", plural: "nodes" };
pub const PODS: Kind = Kind { group: "", plural: "pods" };
pub const NAMESPACES: Kind = Kind { group: "", plural: "namespaces" };
pub const CONFIG_MAPS: Kind = Kind { group: "", plural: "configmaps" };
pub const JOBS: Kind = Kind { group: "batch", plural: "jobs" };
pub const LEASES: Kind = Kind { group: "coordination.k8s.io", plural: "leases" };
pub const BUDGETS: Kind = Kind { group: "policy", plural: "poddisruptionbudgets" };

/// Objects of one kind. An empty namespace means all, an empty selector everything.
#[derive(Clone)]
pub struct Query {
    pub kind: Kind,
    pub namespace: String,
    pub labels: String,
    pub fields: String,
}

impl Kind {
    pub fn core(plural: &'static str) -> Self {
        Self { group: "", plural }
    }

    pub fn path(self, namespace: &str) -> String {
        let root = if self.group.is_empty() { "/api/v1".to_owned() } else { format!("/apis/{}/v1", self.group) };
        let namespace = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        format!("{root}{namespace}/{}", self.plural)
    }

    pub fn named(self, namespace: &str, name: &str) -> String {
        format!("{}/{name}", self.path(namespace))
    }

    pub fn all_in(self, namespace: &str) -> Query {
        Query { kind: self, namespace: namespace.to_owned(), labels: String::new(), fields: String::new() }
    }
}

impl Query {
    pub fn labelled(self, labels: impl Into<String>) -> Self {
        Self { labels: labels.into(), ..self }
    }

    pub fn with_field(self, fields: impl Into<String>) -> Self {
        Self { fields: fields.into(), ..self }
    }
}

impl Live {
    /// `say` is told if a credential plugin is slow.
    pub async fn connect(connection: Connection, say: impl Fn(&str)) -> Result<Self, ApiError> {
        let (credentials, whereabouts) = connection.open(say).await?;
        Ok(Self { whereabouts, credentials })
    }

    pub(super) fn client(&self) -> Client {
        self.credentials.client()
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        self.send(Method::GET, path, &Value::Null).await
    }

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, ApiError> {
        self.credentials.keep_fresh().await?;
        let media = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let is_create = method == Method::POST;
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, media);
        let request =
            request.body(Body::from(body)).map_err(|error| ApiError::new(Cause::Refused, error.to_string()))?;
        let silent =
            |_| Err(ApiError::new(Cause::Unavailable, format!("no answer within {}s", REQUEST_LIMIT.as_secs())));
        let result = timeout(REQUEST_LIMIT, self.exchange(request)).await.unwrap_or_else(silent);
        if result.as_ref().is_err_and(|error| error.cause == Cause::Unauthorized) {
            self.credentials.renew().await?;
        }
        // A new object conflicts with nothing. The server lost a race of its own, as over a quota's count.
        result.map_err(|error| match error.cause {
            Cause::Conflict if is_create => ApiError { cause: Cause::Unavailable, ..error },
            _ => error,
        })
    }

    /// Not `Client::request`, which drops the `Retry-After` header.
    async fn exchange<T: DeserializeOwned>(&self, request: http::Request<Body>) -> Result<T, ApiError> {
        let (head, body) = self.client().send(request).await.map_err(classify)?.into_parts();
        let bytes = body.collect_bytes().await.map_err(classify)?;
        if head.status.is_success() {
            let unreadable = |error: serde_json::Error| {
                ApiError::new(Cause::Unavailable, format!("the reply is not Kubernetes' JSON ({:?})", error.classify()))
            };
            return serde_json::from_slice(&bytes).map_err(unreadable);
        }
        let mut error = match serde_json::from_slice::<Status>(&bytes) {
            Ok(status) if status.is_failure() && !status.message.is_empty() => {
                from_status(&status.with_code(head.status.as_u16()))
            }
            _ => from_gateway(head.status),
        };
        let header = head.headers.get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        error.retry_after = header.map(|seconds: u64| Duration::from_secs(seconds.min(300))).or(error.retry_after);
        Err(error)
    }

    /// Page by page, each trimmed before the next is fetched.
    pub(super) async fn list<T: From<Wire>>(&self, query: &Query) -> Result<Vec<T>, ApiError> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Page {
            metadata: Continuation,
            items: Option<Vec<Wire>>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Continuation {
            r#continue: String,
        }
        let (mut all, mut token) = (Vec::new(), String::new());
        loop {
            let parameters = [("labelSelector", &query.labels), ("fieldSelector", &query.fields), ("continue", &token)];
            let parameters = parameters.iter().filter(|(_, value)| !value.is_empty());
            let parameters: Vec<_> =
                parameters.map(|(key, v)| format!("&{key}={}", utf8_percent_encode(v, NON_ALPHANUMERIC))).collect();
            let page: Page =
                self.get(&format!("{}?limit={PAGE}{}", query.kind.path(&query.namespace), parameters.concat())).await?;
            all.extend(page.items.into_iter().flatten().map(T::from));
            token = page.metadata.r#continue;
            if token.is_empty() {
                return Ok(all);
            }
        }
    }

    /// In all namespaces or, if that is forbidden, in the query's own.
    pub(super) async fn list_widely<T: From<Wire>>(&self, query: &Query) -> Result<Vec<T>, ApiError> {
        match self.list(&Query { namespace: String::new(), ..query.clone() }).await {
            Err(error) if error.cause == Cause::Forbidden => self.list(query).await,
            result => result,
        }
    }
}

fn from_gateway(status: http::StatusCode) -> ApiError {
    let (cause, message) = match status.as_u16() {
        401 => (Cause::Unauthorized, "the credentials were refused".to_owned()),
        403 => (Cause::Forbidden, format!("the server answered {status}")),
        404 => (Cause::NoRoute, format!("the server answered {status}")),
        _ => (Cause::Unavailable, format!("the server answered {status}")),
    };
    ApiError { from_gateway: true, ..ApiError::new(cause, message) }
}

pub(super) fn from_status(status: &Status) -> ApiError {
    let details = status.details.as_ref();
    let has_cause = |reason| details.is_some_and(|details| details.causes.iter().any(|cause| cause.reason == reason));
    let cause = match status.code {
        429 if has_cause("DisruptionBudget") || status.message.contains("disruption budget") => Cause::NotNow,
        403 if has_cause("NamespaceTerminating") || status.message.contains("exceeded quota") => Cause::NotNow,
        403 if status.message.contains("status unknown for quota") => Cause::Unavailable,
        500 if status.message.contains("more than one PodDisruptionBudget") => Cause::NotNow,
        401 => Cause::Unauthorized,
        403 => Cause::Forbidden,
        404 if details.is_some_and(|details| !details.name.is_empty()) => Cause::NotFound,
        404 => Cause::NoRoute,
        409 if status.reason == "AlreadyExists" => Cause::AlreadyExists,
        409 => Cause::Conflict,
        408 | 410 | 429 | 500.. => Cause::Unavailable,
        _ => Cause::Refused,
    };
    let message = if cause == Cause::Unauthorized { "the credentials were refused" } else { &status.message };
    let retry_after = details.map(|details| details.retry_after_seconds).filter(|seconds| *seconds > 0);
    ApiError {
        retry_after: retry_after.map(|s| Duration::from_secs(s.min(300).into())),
        ..ApiError::new(cause, clipped(message, 600))
    }
}

pub(super) fn classify(error: kube::Error) -> ApiError {
    let chain = || std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    // A plugin's output may hold a credential, and kube's messages quote it.
    let refused = |message: String| ApiError::new(Cause::Unauthorized, message);
    match (&error, chain().find_map(|error| error.downcast_ref::<AuthError>())) {
        (kube::Error::Api(status), _) => from_status(status),
        (_, Some(AuthError::AuthExecRun { out, .. })) => {
            refused(format!("the credential plugin failed ({})", out.status))
        }
        (_, Some(AuthError::AuthExecParse(_))) => {
            refused("the credential plugin printed no valid ExecCredential".into())
        }
        (_, Some(other)) => refused(other.to_string()),
        _ => ApiError::new(Cause::Unavailable, chain().last().map(ToString::to_string).unwrap_or_default()),
    }
}
