//! Follows the logs of Jobs, and keeps their ends for when a pod is gone before its failure is known.

use super::Session;
use crate::cluster::Cluster;
use crate::objects::Name;
use crate::plan::PlanId;
use crate::rollout::Event;
use futures::{StreamExt, TryStreamExt};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

const TAIL_LINES: usize = 20;
/// A kubelet that is down never answers, and the failure must be reported all the same.
const READ_LIMIT: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Tail(VecDeque<String>);

impl Tail {
    pub fn push(&mut self, line: String) {
        if self.0.len() == TAIL_LINES {
            self.0.pop_front();
        }
        self.0.push_back(line);
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }
}

pub(super) struct Follower<'a, C> {
    pub session: &'a Session<C>,
    pub plan: &'a PlanId,
    pub node: Name,
    pub pod: Name,
    /// Whether each line becomes an event.
    pub is_shown: bool,
}

impl<C: Cluster> Follower<'_, C> {
    /// Runs until the sender of `released` is dropped and, if the lines are shown, the last have been read.
    pub async fn follow(self, tail: &RefCell<Tail>, mut released: watch::Receiver<()>) {
        let seen = Cell::new(0);
        // A stream breaks when the API server or the kubelet restarts, and each new one starts from the top.
        let keep_reading = async {
            let mut pause = Duration::from_secs(2);
            loop {
                self.read_on(tail, &seen).await;
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        };
        tokio::select! {
            biased;
            _ = released.changed() => {}
            () = keep_reading => {}
        }
        if self.is_shown {
            let _ = timeout(READ_LIMIT, self.read_on(tail, &seen)).await;
        }
    }

    async fn read_on(&self, tail: &RefCell<Tail>, seen: &Cell<usize>) {
        let mut lines = self.session.cluster.log(&self.plan.namespace, &self.pod, None).skip(seen.get());
        while let Some(Ok(line)) = lines.next().await {
            seen.set(seen.get() + 1);
            if self.is_shown {
                self.session
                    .sink
                    .emit(Some(&self.plan.name), Event::Log { node: self.node.clone(), line: line.clone() });
            }
            tail.borrow_mut().push(line);
        }
    }
}

/// The end of a pod's log: afresh if it can be had, or else as it was followed.
pub(super) async fn read_tail(
    cluster: &impl Cluster,
    namespace: &str,
    pod: &str,
    followed: Vec<String>,
) -> Vec<String> {
    match timeout(READ_LIMIT, cluster.log(namespace, pod, Some(TAIL_LINES)).try_collect::<Vec<_>>()).await {
        Ok(Ok(lines)) if !lines.is_empty() => {
            let mut tail = Tail::default();
            lines.into_iter().for_each(|line| tail.push(line));
            tail.lines()
        }
        _ => followed,
    }
}
