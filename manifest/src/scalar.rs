//! What an unquoted scalar may hold, and its type as kubectl sees it, which is close to YAML 1.1.

use crate::arena::Data;

pub(crate) enum Plain {
    Text,
    Typed(Data),
    /// Infinity or NaN, which JSON cannot carry.
    NotFinite,
}

pub(crate) fn resolve(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Typed(Data::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Plain::Typed(Data::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Plain::Typed(Data::Bool(false))
        }
        ".nan" | ".NaN" | ".NAN" => Plain::NotFinite,
        _ if !text.starts_with(can_start_a_number) => Plain::Text,
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => Plain::NotFinite,
        _ if text.starts_with('.') => decimal(text).map_or(Plain::Text, Plain::Typed),
        _ => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| decimal(&digits)).map_or(Plain::Text, Plain::Typed)
        }
    }
}

fn can_start_a_number(first: char) -> bool {
    first.is_ascii_digit() || matches!(first, '+' | '-' | '.')
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn integer(text: &str) -> Option<Data> {
    let magnitude = unsigned(text);
    let (radix, digits) = match magnitude.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &magnitude[2..]),
        [b'0', b'o' | b'O', ..] => (8, &magnitude[2..]),
        [b'0', b'b' | b'B', ..] => (2, &magnitude[2..]),
        [b'0', _, ..] => (8, magnitude),
        _ => (10, magnitude),
    };
    let value =
        i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let value = if text.starts_with('-') { -value } else { value };
    Some(i64::try_from(value).map_or(Data::Float(value as f64), Data::Int))
}

/// A number with a fraction or an exponent. kubectl sends a whole one as an integer: `1.0` as `1`.
pub(crate) fn decimal(text: &str) -> Option<Data> {
    let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
    let is_whole = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
    Some(if is_whole { Data::Int(value as i64) } else { Data::Float(value) })
}

/// Whether YAML lets a character stand for itself, and takes it for no line break.
pub(crate) fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
