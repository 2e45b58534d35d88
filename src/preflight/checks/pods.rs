//! `unmanaged-pod`, `local-storage` and `daemonset`: what kubectl drain would refuse.

use super::subject::{Subject, grouped};
use crate::drain::Refusal;
use crate::preflight::{Check, Finding};
use crate::text::some_of;

pub fn check(subject: &Subject) -> Vec<Finding> {
    if subject.rules.drain.is_none() || !subject.has_work() {
        return Vec::new();
    }
    let workloads = &subject.snapshot.workloads;
    if let Err(why) = &workloads.pods {
        return [Check::UnmanagedPod, Check::LocalStorage, Check::Daemonset]
            .map(|check| Finding::not_made(check, why))
            .into();
    }
    let mut findings = Vec::new();
    if let (Err(why), false) = (&workloads.daemon_sets, subject.drains.scene.daemon_sets.is_empty()) {
        findings.push(Finding::not_made(Check::Daemonset, why));
    }
    for (node, drain) in subject.drains_to_come() {
        for (refusal, pods) in grouped(drain.refused.iter().map(|(pod, refusal)| (*refusal, pod.path().into()))) {
            let check = match refusal {
                Refusal::DaemonSet | Refusal::OrphanOfDaemonSet => Check::Daemonset,
                Refusal::LocalStorage => Check::LocalStorage,
                Refusal::Unmanaged => Check::UnmanagedPod,
            };
            let message = format!("pod {} on {node} {}", some_of(pods, 5), refusal.cause());
            findings.push(Finding::error(check, message, refusal.remedy()).on([node.clone()]));
        }
    }
    findings
}
