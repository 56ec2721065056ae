//! Values as Go prints them, which is how they appear in the server's errors.

use serde_json::{Map, Value};

/// `%q`.
pub(crate) fn quoted(text: &str) -> String {
    // After a letter, Rust escapes the same characters past ASCII as Go does.
    let is_printable = |c: char| c.is_ascii() || format!("a{c}").escape_debug().count() == 2;
    let escape = |c: char| match (c, u32::from(c)) {
        ('"' | '\\', _) => format!("\\{c}"),
        (_, code @ 7..=13) => format!("\\{}", char::from(b"abtnvfr"[code as usize - 7])),
        (_, code @ (..0x20 | 0x7f)) => format!("\\x{code:02x}"),
        _ if is_printable(c) => c.to_string(),
        (_, code @ ..0x10000) => format!("\\u{code:04x}"),
        (_, code) => format!("\\U{code:08x}"),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// `%#v`.
pub(crate) fn literal(value: &Value) -> String {
    match value {
        Value::Null => "interface {}(nil)".to_owned(),
        Value::String(text) => quoted(text),
        Value::Number(number) if !number.is_i64() => float(number.as_f64().unwrap_or_default()),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(literal).collect();
            format!("[]interface {{}}{{{}}}", items.join(", "))
        }
        Value::Object(fields) => format!("map[string]interface {{}}{{{}}}", entries(fields)),
        _ => value.to_string(),
    }
}

/// `json.Marshal`, which sorts keys and escapes what HTML would read.
pub(crate) fn json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let escape = |c: char| match c {
        '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    sorted.to_string().chars().map(escape).collect()
}

fn entries(fields: &Map<String, Value>) -> String {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(key, _)| *key);
    let entries =
        fields.into_iter().map(|(key, field)| format!("{}:{}", quoted(key), literal(field)));
    entries.collect::<Vec<_>>().join(", ")
}

/// `%g`: the shortest digits, with an exponent below 1e-4 and from 1e6 up.
pub(crate) fn float(number: f64) -> String {
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        _ if number.is_infinite() => format!("{number:+}").replace('i', "I"),
        -4..6 => number.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}
