//! The shapes of Kubernetes names. Each check gives what the name must be, if it is not.

pub(crate) type Fault = Option<&'static str>;

/// Letters, digits and `inner` characters, with none of the last at either end.
fn is_word(text: &str, is_letter: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let is_edge = |byte: &u8| is_letter(byte) || byte.is_ascii_digit();
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes.iter().all(|byte| is_edge(byte) || inner.contains(byte))
}

fn is_dns_word(text: &str) -> bool {
    is_word(text, u8::is_ascii_lowercase, b"-")
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_word(text, u8::is_ascii_alphabetic, b"-_.")
}

/// The name of most objects, and of an API group.
pub(crate) fn subdomain(text: &str) -> Fault {
    (text.len() > 253 || !text.split('.').all(is_dns_word)).then_some(
        "must be at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end and around each `.`",
    )
}

/// A namespace.
pub(crate) fn label(text: &str) -> Fault {
    (text.len() > 63 || !is_dns_word(text)).then_some(
        "must be at most 63 lower-case letters, digits and `-`, with a letter or digit at each end",
    )
}

/// A version, or a resource's plural.
pub(crate) fn identifier(text: &str) -> Fault {
    (label(text).is_some() || !text.starts_with(|c: char| c.is_ascii_lowercase()))
        .then_some("must be at most 63 lower-case letters, digits and `-`, start with a letter and not end with `-`")
}

pub(crate) fn kind(text: &str) -> Fault {
    identifier(&text.to_lowercase()).and(Some(
        "must be at most 63 letters, digits and `-`, start with a letter and not end with `-`",
    ))
}

/// The key of a label or an annotation, or a finalizer.
pub(crate) fn qualified(text: &str) -> Fault {
    let (prefix, name) =
        text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    (prefix.and_then(subdomain).is_some() || !is_label_word(name)).then_some(
        "must be at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end, \
         after an optional prefix such as `example.com/`",
    )
}

pub(crate) fn label_value(text: &str) -> Fault {
    (!text.is_empty() && !is_label_word(text)).then_some(
        "must be at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
    )
}

/// The name of an embedded resource.
pub(crate) fn path_segment(text: &str) -> Fault {
    (matches!(text, "." | "..") || text.contains(['/', '%']))
        .then_some("must not be `.` or `..`, or hold `/` or `%`")
}

/// A `generateName` as the server checks it: a letter stands in for a final dash and the byte
/// before it.
pub(crate) fn masked_prefix(prefix: &str) -> String {
    let stem = prefix.strip_suffix('-').and_then(|rest| rest.get(..rest.len().checked_sub(1)?));
    stem.map_or_else(|| prefix.to_owned(), |stem| format!("{stem}a"))
}
