//! The parts that messages are made of.

use serde_json::Value;

/// A value for a message: a scalar as JSON, cut short, and anything else by its type.
pub(crate) fn brief(value: &Value) -> String {
    const LONGEST: usize = 60;
    match value {
        Value::Object(_) => "an object".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        Value::String(text) => Value::String(cut_short(text, LONGEST)).to_string(),
        scalar => scalar.to_string(),
    }
}

/// At most `longest` characters, and an ellipsis if that is not all.
pub(crate) fn cut_short(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// "1 item", "2 items".
pub(crate) fn counted(count: impl Into<i128>, unit: &str) -> String {
    let count = count.into();
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

/// "a", "a or b", "a, b or c".
pub(crate) fn alternatives(mut words: Vec<String>) -> String {
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}
