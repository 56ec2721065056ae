//! Strings and regular expressions. Positions count code points.

use std::sync::Arc;

use crdlint_manifest::Budget;
use regex_automata::meta::Regex;

use super::{Answer, template};
use crate::cel::outcome::{Outcome, Stop, text_steps};
use crate::cel::value::Value::{self, Bool, Int, List, String as Text};
use crate::pattern::{PatternError, Patterns};

pub(super) fn call<'s>(
    name: &str,
    args: &[Value<'s>],
    patterns: &Patterns,
    budget: &Budget,
) -> Answer<'s> {
    let [Text(text), rest @ ..] = args else { return Ok(None) };
    let text = &**text;
    // The last argument of `split`, `replace` and `findAll`, where a negative one means no limit.
    let most = match rest.last() {
        Some(Int(most)) => usize::try_from(*most).unwrap_or(usize::MAX),
        _ => usize::MAX,
    };
    Ok(Some(match (name, rest) {
        ("contains", [Text(part)]) => Bool(text.contains(&**part)),
        ("startsWith", [Text(part)]) => Bool(text.starts_with(&**part)),
        ("endsWith", [Text(part)]) => Bool(text.ends_with(&**part)),
        ("matches", [Text(pattern)]) => Bool(regex(patterns, pattern)?.is_match(text)),
        ("find", [Text(pattern)]) => {
            regex(patterns, pattern)?.find(text).map_or("", |found| &text[found.range()]).into()
        }
        ("findAll", [Text(pattern)] | [Text(pattern), Int(_)]) => pieces(
            regex(patterns, pattern)?.find_iter(text).take(most).map(|found| &text[found.range()]),
            budget,
        )?,
        ("split", [Text(separator)] | [Text(separator), Int(_)]) => {
            split(text, separator, most, budget)?
        }
        ("replace", [Text(old), Text(new)] | [Text(old), Text(new), Int(_)]) => {
            budget.spend(text_steps(
                text.matches(&**old).take(most).count().saturating_mul(new.len()),
            ))?;
            text.replacen(&**old, new, most).into()
        }
        ("lowerAscii", []) => text.to_ascii_lowercase().into(),
        ("upperAscii", []) => text.to_ascii_uppercase().into(),
        ("trim", []) => text.trim().into(),
        ("charAt", [Int(index)]) => tail(text, *index)?.chars().take(1).collect::<String>().into(),
        ("substring", [Int(start)]) => tail(text, *start)?.into(),
        ("substring", [Int(start), Int(end)]) => {
            let (head, _) = text.split_at(text.len() - tail(text, *end)?.len());
            tail(head, *start)?.into()
        }
        ("indexOf", [Text(part)]) => search(text, part, 0, Direction::Forwards)?,
        ("indexOf", [Text(part), Int(from)]) => search(text, part, *from, Direction::Forwards)?,
        ("lastIndexOf", [Text(part)]) => index(text, text.rfind(&**part)),
        ("lastIndexOf", [Text(part), Int(from)]) => {
            search(text, part, *from, Direction::Backwards)?
        }
        ("strings.quote", []) => quote(text).into(),
        ("format", [List(values, _)]) => template::fill(text, values, budget)?.into(),
        _ => return Ok(None),
    }))
}

fn regex(patterns: &Patterns, pattern: &str) -> Result<Arc<Regex>, Stop> {
    patterns.compile(pattern).map_err(|error| match error {
        PatternError::Syntax(_) => Stop::malformed(pattern, "a regular expression"),
        PatternError::TooLarge => Stop::Unknown("its regular expression is too large to compile"),
    })
}

fn pieces<'s, 't>(pieces: impl Iterator<Item = &'t str>, budget: &Budget) -> Outcome<'s> {
    Ok(pieces.map(|piece| budget.spend(2).map(|()| piece)).collect::<Result<_, _>>()?)
}

fn split<'s>(text: &str, separator: &str, most: usize, budget: &Budget) -> Outcome<'s> {
    if !separator.is_empty() || most == 0 {
        return pieces(text.splitn(most, separator), budget);
    }
    // The empty separator also matches at both ends, which gives no piece in Go.
    pieces(text.splitn(most.saturating_add(1), "").filter(|piece| !piece.is_empty()), budget)
}

/// The text from a position on. Its very end is a position too.
fn tail(text: &str, index: i64) -> Result<&str, Stop> {
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    let rest = usize::try_from(index).ok().and_then(|index| text.get(starts.nth(index)?..));
    rest.ok_or_else(|| Stop::error(format!("position {index} is out of range")))
}

/// The position of a byte offset, or -1 for none.
fn index<'s>(text: &str, offset: Option<usize>) -> Value<'s> {
    let before = offset.and_then(|offset| text.get(..offset));
    before.map_or(Int(-1), |before| Value::count(before.chars().count()))
}

#[derive(PartialEq)]
enum Direction {
    Forwards,
    Backwards,
}

fn search<'s>(text: &str, part: &str, from: i64, direction: Direction) -> Outcome<'s> {
    let rest = match tail(text, from) {
        _ if part.is_empty() => return Ok(Int(from)),
        Err(negative) if from < 0 => return Err(negative),
        Ok("") | Err(_) => return Ok(Int(-1)),
        Ok(rest) => rest,
    };
    let start = text.len() - rest.len();
    let found = if direction == Direction::Backwards {
        text.split_at(text.floor_char_boundary(start + part.len())).0.rfind(part)
    } else {
        rest.find(part).map(|offset| start + offset)
    };
    Ok(index(text, found))
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        let mut escapes = "\x07\x08\x0C\n\r\t\x0B\\\"".chars().zip("abfnrtv\\\"".chars());
        match escapes.find(|&(special, _)| special == character) {
            Some((_, letter)) => quoted.extend(['\\', letter]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
