//! Durations as Go writes them: `90s`, `1h30m`, `1.5h`.

use std::time::Duration;

const SECOND: u128 = 1_000_000_000;
const UNITS: [(&str, u128); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

pub fn parse(text: &str) -> Result<Duration, String> {
    let nanoseconds = nanoseconds(text.strip_prefix('+').unwrap_or(text));
    let in_range = nanoseconds.and_then(|n| i64::try_from(n).ok());
    in_range
        .map(|n| Duration::from_nanos(n.unsigned_abs()))
        .ok_or_else(|| format!("`{text}` is not a duration such as 90s, 5m or 1h30m"))
}

fn nanoseconds(text: &str) -> Option<u128> {
    if text == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut total) = (text, 0u128);
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
        total = total.checked_add(digits.checked_mul(*scale)? / divisor)?;
        if after.is_empty() {
            return Some(total);
        }
        rest = after;
    }
}

/// Go's own spelling, which the hash depends on: `60s` is `1m0s`.
pub fn as_go_prints(duration: Duration) -> String {
    let decimal = |value: u128, scale: u128| {
        let fraction = format!("{:0width$}", value % scale, width = scale.ilog10() as usize);
        format!("{}.{}", value / scale, fraction.trim_end_matches('0')).trim_end_matches('.').to_owned()
    };
    let (total, minutes) = (duration.as_nanos(), duration.as_secs() / 60);
    let seconds = decimal(total % (60 * SECOND), SECOND);
    match (total, minutes) {
        (1..1_000, _) => format!("{total}ns"),
        (1_000..1_000_000, _) => format!("{}µs", decimal(total, 1_000)),
        (1_000_000..SECOND, _) => format!("{}ms", decimal(total, 1_000_000)),
        (_, 0) => format!("{seconds}s"),
        (_, 1..60) => format!("{minutes}m{seconds}s"),
        _ => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
