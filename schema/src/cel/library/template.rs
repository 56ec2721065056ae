//! `'%s of %d'.format([…])`.

use crdlint_manifest::Budget;

use super::convert;
use crate::cel::outcome::{Stop, text_steps};
use crate::cel::types::Type;
use crate::cel::value::Value;

enum Piece<'t> {
    Text(&'t str),
    /// The letter of a clause such as `%.2f`.
    Clause(char),
}

fn parse(mut template: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    while let Some((text, clause)) = template.split_once('%') {
        let precision = clause.strip_prefix('.');
        let after = precision
            .map_or(clause, |digits| digits.trim_start_matches(|c: char| c.is_ascii_digit()));
        let mut rest = after.chars();
        let piece = match rest.next() {
            Some('%') if precision.is_none() => Piece::Text("%"),
            Some(letter) if "sdfebxXo".contains(letter) && precision != Some(after) => {
                Piece::Clause(letter)
            }
            _ => return Err("a `%` in the template starts no known clause".into()),
        };
        pieces.extend([Piece::Text(text), piece]);
        template = rest.as_str();
    }
    pieces.push(Piece::Text(template));
    Ok(pieces)
}

/// Whether a constant template suits arguments of these types.
pub(in crate::cel) fn check<'t, 's: 't>(
    template: &str,
    mut types: impl Iterator<Item = &'t Type<'s>>,
) -> Result<(), String> {
    for piece in parse(template)? {
        let Piece::Clause(letter) = piece else { continue };
        let ty = types.next().ok_or("the template has more clauses than values")?;
        let suits = match (letter, ty) {
            (_, Type::Dyn) | ('s', Type::List(_) | Type::Map(..)) => true,
            ('s', Type::Named(name)) => {
                !["url", "ip", "cidr", "quantity", "semver", "format"].contains(name)
            }
            ('d' | 'o' | 'b' | 'x' | 'X', Type::Named("int" | "uint"))
            | ('f' | 'e', Type::Named("double" | "string"))
            | ('b', Type::Named("bool"))
            | ('x' | 'X', Type::Named("string" | "bytes")) => true,
            _ => false,
        };
        if !suits {
            return Err(format!("`%{letter}` does not take {ty}"));
        }
    }
    types.next().map_or(Ok(()), |_| Err("the template has fewer clauses than values".into()))
}

pub(super) fn fill(template: &str, values: &[Value], budget: &Budget) -> Result<String, Stop> {
    let (mut filled, mut values) = (String::new(), values.iter());
    for piece in parse(template).map_err(Stop::error)? {
        let text = match piece {
            Piece::Text(text) => text.into(),
            Piece::Clause(letter) => {
                let value = values.next().ok_or_else(|| Stop::error("a clause has no value"))?;
                clause(letter, value)
                    .ok_or(Stop::Unknown("it formats a value in an unusual way"))?
            }
        };
        budget.spend(text_steps(text.len()))?;
        filled += &text;
    }
    Ok(filled)
}

fn clause(letter: char, value: &Value) -> Option<String> {
    match (letter, value) {
        ('s', Value::Null) => Some("null".into()),
        ('s', Value::Ip(_) | Value::Cidr(_)) => None,
        ('s', _) | ('d', Value::Int(_) | Value::Uint(_)) => convert::to_text(value),
        _ => None,
    }
}
