//! `downgrade`, `skip-minor` and `image-tag`.

use super::input::{CheckInput, grouped, listed};
use crate::engine::NodeForecast;
use crate::model::Name;
use crate::model::names::Image;
use crate::plan::KubeVersion;
use crate::policy::skew::{Skew, skew};
use crate::preflight::{Check, Finding};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let version = &input.target.version;
    let Some(wanted) = input.target.kubelet_version() else {
        let message =
            format!("`{version}` is not a version of Kubernetes, so it may be a downgrade and cannot be verified");
        let unreadable = Finding::error(Check::Downgrade, message, "Give the whole version, such as v1.34.3+k3s1.");
        return Vec::from_iter((input.target.plan.upgrades_kubernetes() && input.has_work()).then_some(unreadable));
    };
    let mut findings = Vec::new();
    for (current, nodes) in grouped(input.to_start().map(|node| (&node.kubelet_version, node.name.clone()))) {
        let names = listed(&nodes);
        let finding = match skew(current, &wanted) {
            None if KubeVersion::parse(current).is_some() => continue,
            None => Finding::not_made(
                Check::Downgrade,
                &format!("the kubelet version `{current}` of {names} is unreadable"),
            ),
            Some(Skew::Downgrade) => Finding::error(
                Check::Downgrade,
                format!("{version} would be a downgrade from {current} on {names}"),
                format!(
                    "Kubernetes cannot go backwards. Pass --to with {current} or newer, or correct the plan's version or channel."
                ),
            ),
            Some(Skew::SkipsMinor(major, minor)) => Finding::error(
                Check::SkipMinor,
                format!("{version} would skip a minor version from {current} on {names}"),
                format!("Go to the latest v{major}.{minor} first, with --to."),
            ),
        };
        findings.push(finding.on(nodes));
    }
    let upgrade = &input.target.plan.upgrade;
    // Any other image has tags of its own, which say nothing of what it installs.
    let tag = Image::parse(&upgrade.image).tag.filter(|tag| {
        upgrade.is_stock_upgrader() || KubeVersion::parse(tag).is_some_and(|t| t.minor().0 == 1 && t.minor().1 >= 16)
    });
    if let Some(tag) = tag.filter(|tag| *tag != version.tag() && input.has_work()) {
        findings.push(Finding::error(
            Check::ImageTag,
            format!("the image {} pins the tag {tag}, but the plan's version is {version}", upgrade.image),
            "Remove the tag, so that the version is used.",
        ));
    }
    findings.extend(other_distribution(input, &wanted));
    findings
}

/// Only a warning, since a mirror may tag its images as it likes.
fn other_distribution(input: &CheckInput, wanted: &KubeVersion) -> Vec<Finding> {
    let version = &input.target.version;
    if wanted.distribution.is_none() && !input.target.plan.upgrade.is_stock_upgrader() {
        return Vec::new();
    }
    let is_taken = |it: &&NodeForecast| it.reason.needs_label();
    let others = input.forecast.nodes.iter().filter(is_taken).filter_map(|NodeForecast { node, .. }| {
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
