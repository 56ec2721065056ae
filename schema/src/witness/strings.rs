//! A string from each class that the marks tell apart.

use std::collections::BTreeSet;

use serde_json::Value;

use super::automata::{Question, explore};
use super::cases::Cases;
use super::examples::{examples, renumbered};
use super::{Marks, Searcher, Slot};
use crate::format::Format;
use crate::pattern;

/// No witness holds a longer string.
const LONGEST: usize = 70_000;

/// Less usual spellings, which tell a format from its neighbours and from a pattern meant to
/// replace it.
const VARIANTS: &[&str] = &[
    "123e4567-e89b-12d3-a456-426614174000",
    "123E4567E89B42D3A456426614174000",
    "2024-01-02T03:04:05.678+01:00",
    "1.5h",
    "2d",
    "0s",
    "A.Example.COM",
    "localhost",
    "/path",
    "ftp://example.com/a?b=c",
    "Name <a+b@example.com>",
    "::ffff:192.0.2.1",
    "2001:db8::/32",
    "0306406152",
    "9780306406157",
    "00-00-5E-00-53-01",
    "ABC",
    "+/8=",
];

/// How many of the strings that patterns give are varied, for a rule that compares two of them.
const MOST_VARIED: usize = 4;

pub(super) fn strings(slot: &Slot, marks: &Marks, searcher: &Searcher) -> Cases {
    let (reachable, distant): (Vec<usize>, Vec<usize>) =
        marks.sizes.iter().partition(|size| **size < LONGEST);
    let cuts: BTreeSet<usize> = reachable.iter().flat_map(|&size| [size, size + 1]).collect();
    let literals: Vec<&str> = marks.literals.iter().filter_map(Value::as_str).collect();

    let keywords = || slot.conjuncts().into_iter().map(|schema| schema.keywords());
    let own: BTreeSet<&str> = keywords().filter_map(|own| own.pattern.as_deref()).collect();
    let outlines = keywords().filter_map(|own| outline(own.format.as_deref()?));
    let required = translated(own.iter().copied().chain(outlines));
    let others = marks.patterns.iter().map(String::as_str).filter(|other| !own.contains(other));
    let explored = required.zip(translated(others)).map(|(required, mut optional)| {
        let escaped: Vec<String> = literals.iter().map(|text| regex_syntax::escape(text)).collect();
        optional.push(format!("^(?:{})$", escaped.join("|")));
        explore(Question { required, optional, cuts: cuts.clone() }, searcher)
    });

    let mut texts: Vec<String> = literals.iter().map(|&text| text.to_owned()).collect();
    texts.extend(marks.formats.iter().flat_map(|format| formatted(*format, &cuts)));
    texts.push("example".to_owned());
    let complete = distant.is_empty() && explored.as_ref().is_some_and(|found| found.complete);
    let spelt = explored.map(|found| found.strings).unwrap_or_default();
    texts.extend(spelt.iter().cloned());
    if marks.opaque || !marks.functions.is_empty() {
        texts.extend(examples(marks));
        for text in spelt.iter().take(MOST_VARIED) {
            texts.extend(renumbered(text));
            texts.extend(text.chars().last().map(|last| format!("{text}{last}")));
        }
    }
    Cases { values: texts.into_iter().map(Value::String).collect(), complete }
}

fn translated<'a>(patterns: impl Iterator<Item = &'a str>) -> Option<Vec<String>> {
    patterns.map(|go| pattern::translate(go).ok()).collect()
}

/// Strings of a format, some of them stretched to the marked lengths.
fn formatted(format: Format, lengths: &BTreeSet<usize>) -> Vec<String> {
    let example = format.example();
    let mut texts = vec![example.to_owned()];
    texts.extend(VARIANTS.iter().map(|&text| text.to_owned()));
    for missing in lengths.iter().filter_map(|length| length.checked_sub(example.len())) {
        texts.push(format!("{example}{}", "a".repeat(missing)));
        texts.push(format!("{}{example}", "a".repeat(missing)));
        texts.push(format!("{}{example}", "a".repeat(missing.next_multiple_of(4))));
    }
    texts.retain(|text| format.accepts(text));
    texts
}

/// A pattern that every string of the named format matches.
fn outline(name: &str) -> Option<&'static str> {
    let format = Format::named(name)?;
    match name {
        "date" => Some(r"^\d{4}-\d\d-\d\d$"),
        "date-time" | "datetime" => Some(r"^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d"),
        "uuid" | "uuid3" | "uuid4" | "uuid5" => {
            Some(r"^[0-9a-fA-F]{8}-?([0-9a-fA-F]{4}-?){3}[0-9a-fA-F]{12}$")
        }
        "bsonobjectid" => Some(r"^[0-9a-fA-F]{24}$"),
        _ => (!format.accepts("")).then_some(r"(?s)."),
    }
}
