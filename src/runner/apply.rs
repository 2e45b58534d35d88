//! A run from the lock to its release: claims the states, creates what the plans need, and rolls out.

use super::lock::Claim;
use super::prepare::channel_key;
use super::sequence::Sequence;
use super::store::Store;
use super::{Hooks, RunError, Session};
use crate::cluster::{Cause, Cluster, briefly};
use crate::job::JobOptions;
use crate::objects::{Name, names};
use crate::plan::{Companion, CompanionKind, PlanId, Release};
use crate::preflight::{Creation, PlanPreview, Preview};
use crate::rollout::{
    Change, Duty, Event, Feed, Observation, Outcome, Rerun, State, Stop, Tally, audit, left_by_others,
};
use futures::StreamExt;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::time::timeout;

/// The closing write is a convenience, which a signal does not wait long for.
const CLOSING_LIMIT: Duration = Duration::from_secs(3);

pub struct Apply<'a> {
    pub preview: &'a Preview,
    pub options: JobOptions,
    pub hooks: Hooks,
    pub lock_timeout: Duration,
    /// Less than a rollout if preflight has refused that.
    pub duty: Duty,
}

/// How far the run has come. It is kept current, since a second signal may drop the run at any point.
pub struct Ending(pub Vec<PlanEnding>);

pub struct PlanEnding {
    pub plan: PlanId,
    pub tally: Cell<Tally>,
    /// `None` for a plan that did not start, or did not end.
    pub outcome: RefCell<Option<Outcome>>,
    /// What the closing look at the cluster has found.
    pub remarks: RefCell<Vec<String>>,
}

impl PlanEnding {
    /// A paused plan has come as far as it is meant to.
    fn is_complete(&self) -> bool {
        let is_paused = self.outcome.borrow().as_ref().is_some_and(|outcome| outcome.stop == Stop::Paused);
        self.tally.get().failed == 0 && (self.tally.get().remaining == 0 || is_paused)
    }
}

impl Ending {
    pub fn before(preview: &Preview) -> Self {
        let untouched = |plan: &PlanPreview| PlanEnding {
            plan: plan.target.plan.id.clone(),
            tally: Cell::new(plan.forecast.untouched()),
            outcome: RefCell::new(None),
            remarks: RefCell::default(),
        };
        Self(preview.plans.iter().map(untouched).collect())
    }

    pub fn tally(&self) -> Tally {
        self.0.iter().map(|plan| plan.tally.get()).sum()
    }
}

pub async fn apply<C: Cluster>(session: &Session<C>, run: &Apply<'_>, ending: &Ending) -> Result<(), RunError> {
    if run.duty != Duty::RollOut {
        return finish_listed(session, run, ending).await;
    }
    session.unless_halted(create_namespaces(session, run.preview)).await?;
    let namespaces = run.preview.plans.iter().map(|plan| plan.target.plan.id.namespace.as_str()).collect();
    session
        .with_lock(namespaces, Claim::Wait(run.lock_timeout), async |_| {
            let was_finished = Cell::new(true);
            let stores = session.unless_halted(set_up(session, run.preview, &was_finished)).await?;
            Sequence { session, run, stores: &stores }.roll_out(ending).await?;
            if *session.halt.borrow() != Some(crate::rollout::Halt::Interrupt) {
                look_again(session, run, &stores, ending).await?;
            }
            let Tally { done, failed, .. } = ending.tally();
            let is_complete = ending.0.iter().all(PlanEnding::is_complete);
            // A run that came to nothing must not hold its channel's answer for the next one.
            let is_over = is_complete || done + failed == 0 && was_finished.get();
            let close = async {
                for (plan, store) in run.preview.plans.iter().zip(&stores) {
                    let state = store.state();
                    // Another run between two halves of a `--rerun` must not lose its place.
                    let rerun = state.rerun.clone().filter(|_| plan.rules.rerun.is_none() || !is_complete);
                    if is_over && state.applying.entries().is_empty() {
                        store.write(State { finished: true, rerun, ..state }).await?;
                    }
                }
                Ok(())
            };
            let is_halted = session.halt.borrow().is_some();
            if is_halted { timeout(CLOSING_LIMIT, close).await.unwrap_or(Ok(())) } else { close.await }
        })
        .await
}

/// The run is refused, so it creates nothing and leaves alone each plan that has no node on its list.
async fn finish_listed<C: Cluster>(session: &Session<C>, run: &Apply<'_>, ending: &Ending) -> Result<(), RunError> {
    let plans = || run.preview.plans.iter().zip(&ending.0).filter(|(plan, _)| !plan.listed.is_empty());
    let namespaces = plans().map(|(plan, _)| plan.target.plan.id.namespace.as_str()).collect();
    let work = async |_| {
        for (plan, ending) in plans() {
            let store = session.unless_halted(Store::claim(session, &plan.rules.id, |_| {})).await?;
            let outcome = Sequence { session, run, stores: &[] }.lead(plan, &store, run.duty, ending).await?;
            ending.outcome.replace(Some(outcome));
        }
        Ok(())
    };
    session.with_lock(namespaces, Claim::Wait(run.lock_timeout), work).await
}

/// No cache has the last word on whether a run has succeeded (G9).
async fn look_again<C: Cluster>(
    session: &Session<C>,
    run: &Apply<'_>,
    stores: &[Store<'_, C>],
    ending: &Ending,
) -> Result<(), RunError> {
    let nodes = session.read(async || session.cluster.nodes().await).await;
    let nodes = nodes.map_err(RunError::while_trying("list the nodes at the end of the run"))?;
    for ((plan, store), ending) in run.preview.plans.iter().zip(stores).zip(&ending.0) {
        let (outcome, mut tally) = (ending.outcome.borrow(), ending.tally.get());
        let Some(outcome) = outcome.as_ref() else { continue };
        ending.remarks.replace(audit(&plan.rules, &store.state(), &outcome.done, &nodes, &mut tally));
        ending.tally.set(tally);
    }
    if let Some(last) = ending.0.last() {
        let states =
            session.read(async || session.cluster.states(&last.plan.namespace).await).await.unwrap_or_default();
        let ours: Vec<&PlanId> = ending.0.iter().map(|plan| &plan.plan).collect();
        last.remarks.borrow_mut().extend(left_by_others(&ours, &states, &nodes));
    }
    Ok(())
}

/// The one write before the lock, which lives in the namespace.
async fn create_namespaces<C: Cluster>(session: &Session<C>, preview: &Preview) -> Result<(), RunError> {
    for creation in &preview.creations {
        let Creation::Namespace(name) = creation else { continue };
        match briefly(async || session.cluster.create_namespace(name).await).await {
            Err(error) if error.cause != Cause::AlreadyExists => {
                return Err(RunError::while_trying(creation.to_string())(error));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Every plan's state is claimed at once, so that a resumed run finds one version for all of them.
async fn set_up<'s, C: Cluster>(
    session: &'s Session<C>,
    preview: &Preview,
    was_finished: &Cell<bool>,
) -> Result<Vec<Store<'s, C>>, RunError> {
    let mut stores = Vec::new();
    for plan in &preview.plans {
        let edit = |state: &mut State| {
            was_finished.set(was_finished.get() && (state.finished || state.serial == 0));
            begin(state, plan, &session.holder);
        };
        stores.push(Store::claim(session, &plan.target.plan.id, edit).await?);
    }
    for creation in &preview.creations {
        let (Creation::Create(companion) | Creation::Update(companion)) = creation else { continue };
        if matches!(creation, Creation::Update(_)) {
            await_unmounted(session, preview, companion).await?;
        }
        match session.write(async || session.cluster.apply(companion).await).await {
            // The `default` account of a new namespace appears by itself.
            Err(error) if error.cause != Cause::AlreadyExists => {
                return Err(RunError::while_trying(creation.to_string())(error));
            }
            _ => {}
        }
    }
    Ok(stores)
}

fn begin(state: &mut State, plan: &PlanPreview, holder: &str) {
    let PlanPreview { target, rules, forecast, .. } = plan;
    if state.hash != target.hash || forecast.candidates().next().is_some() {
        state.recipe.clone_from(&rules.recipe);
    }
    state.rerun.take_if(|_| state.hash != target.hash);
    if rules.rerun.is_some() {
        let scope = rules.scope.fingerprint(&target.hash);
        let id = state.rerun_under_way(&scope).unwrap_or_else(|| names::fingerprint(&[holder]));
        state.rerun = Some(Rerun { id, scope });
    }
    state.channel = if let Release::Channel(url) = &target.plan.release { Some(channel_key(url)) } else { None };
    state.version = target.version.to_string();
    state.hash.clone_from(&target.hash);
    state.selector.clone_from(&target.plan.raw_selector);
    state.finished = false;
    state.handed_back.clear();
}

/// The kubelet refreshes a mounted Secret, so a change would swap the script under a running upgrade.
async fn await_unmounted<C: Cluster>(
    session: &Session<C>,
    preview: &Preview,
    secret: &Companion,
) -> Result<(), RunError> {
    let hashes_it = |plan: &&PlanPreview| {
        let plan = &plan.target.plan;
        plan.hashed_secrets().any(|name| secret.is(CompanionKind::Secret, &plan.id.namespace, name))
    };
    let Some(PlanPreview { rules, .. }) = preview.plans.iter().find(hashes_it) else { return Ok(()) };
    let mut users: BTreeMap<Name, Name> = BTreeMap::new();
    let mut changes = session.cluster.watch(&Feed::Jobs, &rules.id);
    let wait = async {
        let mut announced = false;
        while let Some(change) = changes.next().await {
            let Ok(Observation::Job(change)) = change else { continue };
            let (jobs, exist) = match change {
                Change::Listed(jobs) => {
                    users.clear();
                    (jobs, true)
                }
                Change::Applied(job) => (vec![job], true),
                Change::Deleted(job) => (vec![job], false),
            };
            for job in jobs {
                let mounts_it = *job.namespace == secret.namespace && job.mounted_secrets.contains(&secret.name);
                match exist && mounts_it && job.end.is_none() && !job.dormant {
                    true => users.insert(job.uid, job.name),
                    false => users.remove(&job.uid),
                };
            }
            let Some(job) = users.values().next() else { break };
            if !std::mem::replace(&mut announced, true) {
                let reason = format!("Job {job} mounts {}, which is changed once that has ended", secret.title());
                session.sink.emit(None, Event::Waiting { reason: Some(reason) });
            }
        }
        if announced {
            session.sink.emit(None, Event::Waiting { reason: None });
        }
    };
    let waited = timeout(rules.job_deadline.unwrap_or_default() + rules.limits.node_timeout, wait).await;
    waited.map_err(|_| RunError::SecretInUse { secret: secret.title(), job: crate::text::some_of(users.values(), 3) })
}
