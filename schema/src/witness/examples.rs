//! Strings for the functions that a rule calls, close to its constants.

use serde_json::Value;

use super::Marks;
use crate::cel::{self, apply};

/// No example has a longer run of one piece.
const MOST_REPEATS: usize = 300;
const MOST_CONSTANTS: usize = 16;
/// How many of a rule's strings are joined with each other.
const MOST_JOINED: usize = 3;

/// Functions, and the strings that tell their results apart. `#` stands for each number near one
/// of the rule's, and `$` for each of its strings.
#[rustfmt::skip]
const TEMPLATES: &[(&str, &[&str])] = &[
    ("duration getHours getMinutes getSeconds getMilliseconds",
        &["#s", "#m", "#h", "#ms", "1h30m", "1.5s", "1ns", "-1s", "+1s", "0", "100000h"]),
    ("quantity isQuantity",
        &["#", "#Gi", "#Mi", "#m", "1k", "1.5", "1e3", "-1", "1n", "1Ei", "100E"]),
    ("url isURL", &[
        "https://example.com", "http://example.com", "https://example.com/", "https://example.com/a",
        "https://example.com?a=b", "https://example.com/a%20b?a=b&a=c&d=e", 
        "https://user:word@example.com", "https://192.0.2.1", "https://[::1]",
        "https://EXAMPLE.com", "ftp://example.com", "https://", "/a", "$://example.com", "$example.com",
        "https://$", "https://a$", "https://example.com$", "https://example.com/a$",
        "https://example.com:$", "https://example.com?$=a", "https://example.com:#", "https://$:1",
        "HTTPS://example.com",
    ]),
    ("ip isIP ip.isCanonical containsIP", &[
        "192.0.2.1", "2001:db8::1", "192.0.2.2", "2001:db8::2", "2001:DB8:0::1", "10.0.0.1", "127.0.0.1",
        "::1", "0.0.0.0", "::", "169.254.0.1", "fe80::1", "224.0.0.1", "ff02::1", "255.255.255.255",
    ]),
    ("cidr isCIDR containsCIDR", &[
        "192.0.2.0/24", "2001:db8::/64", "192.0.2.1/24", "2001:db8::1/64", "192.0.2.1/32", "::/0",
        "127.0.0.0/8", "169.254.0.0/16", "fe80::/64", "224.0.0.0/24", "10.0.0.0/#", "fd00::/#", "$/32",
    ]),
    ("semver isSemver", &["#.0.0", "1.#.0", "1.0.#", "1.0.0-rc.1", "1.0.0+a", "v1.0.0", "1.0", "01.0.0", "$-rc.1"]),
    ("timestamp getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear", &[
        "2024-01-02T03:04:05Z", "2025-06-15T12:30:00Z", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z",
        "#-01-01T00:00:00Z",
    ]),
    ("int uint double", &["#", "-1", "1.5", "01", "#%", "#.5", "+1"]),
    ("bool", &["true", "false"]),
    ("validate", &[
        "a", "a.b", "1a", "a-", "A", "a_b", "a/b", "a b", "", "https://example.com", "YQ==", "2024-01-02",
        "2024-01-02T03:04:05Z", "123e4567-e89b-12d3-a456-426614174000",
    ]),
    ("lowerAscii upperAscii trim", &["a", "A", " a", "a "]),
    ("split indexOf lastIndexOf substring charAt replace find findAll lowerAscii upperAscii trim +",
        &["$a", "a$", "a$a", "$$", "a$a$a", "$a$"]),
];

/// Nanoseconds in each unit of a duration.
const TIMES: &[(&str, f64)] = &[("h", 3.6e12), ("m", 6e10), ("s", 1e9), ("ms", 1e6)];
const AMOUNTS: &[(&str, f64)] =
    &[("", 1.0), ("m", 1e-3), ("Mi", 1_048_576.0), ("Gi", 1_073_741_824.0)];

pub(super) fn examples(marks: &Marks) -> Vec<String> {
    let calls = |names: &str| names.split(' ').any(|name| marks.functions.contains(name));
    let texts = distinct(marks.literals.iter().filter_map(Value::as_str));
    let whole = distinct(marks.literals.iter().filter_map(Value::as_f64).map(|at| at as i64));
    let around = whole.iter().flat_map(|at| [*at, at.saturating_add(1), at.saturating_sub(1)]);
    let numbers: Vec<i64> = [1, 2].into_iter().chain(around).chain([0]).collect();

    let mut found = Vec::new();
    for text in &texts {
        found.extend(in_units(text).into_iter().flatten());
        if calls("cidr ip semver timestamp quantity") {
            let address = text.split_once('/').map(|(address, _)| address);
            found.extend(address.map(str::to_owned));
            found.extend(address.into_iter().chain([*text]).flat_map(renumbered));
        }
        if calls("lowerAscii upperAscii") {
            found.extend([text.to_uppercase(), text.to_lowercase()]);
        }
        if calls("trim") {
            found.extend([format!(" {text}"), format!("{text} ")]);
        }
    }
    let first_template = found.len();
    for template in TEMPLATES.iter().filter(|(names, _)| calls(names)).flat_map(|(_, all)| *all) {
        if template.contains('#') {
            found.extend(numbers.iter().map(|number| template.replace('#', &number.to_string())));
        } else if template.contains('$') {
            found.extend(texts.iter().map(|text| template.replace('$', text)));
        } else {
            found.push((*template).to_owned());
        }
    }
    if calls("trim") {
        found.extend(found.get(first_template).map(|text| format!(" {text}")));
    }
    if calls("replace split find findAll") {
        let joined = || texts.iter().take(MOST_JOINED);
        found.extend(joined().flat_map(|a| joined().map(move |b| format!("{a}{b}"))));
    }
    if calls("url isURL") {
        found.push("https://example.com/#a".to_owned());
    }
    if calls("validate") {
        found.extend([63, 64, 253, 254].map(|length| "a".repeat(length)));
    }
    if calls("split indexOf lastIndexOf findAll") {
        let counts = numbers.iter().filter_map(|number| usize::try_from(*number).ok());
        for count in counts.filter(|count| *count <= MOST_REPEATS) {
            let run = "a".repeat(count);
            for text in &texts {
                let parts = vec!["a"; count].join(text);
                found.extend([parts, format!("{run}{text}a"), format!("a{text}{run}")]);
            }
        }
    }
    found
}

/// The text with each of its numbers made larger and smaller in turn.
pub(super) fn renumbered(text: &str) -> Vec<String> {
    let (mut found, mut start) = (Vec::new(), 0);
    for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let (end, width) = (start + run.len(), run.len());
        if let Some(number) = text.get(start..end).and_then(|run| run.parse::<u32>().ok()) {
            let width = if run.starts_with(b"0") { width } else { 0 };
            let others = [number.checked_add(1), number.checked_sub(1), Some(255)];
            let with = |other| format!("{}{other:0width$}{}", &text[..start], &text[end..]);
            found.extend(others.into_iter().flatten().map(with));
        }
        start = end;
    }
    found.truncate(3 * MOST_CONSTANTS);
    found
}

/// A duration or a quantity in each unit, since a pattern may allow only one, with its neighbours.
fn in_units(text: &str) -> [Vec<String>; 2] {
    let text = cel::Value::from(text);
    let time = match apply("duration", &text) {
        Ok(cel::Value::Duration(nanos)) => Some(nanos as f64),
        _ => None,
    };
    let amount = apply("quantity", &text)
        .ok()
        .and_then(|quantity| apply("asApproximateFloat", &quantity).ok()?.as_double());
    [(time, TIMES), (amount, AMOUNTS)].map(|(size, units)| {
        let spell = |size: f64| {
            units.iter().flat_map(move |(unit, scale)| {
                [0.0, 1.0, -1.0].map(|more| format!("{}{unit}", (size / scale).round() + more))
            })
        };
        size.into_iter().flat_map(spell).collect()
    })
}

pub(super) fn distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in all {
        if kept.len() < MOST_CONSTANTS && !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
