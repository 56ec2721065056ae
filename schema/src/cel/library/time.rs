//! Timestamps and durations.

use std::fmt;

use chrono::{DateTime, Datelike, FixedOffset, TimeDelta, Timelike};

use super::Answer;
use crate::cel::outcome::{Outcome, Stop};
use crate::cel::value::Value::{self, Duration, Int, String as Text};
use crate::format::go_duration;

/// An instant, which remembers the offset that it was written in.
#[derive(Clone, Copy)]
pub(crate) struct Timestamp(pub DateTime<FixedOffset>);

impl Timestamp {
    /// RFC 3339, without the lower case, spaces and leap seconds that Go refuses.
    pub fn parse(text: &str) -> Option<Self> {
        let time = DateTime::parse_from_rfc3339(text).ok()?;
        (!text.contains(['t', 'z', ' ']) && time.nanosecond() < 1_000_000_000).then_some(Self(time))
    }

    pub fn from_date(text: &str) -> Option<Self> {
        Self::parse(&format!("{text}T00:00:00Z"))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!(".{:09}", self.0.nanosecond());
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        write!(f, "{}{fraction}", self.0.format("%Y-%m-%dT%H:%M:%S"))?;
        let offset = self.0.offset();
        if offset.local_minus_utc() == 0 { f.write_str("Z") } else { write!(f, "{offset}") }
    }
}

pub(super) fn call<'s>(name: &str, args: &[Value<'s>]) -> Answer<'s> {
    use Value::Timestamp as Time;
    Ok(Some(match (name, args) {
        ("duration", [Text(text)]) => Duration(
            go_duration(text).ok_or_else(|| Stop::unconverted("google.protobuf.Duration"))?,
        ),
        ("timestamp", [Text(text)]) => {
            let time = Timestamp::parse(text)
                .ok_or_else(|| Stop::unconverted("google.protobuf.Timestamp"))?;
            within_range(Some(time.0))?
        }
        ("timestamp", [Int(seconds)]) => {
            within_range(DateTime::from_timestamp(*seconds, 0).map(Into::into))?
        }
        ("+", [Time(time), Duration(nanos)] | [Duration(nanos), Time(time)]) => {
            within_range(time.0.checked_add_signed(TimeDelta::nanoseconds(*nanos)))?
        }
        ("-", [Time(time), Duration(nanos)]) => {
            within_range(time.0.checked_sub_signed(TimeDelta::nanoseconds(*nanos)))?
        }
        ("-", [Time(a), Time(b)]) => {
            Duration((a.0 - b.0).num_nanoseconds().ok_or_else(Stop::overflow)?)
        }
        ("getHours", [Duration(nanos)]) => Int(nanos / 3_600_000_000_000),
        ("getMinutes", [Duration(nanos)]) => Int(nanos / 60_000_000_000),
        ("getSeconds", [Duration(nanos)]) => Int(nanos / 1_000_000_000),
        ("getMilliseconds", [Duration(nanos)]) => Int(nanos / 1_000_000),
        (_, [Time(time)]) => return Ok(part(name, time.0.to_utc().into())),
        (_, [Time(time), Text(zone)]) => {
            return Ok(part(name, time.0.with_timezone(&offset(zone)?)));
        }
        _ => return Ok(None),
    }))
}

fn within_range<'s>(time: Option<DateTime<FixedOffset>>) -> Outcome<'s> {
    let time = time.filter(|time| (1..=9999).contains(&time.to_utc().year()));
    time.map(|time| Value::Timestamp(Timestamp(time))).ok_or_else(Stop::overflow)
}

fn offset(zone: &str) -> Result<FixedOffset, Stop> {
    let zone = if zone == "UTC" { "+00:00" } else { zone };
    let offset = zone.parse().ok().filter(|_| zone.contains(':'));
    offset.ok_or(Stop::Unknown("it needs the server's time zone database"))
}

fn part<'s>(name: &str, time: DateTime<FixedOffset>) -> Option<Value<'s>> {
    let part = match name {
        "getFullYear" => return Some(Int(time.year().into())),
        "getMonth" => time.month0(),
        "getDate" => time.day(),
        "getDayOfMonth" => time.day0(),
        "getDayOfWeek" => time.weekday().num_days_from_sunday(),
        "getDayOfYear" => time.ordinal0(),
        "getHours" => time.hour(),
        "getMinutes" => time.minute(),
        "getSeconds" => time.second(),
        "getMilliseconds" => time.timestamp_subsec_millis(),
        _ => return None,
    };
    Some(Int(part.into()))
}
