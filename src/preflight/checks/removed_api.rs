//! `removed-api`: APIs that something has asked for, and that the new servers no longer serve.

use crate::plan::{KubeVersion, Minor};
use crate::preflight::{Check, Finding, PlanPreview, Snapshot};
use crate::text::{clipped, some_of};
use std::collections::{BTreeMap, BTreeSet};

pub fn check(plans: &[PlanPreview], snapshot: &Snapshot) -> Vec<Finding> {
    let raised = |plan: &PlanPreview| {
        let wanted = plan.rules.kubelet_version.as_ref()?.minor();
        let servers = plan.forecast.candidates().filter(|node| node.roles().api);
        servers
            .filter_map(|node| KubeVersion::parse(&node.kubelet_version))
            .any(|it| it.minor() < wanted)
            .then_some(wanted)
    };
    let Some(wanted) = plans.iter().filter_map(raised).max() else { return Vec::new() };
    let samples = match &snapshot.deprecated_apis {
        Ok(samples) => samples,
        Err(why) => return vec![Finding::not_made(Check::RemovedApi, &format!("the APIs in use: {why}"))],
    };
    let mut removed: BTreeMap<Minor, BTreeSet<String>> = BTreeMap::new();
    for (minor, api) in samples.iter().filter_map(|sample| removal(sample)).filter(|(minor, _)| *minor <= wanted) {
        removed.entry(minor).or_default().insert(api);
    }
    let finding = |(minor, apis)| {
        Finding::warning(
            Check::RemovedApi,
            format!(
                "{minor} no longer serves what has been asked for since the API server started: {}",
                some_of(apis, 8)
            ),
            "Update those clients and manifests first. The audit log marks their requests with k8s.io/deprecated.",
        )
    };
    removed.into_iter().map(finding).collect()
}

/// From a sample of the metric `apiserver_requested_deprecated_apis`.
fn removal(sample: &str) -> Option<(Minor, String)> {
    let label = |name: &str| {
        sample
            .split(['{', ',', '}'])
            .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.trim_matches('"')))
    };
    let group = label("group").filter(|group| !group.is_empty()).map(|group| format!("{group}/"));
    let api = format!("{} of {}{}", label("resource")?, group.unwrap_or_default(), label("version")?);
    Some((label("removed_release")?.parse().ok()?, clipped(&api, 120)))
}
