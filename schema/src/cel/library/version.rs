//! Semantic versions.

use semver::Version;

use super::Answer;
use crate::cel::outcome::Stop;
use crate::cel::value::Value::{self, Bool, Int, Semver, String as Text};

pub(super) fn call<'s>(name: &str, args: &[Value<'s>]) -> Answer<'s> {
    let lenient = matches!(args, [_, Bool(true)]);
    Ok(Some(match (name, args) {
        ("isSemver", [Text(text)] | [Text(text), Bool(_)]) => Bool(parse(text, lenient).is_ok()),
        ("semver", [Text(text)] | [Text(text), Bool(_)]) => Semver(parse(text, lenient)?.into()),
        ("major", [Semver(version)]) => Int(version.major.cast_signed()),
        ("minor", [Semver(version)]) => Int(version.minor.cast_signed()),
        ("patch", [Semver(version)]) => Int(version.patch.cast_signed()),
        _ => return Ok(None),
    }))
}

fn parse(text: &str, lenient: bool) -> Result<Version, Stop> {
    let text = if lenient { normalise(text) } else { text.into() };
    text.parse().map_err(|_| Stop::malformed(&text, "a semantic version"))
}

/// Drops a `v` and leading zeros, and fills in a missing minor and patch.
fn normalise(text: &str) -> String {
    let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|mut part| {
        while let Some(rest) = part.strip_prefix('0')
            && rest.starts_with(|c: char| c.is_ascii_digit())
        {
            part = rest;
        }
        part
    });
    parts.chain(["0"; 2]).take(3).collect::<Vec<_>>().join(".")
}
