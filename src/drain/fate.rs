//! kubectl drain's filters, in kubectl's order.

use crate::objects::{Name, Owner, Pod, keys};
use crate::plan::Drain;
use jiff::Timestamp;
use std::collections::BTreeSet;

/// The namespace and name of each DaemonSet that exists.
pub type DaemonSets = BTreeSet<(Name, Name)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Evict,
    Stay,
    Refuse(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    DaemonSet,
    OrphanOfDaemonSet,
    LocalStorage,
    Unmanaged,
}

pub fn fate(pod: &Pod, drain: &Drain, daemon_sets: &DaemonSets, now: Timestamp) -> Fate {
    let given_up = pod.deleted.zip(drain.skip_wait_after).is_some_and(|(deleted, wait)| {
        u64::try_from(now.duration_since(deleted).as_secs()).is_ok_and(|ago| ago > wait.as_secs())
    });
    if pod.labels.has(keys::CONTROLLER) || !drain.pod_selector.matches(&pod.labels) || given_up {
        return Fate::Stay;
    }
    if let (Some(Owner::DaemonSet(name)), false) = (&pod.owner, pod.has_ended()) {
        match daemon_sets.contains(&(pod.namespace.clone(), name.clone())) {
            true if drain.ignore_daemon_sets => return Fate::Stay,
            true => return Fate::Refuse(Refusal::DaemonSet),
            false if drain.force => {}
            false => return Fate::Refuse(Refusal::OrphanOfDaemonSet),
        }
    }
    if pod.mirror {
        Fate::Stay
    } else if pod.has_ended() {
        Fate::Evict
    } else if pod.has_empty_dir && !drain.delete_empty_dir {
        Fate::Refuse(Refusal::LocalStorage)
    } else if pod.owner.is_none() && !drain.force {
        Fate::Refuse(Refusal::Unmanaged)
    } else {
        Fate::Evict
    }
}

impl Refusal {
    pub fn cause(self) -> &'static str {
        match self {
            Self::DaemonSet => "belongs to a DaemonSet",
            Self::OrphanOfDaemonSet => "belongs to a DaemonSet that no longer exists",
            Self::LocalStorage => "keeps data in an emptyDir, which eviction destroys",
            Self::Unmanaged => "has no controller to bring it back",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::DaemonSet => "Set `drain.ignoreDaemonSets: true`, or leave the pod out with `drain.podSelector`.",
            Self::LocalStorage => "Move the data and set `drain.deleteEmptydirData: true`.",
            Self::OrphanOfDaemonSet | Self::Unmanaged => "Delete the pod, or set `drain.force: true` to lose it.",
        }
    }
}
