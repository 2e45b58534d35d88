//! Warnings about what a run would leave undone, and about what earlier runs have left.

use super::subject::{Subject, listed};
use crate::objects::Name;
use crate::preflight::{Check, Finding, Snapshot};
use crate::rollout::{MOST_LISTED, Reason, Stop};
use crate::text::counted;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let Subject { forecast, rules, state, .. } = subject;
    let with = |reason| forecast.prospects.iter().filter(move |p| p.reason == reason).map(|p| p.node.name.clone());
    let mut findings = Vec::new();
    let mut warn = |message: String, remedy: &str, nodes: Vec<Name>| {
        findings.push(Finding::warning(Check::Rollout, message, remedy).on(nodes))
    };

    let done = with(Reason::Done).count();
    if done > 0 && state.hash == rules.hash && state.recipe != rules.recipe && rules.rerun.is_none() {
        let message = format!(
            "the image or command has changed, but the hash has not, so {} will not run it",
            counted(done, "done node")
        );
        warn(message, "Change the version, or pass --rerun.", Vec::new());
    }
    let down: Vec<Name> = with(Reason::NotReady).collect();
    if !down.is_empty() {
        warn(format!("NotReady, and so left out: {}", listed(&down)), "Run it again when they are back.", down);
    }
    let left: Vec<Name> = forecast
        .prospects
        .iter()
        .filter(|p| p.reason <= Reason::Retry && p.wave.is_none())
        .map(|p| p.node.name.clone())
        .collect();
    match &forecast.stop {
        Stop::Paused => {
            warn("the concurrency is 0, which pauses the plan".into(), "Raise it, or pass --concurrency.", left)
        }
        Stop::Blocked(why) => {
            warn(format!("{} would not start: {why}", listed(&left)), "The run would end with exit code 5.", left)
        }
        _ => {}
    }
    if let Some(label) = &rules.settings.group_by {
        let unlabelled: Vec<Name> =
            subject.to_start().filter(|node| !node.labels.has(label)).map(|node| node.name.clone()).collect();
        if !unlabelled.is_empty() {
            let message =
                format!("the label {label} is missing on {}, which go last, as one group", listed(&unlabelled));
            warn(message, "Label them, or check the spelling.", unlabelled);
        }
    }
    if forecast.cap == MOST_LISTED {
        warn(
            format!("the cap is {MOST_LISTED}, the most that the applying list holds"),
            "Nothing needs doing.",
            Vec::new(),
        );
    }
    findings
}

pub fn check_lock(snapshot: &Snapshot) -> Vec<Finding> {
    let remedy = "If that run is dead, its lock passes on within 15 s. If it is alive, see `nodeturn status`.";
    snapshot
        .lock_holders
        .iter()
        .map(|holder| Finding::warning(Check::Rollout, format!("{holder} holds the lock"), remedy))
        .collect()
}
