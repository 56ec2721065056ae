//! Which versions of a module a call allows.

use crate::gke::read::evaluation::Value;

/// A major and a minor version.
pub(super) type Version = (u32, u32);

const ANY: u32 = u32::MAX;

/// The newest that its `version`, or the `ref` of its source, allows. Terraform takes that one.
pub(super) fn newest(source: &str, call: &Value) -> Version {
    let tag = source.split(['?', '&']).find_map(|parameter| parameter.strip_prefix("ref="));
    let constraints = call.get("version").and_then(Value::as_str).or(tag).unwrap_or_default();
    constraints.split(',').filter_map(bound).min().unwrap_or((ANY, ANY))
}

fn bound(constraint: &str) -> Option<Version> {
    let (operator, version) = constraint.split_at(constraint.find(|c: char| c.is_ascii_digit())?);
    let numbers: Vec<u32> =
        version.trim().split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let number = |at| numbers.get(at).copied().unwrap_or_default();
    let (major, minor) = (number(0), number(1));
    match operator.trim_end_matches('v').trim() {
        "~>" if numbers.len() < 3 => Some((major, ANY)),
        "<" if number(2) == 0 && minor == 0 => Some((major.checked_sub(1)?, ANY)),
        "<" if number(2) == 0 => Some((major, minor - 1)),
        "" | "=" | "<" | "<=" | "~>" => Some((major, minor)),
        _ => None,
    }
}
