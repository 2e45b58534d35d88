//! `--finish-by`: no node starts that would not be done by then.

use super::Rules;
use jiff::{Timestamp, Zoned};
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum FinishBy {
    Time(Timestamp),
    /// The end of the plan's window.
    Window,
}

impl FinishBy {
    /// A time of day means its next occurrence after `now`, in that time zone.
    pub fn parse(text: &str, now: &Zoned) -> Result<Self, String> {
        let next = |time| {
            let today = now.with().time(time).build().ok()?;
            Some(if today > *now { today } else { today.tomorrow().ok()? }.timestamp())
        };
        let time = text.parse().ok().or_else(|| next(crate::plan::parse_time(text)?));
        let window = (text == "window").then_some(Self::Window);
        window
            .or(time.map(Self::Time))
            .ok_or_else(|| format!("`{text}` is not `window`, nor a time such as 06:00 or 2026-03-01T06:00Z"))
    }
}

pub fn deadline(rules: &Rules, now: Timestamp) -> Option<Timestamp> {
    match rules.limits.finish_by? {
        FinishBy::Time(time) => Some(time),
        FinishBy::Window => Some(rules.window.as_ref()?.closing(now)?.timestamp()),
    }
}

pub fn is_too_late(now: Timestamp, takes: Duration, deadline: Timestamp) -> bool {
    now.checked_add(takes).is_ok_and(|end| end > deadline)
}
