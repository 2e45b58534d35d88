//! `controller`: system-upgrade-controller must not be at work on the same plan or nodes.

use super::input::CheckInput;
use crate::preflight::{Check, Finding};
use std::collections::BTreeSet;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let snapshot = input.snapshot;
    let unseen = [snapshot.peer_plans.as_ref().err(), snapshot.jobs.as_ref().err()];
    let mut findings: Vec<Finding> =
        unseen.into_iter().flatten().map(|why| Finding::not_made(Check::Controller, why)).collect();
    for peer in snapshot.peer_plans.iter().flatten().filter(|peer| peer.name == input.target.plan.id.name) {
        let (namespace, name) = (&peer.namespace, &peer.name);
        let remedy = format!("Delete it (the nodes keep their labels): kubectl -n {namespace} delete plan {name}");
        findings.push(match peer.is_served {
            true => Finding::error(
                Check::Controller,
                format!("system-upgrade-controller is running, and has the Plan {namespace}/{name}"),
                remedy,
            ),
            false => Finding::warning(
                Check::Controller,
                format!("the cluster has a Plan {namespace}/{name}, but no controller seems to serve it"),
                remedy,
            ),
        });
    }
    let selected: BTreeSet<_> = input
        .nodes()
        .filter(|node| input.rules.selects(node) && !input.rules.scope.excludes(&node.name))
        .map(|node| &node.name)
        .collect();
    for job in snapshot
        .jobs
        .iter()
        .flatten()
        .filter(|job| !job.is_nodeturns() && job.end.is_none() && selected.contains(&job.node))
    {
        let message =
            format!("{} has the unfinished Job {}/{} on {}", job.controller, job.namespace, job.name, job.node);
        let remedy = "Wait for it to end, or delete it together with its Plan.";
        findings.push(Finding::error(Check::Controller, message, remedy).on([job.node.clone()]));
    }
    findings
}
