//! `window`: never an error, since the run itself stops at a closed one.

use super::subject::Subject;
use crate::preflight::{Check, Finding};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let now = subject.snapshot.taken;
    let closed = subject.rules.window.iter().filter(|window| !window.is_open(now) && subject.has_work());
    let remedy = match subject.rules.limits.wait_for_window {
        true => "The run waits for it.",
        false => "No node starts until then. Run it then, or pass --wait-for-window.",
    };
    closed.map(|window| Finding::warning(Check::Window, window.closed_notice(now), remedy)).collect()
}
