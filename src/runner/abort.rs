//! Takes back all that a rollout holds: its nodes by the rollout's own teardown, then its Jobs, its
//! state and the lock.

use super::driver::Driver;
use super::execute::Executor;
use super::lock::{Claim, WRITE_WINDOW};
use super::store::Store;
use super::{Hooks, RunError, Session};
use crate::cluster::{Cause, Cluster, Found, PodQuery, briefly};
use crate::job::JobOptions;
use crate::objects::{Job, Name, Pod, keys};
use crate::plan::PlanId;
use crate::rollout::{Event, Rollout, Rules, Scene, Stop, uncordon};
use futures::FutureExt;
use std::cell::Cell;
use std::time::Duration;
use tokio::time::sleep;

pub struct Abort {
    pub plan: PlanId,
    pub force: bool,
    pub lock_timeout: Duration,
    pub node_timeout: Duration,
}

/// Returns what could not be freed, in words; nothing means that all is gone.
pub async fn abort<C: Cluster>(session: &Session<C>, run: &Abort) -> Result<Vec<String>, RunError> {
    let claim = if run.force { Claim::Force } else { Claim::Wait(run.lock_timeout) };
    let work = async |forced| {
        let store = session.unless_halted(Store::claim(session, &run.plan, |_| {})).await?;
        if forced {
            let reason = "the run that had the lock may write for 10s more".to_owned();
            session.sink.emit(None, Event::Waiting { reason: Some(reason) });
            session.unless_halted(sleep(WRITE_WINDOW + Duration::from_millis(500)).map(Ok)).await?;
            session.sink.emit(None, Event::Waiting { reason: None });
        }
        let rollout =
            Rollout::new(Rules::for_abort(run.plan.clone(), run.node_timeout), store.state(), Scene::default());
        let hooks = Hooks::default();
        let executor =
            Executor { session, plan: &run.plan, target: None, options: JobOptions::default(), hooks: &hooks };
        let outcome = Driver::new(&executor, &store, rollout, &Cell::default(), false).run().await?;

        let state = store.state();
        let held: Vec<&Name> = state.applying.entries().iter().map(|entry| &entry.node).collect();
        let mut left: Vec<String> = held.iter().map(|node| format!("{node} stays on the applying list")).collect();
        match outcome.stop {
            Stop::Halted(_) => return Err(RunError::Halted),
            Stop::Blocked(why) => left.push(why),
            _ => delete_finished_jobs(session, &run.plan, &held).await?,
        }
        if left.is_empty() {
            store.delete().await?;
        }
        Ok(left)
    };
    match session.with_lock([run.plan.namespace.as_str()].into(), claim, work).await {
        Err(RunError::Api { error, .. })
            if error.cause == Cause::NotFound || error.message.contains("is being terminated") =>
        {
            session.unless_halted(lift_cordons(session, run)).await
        }
        result => result,
    }
}

/// The namespace is deleted, so nobody can hold its lock or start a Job there. Only the nodes' marks are left.
async fn lift_cordons<C: Cluster>(session: &Session<C>, run: &Abort) -> Result<Vec<String>, RunError> {
    let (cluster, plan) = (&session.cluster, &run.plan);
    let failed = || RunError::while_trying(format!("lift the cordons of plan {plan}"));
    let give_up = tokio::time::Instant::now() + run.node_timeout;
    loop {
        let mut left = Vec::new();
        let jobs_pod = |pod: &Pod| *pod.namespace == plan.namespace && pod.labels.get(keys::PLAN) == Some(&plan.name);
        for node in briefly(async || cluster.nodes().await).await.map_err(failed())? {
            let Some(patch) = uncordon(&node, plan, true) else { continue };
            let pods = match briefly(async || cluster.pods(PodQuery::OnNode(&node.name)).await).await {
                Err(error) if error.cause == Cause::Forbidden => Vec::new(),
                pods => pods.map_err(failed())?,
            };
            if let Some(pod) = pods.iter().find(|pod| jobs_pod(pod) && !pod.has_ended()) {
                left.push(format!("{} stays cordoned while pod {} is stopping", node.name, pod.name));
                continue;
            }
            match briefly(async || cluster.patch_node(&patch).await.found()).await {
                Ok(_) => session.sink.emit(Some(&plan.name), Event::NodeHandedBack { node: node.name }),
                Err(error) if error.cause == Cause::Conflict => left.push(format!("{} keeps changing", node.name)),
                Err(error) => return Err(failed()(error)),
            }
        }
        if left.is_empty() || tokio::time::Instant::now() >= give_up {
            return Ok(left);
        }
        sleep(Duration::from_secs(1)).await;
    }
}

async fn delete_finished_jobs<C: Cluster>(session: &Session<C>, plan: &PlanId, held: &[&Name]) -> Result<(), RunError> {
    let failed = || RunError::while_trying(format!("delete the Jobs of plan {plan}"));
    let is_ours = |job: &Job| job.belongs_to(&plan.namespace, &plan.name);
    loop {
        let jobs = session.read(async || session.cluster.jobs(&plan.namespace).await).await.map_err(failed())?;
        let mut has_changed = false;
        for job in jobs.into_iter().filter(|job| is_ours(job) && !job.deleting && !held.contains(&&job.node)) {
            match session.write(async || session.cluster.delete_job(&job).await.found()).await {
                Ok(_) => session
                    .sink
                    .emit(Some(&plan.name), Event::JobDeleted { node: job.node, job: job.name, reason: "aborted" }),
                Err(error) if error.cause == Cause::Conflict => has_changed = true,
                Err(error) => return Err(failed()(error)),
            }
        }
        if !has_changed {
            return Ok(());
        }
    }
}
