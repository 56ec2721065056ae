//! Dates, times and durations.

use chrono::{DateTime, NaiveDate, SecondsFormat};

use crate::pattern::{constant, is_match};

const SECOND: i64 = 1_000_000_000;

/// Each unit's exact names, the beginning of its long name, and its length in nanoseconds.
const UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "µs", "μs"], "micro", 1_000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h", "hr"], "hour", 3_600 * SECOND),
    (&["d"], "day", 86_400 * SECOND),
    (&["w", "wk"], "week", 604_800 * SECOND),
];

pub(super) fn is_date(text: &str) -> bool {
    is_match!(r"^\d{4}-\d\d-\d\d$", text) && text.parse::<NaiveDate>().is_ok()
}

/// Looser than RFC 3339: any character may lead the fraction, and whatever follows a second `T` is
/// ignored.
pub(super) fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    parts.next().is_some_and(is_date)
        && parts.next().is_some_and(|time| {
            is_match!(r"^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?([zZ]|[+-]\d\d:\d\d)$", time)
        })
}

/// A timestamp of ObjectMeta as the server writes it back: in UTC, to the second.
pub(crate) fn normalise_timestamp(text: &str) -> Option<String> {
    let time =
        DateTime::parse_from_rfc3339(text).ok().filter(|_| !text.contains(['t', 'z', ' ']))?;
    Some(time.to_utc().to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// The nanoseconds in a string of format `duration`: Go's `1h30m`, or else any text that holds a
/// `3 days`.
pub(crate) fn parse_duration(text: &str) -> Option<i64> {
    go_duration(text).or_else(|| spelt_duration(text))
}

/// The nanoseconds in a duration such as `1h30m`.
pub(crate) fn go_duration(text: &str) -> Option<i64> {
    if !is_match!(r"^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|[uµμ]s|ms|s|m|h))+)$", text) {
        return None;
    }
    let mut total = 0_i64;
    for term in constant!(r"[\d.]+[^\d.]+")?.find_iter(text) {
        let (number, unit) = split_unit(&text[term.range()]);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let unit = unit_length(unit)?;
        let whole = format!("0{whole}").parse::<i64>().ok()?.checked_mul(unit)?;
        let fraction = format!("0.{fraction}").parse::<f64>().ok()? * unit as f64;
        total = total.checked_add(whole)?.checked_add(fraction as i64)?;
    }
    Some(if text.starts_with('-') { -total } else { total })
}

fn spelt_duration(text: &str) -> Option<i64> {
    let mut total = None;
    for term in constant!(r"\d+\s*[A-Za-zµ]+")?.find_iter(text) {
        let (number, unit) = split_unit(&text[term.range()]);
        let number = number.parse::<i64>().ok()?;
        if let Some(unit) = unit_length(&unit.trim().to_ascii_lowercase()) {
            total = Some(number.wrapping_mul(unit).wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

fn split_unit(term: &str) -> (&str, &str) {
    term.split_at(term.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(term.len()))
}

fn unit_length(unit: &str) -> Option<i64> {
    UNITS
        .iter()
        .find(|(exact, long, _)| exact.contains(&unit) || unit.starts_with(long))
        .map(|&(.., length)| length)
}
