//! `taint`: the Job must be able to run on each node.

use super::input::{CheckInput, grouped, listed};
use crate::job::tolerations;
use crate::model::Taint;
use crate::preflight::{Check, Finding};
use k8s_openapi::api::core::v1::Toleration;

/// These come and go with the Ready condition, which is judged by itself.
const OF_READINESS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let tolerations = tolerations(&input.target.plan);
    let repels = |taint: &&Taint| {
        taint.effect != "PreferNoSchedule"
            && !OF_READINESS.contains(&taint.key.as_str())
            && !tolerations.iter().any(|toleration| tolerates(toleration, taint))
    };
    let faults =
        input.to_start().flat_map(|node| node.taints.iter().filter(repels).map(|taint| (taint, node.name.clone())));
    let finding = |(taint, nodes): (&Taint, Vec<_>)| {
        let message = format!("the Job does not tolerate the taint {taint} on {}", listed(&nodes));
        let remedy = match taint.key.as_str() {
            "node.kubernetes.io/disk-pressure" => "Free disk space there, or leave the node out with --skip.".into(),
            "node.kubernetes.io/memory-pressure" => "Free memory there, or leave the node out with --skip.".into(),
            "node.kubernetes.io/pid-pressure" => "End processes there, or leave the node out with --skip.".into(),
            key => format!("Add to `spec.tolerations`: {{key: {key}, operator: Exists, effect: {}}}", taint.effect),
        };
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
