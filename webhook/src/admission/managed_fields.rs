//! Leaves `managedFields` out of a review before it is decoded.
//!
//! It is a third of a usual pod, in hundreds of short keys, and no decision reads it. A JSON parser
//! visits each key even to skip it; finding the list's end takes only a few sweeps.

use memchr::{memchr2, memmem};

const OPENING: &str = r#""managedFields":["#;

/// The same JSON with the first `managedFields` emptied, unless that would take a parser.
pub(super) fn without_managed_fields(json: &str) -> Option<String> {
    let start = memmem::find(json.as_bytes(), OPENING.as_bytes())? + OPENING.len();
    let (before, rest) = json.split_at_checked(start)?;
    let (items, after) = rest.split_at_checked(memchr2(b'[', b']', rest.as_bytes())?)?;
    (after.starts_with(']') && ends_outside_a_string(items.as_bytes()))
        .then(|| [before, after].concat())
}

/// False too where it cannot tell: after an escaped backslash, `\"` may close a string.
fn ends_outside_a_string(json: &[u8]) -> bool {
    // No early exit, so that it runs many bytes at a time.
    let (mut is_in_string, mut is_unsure) = (json.starts_with(b"\""), false);
    for (&previous, &byte) in json.iter().zip(json.get(1..).unwrap_or_default()) {
        is_in_string ^= (byte == b'"') & (previous != b'\\');
        is_unsure |= (byte == b'\\') & (previous == b'\\');
    }
    !is_in_string && !is_unsure
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_list_is_emptied_and_the_rest_is_kept() {
        let fields = json!([{"fieldsV1": {r#"k:{"name":"é"}"#: {}}}, "x"]);
        let pod = |fields| json!({"metadata": {"managedFields": fields}, "spec": {"volumes": [1]}});
        let slim = without_managed_fields(&pod(fields).to_string());
        assert_eq!(slim, Some(pod(json!([])).to_string()));
    }

    #[test]
    fn a_list_whose_end_is_not_plain_is_left_to_the_parser() {
        for fields in [json!(["]"]), json!([{"a": "\"]"}]), json!(["\\", "]"]), json!([[], 1])] {
            let json = json!({"managedFields": fields}).to_string();
            assert_eq!(without_managed_fields(&json), None, "{json}");
        }
    }

    #[test]
    fn the_word_in_a_string_is_not_the_field() {
        let json = json!({"annotations": {"last-applied": r#"{"managedFields":[1]}"#}});
        assert_eq!(without_managed_fields(&json.to_string()), None);
    }
}
