//! kubectl drain's filters, in kubectl's order.

use crate::model::{DaemonSets, Owner, Pod, Undrainable, keys};
use crate::plan::Drain;
use jiff::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodAction {
    Evict,
    Stay,
    Refuse(Undrainable),
}

pub fn pod_action(pod: &Pod, drain: &Drain, daemon_sets: &DaemonSets, now: Timestamp) -> PodAction {
    let given_up = pod.deleted.zip(drain.skip_wait_after).is_some_and(|(deleted, wait)| {
        u64::try_from(now.duration_since(deleted).as_secs()).is_ok_and(|ago| ago > wait.as_secs())
    });
    if pod.labels.has(keys::CONTROLLER) || !drain.pod_selector.matches(&pod.labels) || given_up {
        return PodAction::Stay;
    }
    if let (Some(Owner::DaemonSet(name)), false) = (&pod.owner, pod.has_ended()) {
        match daemon_sets.contains(&(pod.namespace.clone(), name.clone())) {
            true if drain.ignore_daemon_sets => return PodAction::Stay,
            true => return PodAction::Refuse(Undrainable::DaemonSet),
            false if drain.force => {}
            false => return PodAction::Refuse(Undrainable::OrphanOfDaemonSet),
        }
    }
    if pod.mirror {
        PodAction::Stay
    } else if pod.has_ended() {
        PodAction::Evict
    } else if pod.has_empty_dir && !drain.delete_empty_dir {
        PodAction::Refuse(Undrainable::LocalStorage)
    } else if pod.owner.is_none() && !drain.force {
        PodAction::Refuse(Undrainable::Unmanaged)
    } else {
        PodAction::Evict
    }
}
