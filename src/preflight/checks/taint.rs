//! `taint`: the Job must be able to run on each node.

use super::subject::{Subject, grouped, listed};
use crate::job::tolerations;
use crate::objects::Taint;
use crate::preflight::{Check, Finding};
use k8s_openapi::api::core::v1::Toleration;

/// These come and go with the Ready condition, which is judged by itself.
const OF_READINESS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let tolerations = tolerations(&subject.target.plan);
    let repels = |taint: &&Taint| {
        taint.effect != "PreferNoSchedule"
            && !OF_READINESS.contains(&taint.key.as_str())
            && !tolerations.iter().any(|toleration| tolerates(toleration, taint))
    };
    let faults =
        subject.to_start().flat_map(|node| node.taints.iter().filter(repels).map(|taint| (taint, node.name.clone())));
    let finding = |(taint, nodes): (&Taint, Vec<_>)| {
        let message = format!("the Job does not tolerate the taint {taint} on {}", listed(&nodes));
        let remedy =
            format!("Add to `spec.tolerations`: {{key: {}, operator: Exists, effect: {}}}", taint.key, taint.effect);
        Finding::error(Check::Taint, message, remedy).on(nodes)
    };
    grouped(faults).into_iter().map(finding).collect()
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    toleration.effect.as_ref().is_none_or(|effect| *effect == taint.effect)
        && toleration.key.as_ref().is_none_or(|key| *key == taint.key)
        && (toleration.operator.as_deref() == Some("Exists")
            || toleration.value.as_deref().unwrap_or_default() == taint.value)
}
