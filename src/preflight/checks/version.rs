//! `downgrade`, `skip-minor` and `image-tag`.

use super::subject::{Subject, grouped, listed};
use crate::objects::Name;
use crate::objects::names::Image;
use crate::plan::KubeVersion;
use crate::preflight::{Check, Finding};
use crate::rollout::{Prospect, Reason};
use std::cmp::Ordering;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let version = &subject.target.version;
    let Some(wanted) = subject.target.kubelet_version() else {
        let message =
            format!("`{version}` is not a version of Kubernetes, so it may be a downgrade and cannot be verified");
        let unreadable = Finding::error(Check::Downgrade, message, "Give the whole version, such as v1.34.3+k3s1.");
        return Vec::from_iter((subject.target.plan.upgrades_kubernetes() && subject.has_work()).then_some(unreadable));
    };
    let mut findings = Vec::new();
    for (current, nodes) in grouped(subject.to_start().map(|node| (&node.kubelet_version, node.name.clone()))) {
        let names = listed(&nodes);
        let finding = match KubeVersion::parse(current) {
            None => Finding::not_made(
                Check::Downgrade,
                &format!("the kubelet version `{current}` of {names} is unreadable"),
            ),
            Some(at) if at.compare(&wanted) == Ordering::Greater => Finding::error(
                Check::Downgrade,
                format!("{version} would be a downgrade from {current} on {names}"),
                format!(
                    "Kubernetes cannot go backwards. Pass --to with {current} or newer, or correct the plan's version or channel."
                ),
            ),
            Some(at) if at.next_minor() < wanted.minor() => {
                let (major, minor) = at.next_minor();
                Finding::error(
                    Check::SkipMinor,
                    format!("{version} would skip a minor version from {current} on {names}"),
                    format!("Go to the latest v{major}.{minor} first, with --to."),
                )
            }
            Some(_) => continue,
        };
        findings.push(finding.on(nodes));
    }
    let upgrade = &subject.target.plan.upgrade;
    // Any other image has tags of its own, which say nothing of what it installs.
    let tag = Image::parse(&upgrade.image).tag.filter(|tag| {
        upgrade.is_stock_upgrader() || KubeVersion::parse(tag).is_some_and(|t| t.minor().0 == 1 && t.minor().1 >= 16)
    });
    if let Some(tag) = tag.filter(|tag| *tag != version.tag() && subject.has_work()) {
        findings.push(Finding::error(
            Check::ImageTag,
            format!("the image {} pins the tag {tag}, but the plan's version is {version}", upgrade.image),
            "Remove the tag, so that the version is used.",
        ));
    }
    findings.extend(other_distribution(subject, &wanted));
    findings
}

/// Only a warning, since a mirror may tag its images as it likes.
fn other_distribution(subject: &Subject, wanted: &KubeVersion) -> Vec<Finding> {
    let version = &subject.target.version;
    if wanted.distribution.is_none() && !subject.target.plan.upgrade.is_stock_upgrader() {
        return Vec::new();
    }
    let is_taken = |prospect: &&Prospect| prospect.reason <= Reason::AlreadyAtVersion;
    let others = subject.forecast.prospects.iter().filter(is_taken).filter_map(|Prospect { node, .. }| {
        let runs = KubeVersion::parse(&node.kubelet_version)?.distribution?;
        (Some(runs) != wanted.distribution).then(|| (runs, node.name.clone()))
    });
    let warn = |(runs, nodes): (&str, Vec<Name>)| {
        let message = format!("{version} is not a release of {runs}, which runs on {}", listed(&nodes));
        let remedy =
            "Check that this is the right plan, and give the version with its suffix, as `kubectl get nodes` shows it.";
        Finding::warning(Check::ImageTag, message, remedy).on(nodes)
    };
    grouped(others).into_iter().map(warn).collect()
}
