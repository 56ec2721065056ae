//! The kinds of name that Kubernetes accepts, and how user text appears in a message.

/// Declares a string that is checked as it is read, so that an error points at it.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $expected:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(try_from = "String")]
        pub(crate) struct $name(pub(crate) String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) {
                    Ok(Self(text))
                } else {
                    Err(format!("{} is not {}", $crate::names::quoted(&text), $expected))
                }
            }
        }
    };
}
pub(crate) use checked_string;

checked_string!(
    /// The name of a Secret or a ServiceAccount.
    ObjectName,
    is_subdomain,
    "a valid name: use lower-case letters, digits, `-` and `.`"
);
checked_string!(
    /// The name of a namespace or a container.
    ShortName,
    |name| name.len() <= 63 && is_dns_word(name),
    "a valid name: use at most 63 lower-case letters, digits and `-`"
);
checked_string!(
    /// A key of a Secret's data.
    FileName,
    |name| (1..=253).contains(&name.len())
        && name.bytes().all(is_word_byte)
        && name != "."
        && !name.starts_with(".."),
    "a file that a Secret can hold: use letters, digits, `-`, `_` and `.`"
);
checked_string!(LabelKey, is_label_key, "a label key");
checked_string!(LabelValue, |value| value.is_empty() || is_label_word(value), "a label value");

/// Letters, digits and `-_.`, with a letter or a digit at each end; at most 63.
pub(crate) fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && has_plain_ends(text) && text.bytes().all(is_word_byte)
}

/// Lower-case letters, digits and `-`, with no `-` at either end.
pub(crate) fn is_dns_word(text: &str) -> bool {
    has_plain_ends(text) && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Whether it can be the name of most kinds of object.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_word)
}

fn is_label_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_label_word(name),
        None => is_label_word(key),
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn has_plain_ends(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain)
}

/// Whether the whole text matches a pattern in which only `*` is special.
pub fn wildcard_match(glob: &str, text: &str) -> bool {
    let mut pieces = glob.split('*');
    let Some(rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

/// Someone else's text, made short and free of control characters, in backticks.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 120;
    let shown: String = text.chars().take(LONGEST).collect();
    let ellipsis = if shown.len() < text.len() { "..." } else { "" };
    format!("`{}{ellipsis}`", shown.escape_debug())
}
