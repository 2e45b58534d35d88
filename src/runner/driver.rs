//! The one loop that owns a rollout.

use super::RunError;
use super::execute::Executor;
use super::logs::{Follower, Tail};
use super::store::Store;
use crate::cluster::{ApiError, Cluster};
use crate::objects::Name;
use crate::rollout::{Action, Call, Chore, Event, Feed, Input, Outcome, Rollout, Tally};
use crate::text::span;
use futures::future::LocalBoxFuture;
use futures::stream::{self, AbortHandle, FuturesUnordered, LocalBoxStream, SelectAll};
use futures::{FutureExt, StreamExt};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

/// Inputs that are there already are taken together, so that one write of the list serves them all.
const BATCH: usize = 256;
/// Chores wait this long, so that they do not compete with the hand-over that caused them.
const CHORE_DELAY: Duration = Duration::from_millis(400);
const CHORES_IN_FLIGHT: usize = 4;
/// A Job that is left without its TTL gets it from the next run.
const CHORE_LIMIT: Duration = Duration::from_secs(30);
const EVENT_LIMIT: Duration = Duration::from_secs(2);
/// While deadlines stand still, an alarm comes no nearer.
const OUTAGE_POLL: Duration = Duration::from_millis(500);
/// A restarting API server may refuse a watch for a moment, before it has read its roles.
const WATCH_PATIENCE: Duration = Duration::from_secs(30);
/// From here on, the user hears that a feed keeps failing.
const NOTED_TROUBLE: Duration = Duration::from_secs(5);

enum Message {
    Input(Input),
    Trouble(Feed, ApiError),
    Fatal(RunError),
}

/// What runs on behalf of one node, and ends with its phase (G4).
#[derive(Default)]
struct NodeTasks {
    handles: Vec<AbortHandle>,
    followers: Vec<watch::Sender<()>>,
}

impl Drop for NodeTasks {
    fn drop(&mut self) {
        self.handles.iter().for_each(AbortHandle::abort);
    }
}

pub(super) struct Driver<'a, C> {
    executor: &'a Executor<'a, C>,
    store: &'a Store<'a, C>,
    rollout: Rollout,
    /// Filled in however the driver ends, even if it is dropped.
    tally: &'a Cell<Tally>,
    shows_logs: bool,
    inputs: SelectAll<LocalBoxStream<'a, Message>>,
    chores: FuturesUnordered<LocalBoxFuture<'a, ()>>,
    courtesies: FuturesUnordered<LocalBoxFuture<'a, ()>>,
    chore_permits: Rc<[Semaphore; 2]>,
    finishing: watch::Sender<bool>,
    nodes: BTreeMap<Name, NodeTasks>,
    tails: BTreeMap<Name, Rc<RefCell<Tail>>>,
    /// Since when, and until when, each feed has been failing.
    troubles: BTreeMap<Feed, (Duration, Duration)>,
}

impl<C> Drop for Driver<'_, C> {
    fn drop(&mut self) {
        self.tally.set(self.rollout.tally().unwrap_or(self.tally.get()));
    }
}

impl<'a, C: Cluster> Driver<'a, C> {
    pub fn new(
        executor: &'a Executor<'a, C>,
        store: &'a Store<'a, C>,
        rollout: Rollout,
        tally: &'a Cell<Tally>,
        shows_logs: bool,
    ) -> Self {
        Self {
            executor,
            store,
            rollout,
            tally,
            shows_logs,
            inputs: SelectAll::new(),
            chores: FuturesUnordered::new(),
            courtesies: FuturesUnordered::new(),
            chore_permits: Rc::new([(); 2].map(|()| Semaphore::new(CHORES_IN_FLIGHT))),
            finishing: watch::Sender::new(false),
            nodes: BTreeMap::new(),
            tails: BTreeMap::new(),
            troubles: BTreeMap::new(),
        }
    }

    pub async fn run(mut self) -> Result<Outcome, RunError> {
        let session = self.executor.session;
        let mut halt = session.halt.clone();
        halt.mark_changed();
        let outcome = loop {
            let (actions, events) = self.rollout.step(session.now());
            actions.into_iter().for_each(|action| self.perform(action));
            events.into_iter().for_each(|event| self.tell(event));
            if let Some(outcome) = self.rollout.outcome() {
                break outcome;
            }
            let least = if session.tenure.is_in_outage() { OUTAGE_POLL } else { Duration::ZERO };
            let alarm = self.rollout.next_alarm().map(|at| at.saturating_sub(session.now().active).max(least));
            tokio::select! {
                biased;
                Ok(()) = halt.changed() => {
                    if let Some(halt) = *halt.borrow() {
                        self.rollout.handle(Input::Halt(halt), session.now());
                    }
                }
                Some(()) = self.chores.next() => {}
                Some(()) = self.courtesies.next() => {}
                Some(message) = self.inputs.next() => self.receive_batch(message)?,
                () = sleep(alarm.unwrap_or(Duration::from_secs(3600))) => {}
            }
        };
        self.finish().await;
        Ok(outcome)
    }

    async fn finish(&mut self) {
        self.inputs.clear();
        self.nodes.clear();
        self.finishing.send_replace(true);
        let is_halted = self.executor.session.halt.borrow().is_some();
        let chores = timeout(if is_halted { EVENT_LIMIT * 2 } else { CHORE_LIMIT }, (&mut self.chores).count());
        let _ = tokio::join!(biased; chores, timeout(EVENT_LIMIT, (&mut self.courtesies).count()));
    }

    fn receive_batch(&mut self, first: Message) -> Result<(), RunError> {
        self.receive(first)?;
        for _ in 0..BATCH {
            let Some(Some(message)) = self.inputs.next().now_or_never() else { break };
            self.receive(message)?;
        }
        Ok(())
    }

    fn receive(&mut self, message: Message) -> Result<(), RunError> {
        let now = self.executor.session.now();
        match message {
            Message::Input(input) => self.rollout.handle(input, now),
            Message::Fatal(error) => return Err(error),
            Message::Trouble(feed, error) => {
                self.troubles.retain(|_, (_, last)| now.active < *last + WATCH_PATIENCE);
                let (since, last) = self.troubles.entry(feed.clone()).or_insert((now.active, now.active));
                let before = std::mem::replace(last, now.active);
                let patience = if error.may_pass() { WATCH_PATIENCE * 10 } else { WATCH_PATIENCE };
                if (before..now.active).contains(&(*since + NOTED_TROUBLE)) {
                    let limit = span(patience);
                    let message = format!("cannot watch {feed}, and the run stops if that lasts {limit}: {error}");
                    self.executor.session.notice(message);
                }
                if now.active >= *since + patience {
                    return Err(RunError::while_trying(format!("watch {feed}"))(error));
                }
            }
        }
        Ok(())
    }

    fn tell(&mut self, event: Event) {
        if let Some(node) = event.ended_turn() {
            self.tails.remove(node);
        }
        self.executor.session.sink.emit(Some(&self.executor.plan.name), event);
    }

    fn perform(&mut self, action: Action) {
        let (executor, store) = (self.executor, self.store);
        match action {
            Action::Store(state) => {
                let stored = async move {
                    store.write(*state).await.map_or_else(Message::Fatal, |()| Message::Input(Input::Stored))
                };
                self.listen(None, stream::once(stored).boxed_local());
            }
            Action::Call(ticket, call) => {
                let (owner, followed) = match &call {
                    Call::Evict { pod, .. } => (Some(pod.node.clone()), None),
                    Call::Run(_, node) => (Some(node.clone()), None),
                    Call::ReadLog { node, .. } => (None, self.tails.get(node).map(|tail| tail.borrow().lines())),
                    _ => (None, None),
                };
                let replied = executor
                    .call(call, followed.unwrap_or_default())
                    .map(|reply| Message::Input(Input::Replied(ticket, reply)));
                self.listen(owner, stream::once(replied).boxed_local());
            }
            Action::Watch(feed) => {
                let owner = if let Feed::PodsOn(node) = &feed { Some(node.clone()) } else { None };
                let observations =
                    executor.session.cluster.watch(&feed, executor.plan).map(move |observed| match observed {
                        Ok(observation) => Message::Input(Input::Observed(Box::new(observation))),
                        Err(error) => Message::Trouble(feed.clone(), error),
                    });
                self.listen(owner, observations.boxed_local());
            }
            Action::Follow { node, pod } => self.follow(node, pod),
            Action::Release(node) => drop(self.nodes.remove(&node)),
            Action::Chore(chore) => self.postpone(chore),
        }
    }

    fn listen(&mut self, owner: Option<Name>, messages: LocalBoxStream<'a, Message>) {
        let Some(node) = owner else { return self.inputs.push(messages) };
        let (messages, handle) = stream::abortable(messages);
        self.nodes.entry(node).or_default().handles.push(handle);
        self.inputs.push(messages.boxed_local());
    }

    fn follow(&mut self, node: Name, pod: Name) {
        let (release, released) = watch::channel(());
        self.nodes.entry(node.clone()).or_default().followers.push(release);
        let tail = self.tails.entry(node.clone()).or_default().clone();
        let follower =
            Follower { session: self.executor.session, plan: self.executor.plan, node, pod, is_shown: self.shows_logs };
        self.chores.push(async move { follower.follow(&tail, released).await }.boxed_local());
    }

    fn postpone(&mut self, chore: Chore) {
        let (executor, permits, mut finishing) =
            (self.executor, self.chore_permits.clone(), self.finishing.subscribe());
        let is_courtesy = matches!(chore, Chore::Announce { .. });
        let delay = if matches!(chore, Chore::DeleteProbe(_)) { Duration::ZERO } else { CHORE_DELAY };
        let done = async move {
            let _ = timeout(delay, finishing.wait_for(|finishing| *finishing).map(drop)).await;
            let [for_chores, for_courtesies] = &*permits;
            let _permit = if is_courtesy { for_courtesies } else { for_chores }.acquire().await;
            // Boxed only now, so that the chores that wait take little room.
            Box::pin(executor.chore(chore)).await;
        };
        if is_courtesy { &self.courtesies } else { &self.chores }.push(done.boxed_local());
    }
}
