//! Carries out the rollout's calls and chores.

use super::{Hooks, Session, logs};
use crate::cluster::{Announcement, ApiError, Cause, Cluster, Found, PodQuery, Removal};
use crate::job::{JobOptions, JobOrder};
use crate::objects::{Job, Name, NodePatch, Pod};
use crate::plan::{PlanId, Target};
use crate::rollout::{Call, Chore, Reply};
use std::cell::Cell;
use std::time::Duration;
use tokio::time::timeout;

type Result<T> = std::result::Result<T, ApiError>;

/// An Event is a courtesy: it gets one try.
const EVENT_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Executor<'a, C> {
    pub session: &'a Session<C>,
    pub plan: &'a PlanId,
    /// `abort` has none, and creates nothing.
    pub target: Option<&'a Target>,
    pub options: JobOptions,
    pub hooks: &'a Hooks,
}

fn removal(pod: &Pod) -> Removal {
    let Pod { node, namespace, name, uid, .. } = pod.clone();
    Removal { node, namespace, name, uid: Some(uid), ..Removal::default() }
}

impl<C: Cluster> Executor<'_, C> {
    /// `followed` is the end of the node's log, as far as it was followed.
    pub async fn call(&self, call: Call, followed: Vec<String>) -> Reply {
        let Self { session, plan, .. } = self;
        let cluster = &session.cluster;
        // A hook runs long, and makes no request.
        let _permit = if matches!(call, Call::Run(..)) { None } else { session.permits.acquire().await.ok() };
        let reply = match call {
            Call::PatchNode(patch) => self.patch_node(patch).await,
            Call::CreateJob(order) => self.create_job(&order).await,
            Call::CreateProbe(order) => self.create_probe(&order).await,
            Call::Inspect(names) => self.inspect(&names).await,
            Call::Remove { jobs, pods, force } => self.remove(jobs, pods, force).await,
            Call::Evict { pod, grace_period, bypass_budgets } => self.evict(&pod, grace_period, bypass_budgets).await,
            Call::ListPodsOn(node) => {
                session.read(async || cluster.pods(PodQuery::OnNode(&node)).await).await.map(Reply::Pods)
            }
            Call::ListDaemonSets => session.read(async || cluster.daemon_sets().await).await.map(Reply::DaemonSets),
            Call::ReadLog { pod, .. } => {
                Ok(Reply::Log(logs::read_tail(cluster, &plan.namespace, &pod, followed).await))
            }
            Call::Run(hook, node) => match self.target() {
                Ok(target) => Ok(self.hooks.run(hook, target, &node).await),
                Err(error) => Err(error),
            },
        };
        reply.unwrap_or_else(|error| Reply::Failed { message: error.message, exit_code: None, output: Vec::new() })
    }

    fn target(&self) -> Result<&Target> {
        self.target.ok_or_else(|| ApiError::new(Cause::Refused, "nothing is started without a plan file"))
    }

    async fn patch_node(&self, patch: NodePatch) -> Result<Reply> {
        let Self { session, .. } = self;
        let node = match session.write(async || session.cluster.patch_node(&patch).await.found()).await {
            Err(error) if error.cause == Cause::Conflict => {
                session.read(async || session.cluster.node(&patch.node).await.found()).await?
            }
            result => result?,
        };
        Ok(Reply::Node(patch.node, node.map(Box::new)))
    }

    async fn create_job(&self, order: &JobOrder) -> Result<Reply> {
        let (session, target) = (self.session, self.target()?);
        let (cluster, namespace, job) = (&session.cluster, self.plan.namespace.as_str(), &order.name);
        let is_repeat = Cell::new(false);
        let create = async || {
            // A try whose reply was lost may have made a Job, of which only the pods are left by now.
            if is_repeat.replace(true) && !cluster.pods(PodQuery::OfJob { namespace, job }).await?.is_empty() {
                return Err(ApiError::new(Cause::AlreadyExists, "it has pods"));
            }
            cluster.create_job(target, order, self.options).await
        };
        let made = match session.write(create).await {
            // Our own, from an earlier try or from a run that died.
            Err(error) if error.cause == Cause::AlreadyExists => {
                session.read(async || cluster.job(namespace, job).await.found()).await?
            }
            result => Some(result?),
        };
        Ok(Reply::Created { uid: made.map(|job| job.uid) })
    }

    async fn create_probe(&self, order: &JobOrder) -> Result<Reply> {
        let (session, target) = (self.session, self.target()?);
        let create = async || match session.cluster.create_probe(target, order, self.options).await {
            Err(error) if error.cause == Cause::AlreadyExists => Ok(()),
            // A new namespace gets its default account a moment later.
            Err(error) if error.message.contains("error looking up service account") => {
                Err(ApiError { cause: Cause::Unavailable, ..error })
            }
            result => result,
        };
        session.write(create).await.map(|()| Reply::Done)
    }

    async fn inspect(&self, names: &[Name]) -> Result<Reply> {
        let (session, namespace) = (self.session, self.plan.namespace.as_str());
        let (mut jobs, mut pods) = (Vec::new(), Vec::new());
        for job in names {
            jobs.extend(session.read(async || session.cluster.job(namespace, job).await.found()).await?);
            pods.extend(session.read(async || session.cluster.pods(PodQuery::OfJob { namespace, job }).await).await?);
        }
        Ok(Reply::Work { jobs, pods })
    }

    async fn remove(&self, jobs: Vec<Job>, pods: Vec<Pod>, force: bool) -> Result<Reply> {
        let Self { session, .. } = self;
        for job in &jobs {
            match session.write(async || session.cluster.delete_job(job).await.found()).await {
                // Our own first try changes the Job too, if only its reply was lost.
                Err(error) if error.cause == Cause::Conflict => {
                    let now =
                        session.read(async || session.cluster.job(&job.namespace, &job.name).await.found()).await?;
                    if now.is_some_and(|now| !now.deleting || now.uid != job.uid) {
                        return Ok(Reply::Stale);
                    }
                }
                result => drop(result?),
            }
        }
        // The garbage collector would get to them too, but lags for minutes after an outage.
        for pod in &pods {
            let revision = jobs.is_empty().then(|| pod.revision.clone());
            let removal = Removal { revision, grace_period: force.then_some(0), ..removal(pod) };
            match session.write(async || session.cluster.delete_pod(&removal).await.found()).await {
                Err(error) if error.cause == Cause::Conflict && jobs.is_empty() => return Ok(Reply::Stale),
                Err(error) if error.cause != Cause::Conflict => return Err(error),
                _ => {}
            }
        }
        Ok(Reply::Removed { jobs, pods })
    }

    async fn evict(&self, pod: &Pod, grace_period: Option<u32>, bypass_budgets: bool) -> Result<Reply> {
        let (cluster, removal) = (&self.session.cluster, Removal { grace_period, ..removal(pod) });
        let evict =
            async || if bypass_budgets { cluster.delete_pod(&removal).await } else { cluster.evict(&removal).await };
        match self.session.write(evict).await {
            Ok(()) => Ok(Reply::Done),
            Err(error) if error.cause == Cause::NotFound => Ok(Reply::Done),
            // A conflict means a new pod of the same name, or a budget that kept changing. The watch tells which.
            Err(ApiError { cause: Cause::NotNow | Cause::Conflict, message, retry_after, .. }) => {
                Ok(Reply::NotNow { message, retry_after })
            }
            Err(error) => Err(ApiError { message: format!("pod {} cannot be evicted: {error}", pod.path()), ..error }),
        }
    }

    pub async fn chore(&self, chore: Chore) {
        let (session, namespace) = (self.session, self.plan.namespace.as_str());
        let Some(target) = self.target else { return };
        let (what, result) = match chore {
            Chore::SetTtl { job, uid } => {
                let set = async || session.cluster.set_ttl(namespace, &job, &uid, target.plan.job_ttl()).await.found();
                (format!("Job {job} got no TTL"), session.write(set).await)
            }
            Chore::DeleteProbe(name) => {
                let probe = Removal {
                    namespace: namespace.into(),
                    name: name.clone(),
                    grace_period: Some(0),
                    ..Removal::default()
                };
                (
                    format!("the pull probe {name} stays"),
                    session.write(async || session.cluster.delete_pod(&probe).await.found()).await,
                )
            }
            Chore::Announce { node, uid, failure } => {
                let doing = format!("Plan {} to {}, run by {}", self.plan, target.version, session.holder);
                let message = failure.as_ref().map_or(format!("{doing}: started"), |why| format!("{doing}: {why}"));
                let announcement = Announcement { node, uid, is_warning: failure.is_some(), message };
                let _ = timeout(EVENT_LIMIT, session.write(async || Ok(session.cluster.announce(&announcement).await)))
                    .await;
                return;
            }
        };
        if let Err(error) = result {
            session.notice(format!("{what}: {error}"));
        }
    }
}
