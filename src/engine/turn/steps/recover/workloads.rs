//! Asks the judge about a node's workloads, and makes sure that its good news is not old news.

use super::NotYet;
use crate::engine::schedule::health::LOOK_AGAIN;
use crate::engine::turn::context::Context;
use crate::engine::{Call, Reply};
use crate::health::Blame;
use crate::objects::{Node, PodHealth, Workload};
use crate::report::Unwell;
use std::collections::BTreeSet;
use std::time::Duration;

/// A kubelet reports its pods within seconds of its return, so an older status is believed after this long.
const STATUS_LAG: Duration = Duration::from_secs(30);
/// Beyond the deadline. A silent watch is replaced well within this time.
const WATCH_LAG: Duration = Duration::from_secs(60);

pub fn judge(node: &Node, defers_settling: bool, cx: &mut Context) -> Option<NotYet> {
    let (verdict, blame) = (cx.judge(cx.memory.proof), Blame::Turn(node.name.clone()));
    let (began, limit) = (cx.memory.step_started, cx.view.rules.settings.health_timeout());
    let is_settling = |unwell: &Unwell| matches!(unwell, Unwell::PodRestarted { keeps_restarting: false, .. });
    match verdict.worst(|it| it.blame == blame && !(defers_settling && is_settling(&it.unwell)), began, limit, cx.now())
    {
        Some((unwell, is_overdue)) => Some(NotYet::new(unwell, is_overdue)),
        None if verdict.is_incomplete => Some(NotYet::Unknown),
        None => stale_pod(node, cx).map(NotYet::Waiting),
    }
}

/// A pod that is Ready by a status from before the reboot.
fn stale_pod(node: &Node, cx: &Context) -> Option<Unwell> {
    let (proof, before) = (cx.memory.proof, cx.entry.baseline.as_ref()?);
    let here = cx.view.inventory.pods().on(&node.name).filter(|(workload, _)| before.workloads.contains_key(workload));
    let mut ready = here.map(|(_, pod)| pod).filter(|pod| pod.is_ready() && pod.started.is_some());
    let pod = ready.find(|pod| pod.started <= before.started)?;
    let is_believed = !proof.has_rebooted || cx.now() >= proof.at + STATUS_LAG;
    (!is_believed).then(|| Unwell::PodStale { pod: pod.path(), node: node.name.clone() })
}

/// The watch may lag, so good news rests on a fresh list of the node's pods that agrees with it.
#[derive(Default)]
pub struct Confirmation {
    not_before: Duration,
}

impl Confirmation {
    pub fn judge(&mut self, node: &Node, reply: Option<Reply>, cx: &mut Context) -> Option<NotYet> {
        let before = cx.entry.baseline.clone().filter(|_| cx.view.rules.watches_pods)?;
        let drains = cx.view.rules.drain.is_some();
        // The status of a pod that has come after the drain cannot be from before the upgrade.
        let has_stayed = |of: &Workload, pod: &PodHealth| {
            let is_newer = before.newest_pod.is_some_and(|newest| pod.created > newest);
            before.workloads.contains_key(of) && !(drains && is_newer && !of.is_pinned())
        };
        let ready = |pod: &PodHealth| {
            (pod.is_ready() && pod.workload.as_ref().is_some_and(|of| has_stayed(of, pod))).then_some(pod.id)
        };
        let watched: BTreeSet<u64> =
            cx.view.inventory.pods().on(&node.name).filter_map(|(_, pod)| ready(pod)).collect();
        // No verdict rests on a pod here, and the list may cost the API server a read of every pod in etcd.
        if watched.is_empty() {
            return None;
        }
        if let Some(Reply::ListPodsOn(listed)) = reply {
            if listed.is_ok_and(|fresh| watched == fresh.iter().filter_map(|pod| ready(&pod.into())).collect()) {
                return None;
            }
            if cx.check_limit(cx.view.rules.settings.health_timeout() + WATCH_LAG) {
                return Some(NotYet::Overdue(Unwell::PodsUnconfirmed { node: node.name.clone() }));
            }
            self.not_before = cx.now() + LOOK_AGAIN;
        }
        if cx.check_deadline(self.not_before) {
            cx.ask(Call::ListPodsOn(node.name.clone()));
        }
        Some(NotYet::Unknown)
    }
}
