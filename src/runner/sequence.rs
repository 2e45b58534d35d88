//! Runs the plans one after another, and decides whether the next may start.

use super::driver::Driver;
use super::execute::Executor;
use super::store::Store;
use super::{Apply, Ending, PlanEnding, RunError, Session};
use crate::cluster::Cluster;
use crate::preflight::PlanPreview;
use crate::rollout::{Duty, Outcome, Rollout, Rules, Scene, Stop, Tally};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use std::cell::Cell;
use std::future::ready;

pub(super) struct Sequence<'a, C> {
    pub session: &'a Session<C>,
    pub run: &'a Apply<'a>,
    /// One for each plan.
    pub stores: &'a [Store<'a, C>],
}

impl<C: Cluster> Sequence<'_, C> {
    fn plans(&self) -> impl Iterator<Item = (&PlanPreview, &Store<'_, C>)> {
        self.run.preview.plans.iter().zip(self.stores)
    }

    pub async fn roll_out(&self, ending: &Ending) -> Result<(), RunError> {
        let goes_on = |outcome: &Outcome| matches!(outcome.stop, Stop::Exhausted | Stop::Paused);

        // An earlier plan could not take a node that a dead run has left in the hands of a later one.
        for ((plan, store), ending) in self.plans().zip(&ending.0).filter(|((plan, _), _)| plan.settles_first) {
            let outcome = self.lead(plan, store, Duty::Settle, ending).await?;
            if !goes_on(ending.outcome.borrow_mut().insert(outcome)) {
                return Ok(());
            }
        }

        let mut unfinished: Vec<&String> = Vec::new();
        for ((plan, store), ending) in self.plans().zip(&ending.0) {
            let settled = ending.tally.get().done;
            if let Some(first) = plan.rules.settings.after.iter().find(|name| unfinished.contains(name)) {
                let stop = Stop::Blocked(format!("it runs after plan {first}, which has not finished"));
                ending.outcome.replace(Some(Outcome::before_start(stop)));
                unfinished.push(&plan.rules.id.name);
                continue;
            }
            let outcome = self.lead(plan, store, Duty::RollOut, ending).await?;
            // The nodes that were settled first now look as if an earlier run had done them.
            ending.tally.update(|tally| Tally {
                done: tally.done + settled,
                skipped: tally.skipped.saturating_sub(settled),
                ..tally
            });
            if !goes_on(ending.outcome.borrow_mut().insert(outcome)) {
                break;
            }
            if ending.tally.get().remaining + ending.tally.get().failed > 0 {
                unfinished.push(&plan.rules.id.name);
            }
        }
        Ok(())
    }

    /// Drives one plan while the others stand by, so that their out-of-turn Jobs are swept too.
    pub async fn lead(
        &self,
        plan: &PlanPreview,
        store: &Store<'_, C>,
        duty: Duty,
        ending: &PlanEnding,
    ) -> Result<Outcome, RunError> {
        let failed = ending.outcome.take().map(|settled| settled.failed).unwrap_or_default();
        let others = self.plans().filter(|(other, _)| other.rules.id != plan.rules.id);
        let sweeps: FuturesUnordered<_> = others
            .map(async |(other, store)| self.drive(other, store, Duty::StandBy, Vec::new(), &Cell::default()).await)
            .collect();
        let mut errors = sweeps.filter_map(|swept| ready(swept.err()));
        tokio::select! {
            biased;
            outcome = self.drive(plan, store, duty, failed, &ending.tally) => outcome,
            Some(error) = errors.next() => Err(error),
        }
    }

    async fn drive(
        &self,
        plan: &PlanPreview,
        store: &Store<'_, C>,
        duty: Duty,
        failed: Vec<crate::objects::Name>,
        tally: &Cell<Tally>,
    ) -> Result<Outcome, RunError> {
        let Self { session, run, .. } = *self;
        let state = store.state();
        let rerun = plan.rules.rerun.as_ref().and(state.rerun.as_ref()).map(|rerun| rerun.id.clone());
        let rollout =
            Rollout::new(Rules { rerun, duty, ..plan.rules.clone() }, state, Scene { failed, ..plan.scene.clone() });
        let executor = Executor {
            session,
            plan: &plan.rules.id,
            target: Some(&plan.target),
            options: run.options,
            hooks: &run.hooks,
        };
        Driver::new(&executor, store, rollout, tally, plan.rules.limits.follow_logs).run().await
    }
}
