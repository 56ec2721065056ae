//! Finds where a JSON value ends, without reading what is inside it.

use memchr::memchr2;

/// The length of the value that `json` starts with, if it ends. Exact for valid JSON.
pub(super) fn value_length(json: &[u8]) -> Option<usize> {
    match json.first()? {
        b'"' => string_length(json),
        b'{' => nested_length(json, b'{', b'}'),
        b'[' => flat_list_length(json).or_else(|| nested_length(json, b'[', b']')),
        _ => {
            let is_literal = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
            Some(json.iter().take_while(is_literal).count()).filter(|&length| length > 0)
        }
    }
}

#[inline]
fn string_length(json: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += find_any([b'"'], json.get(at..)?)?;
        let backslashes = json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        at += 1;
        if backslashes.is_multiple_of(2) {
            return Some(at);
        }
    }
}

fn nested_length(json: &[u8], open: u8, close: u8) -> Option<usize> {
    let (mut at, mut depth) = (1, 1);
    while depth > 0 {
        match *json.get(at)? {
            b'"' => at += string_length(&json[at..])? - 1,
            byte if byte == open => depth += 1,
            byte if byte == close => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

/// Like `memchr`, which takes longer to start than most strings here take to search.
#[inline]
pub(super) fn find_any<const N: usize>(wanted: [u8; N], bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, tail) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        // The lowest byte that equals `byte` is the lowest whose top bit this sets.
        let marks = |byte: u8| {
            let difference = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = wanted.into_iter().fold(0, |found, byte| found | marks(byte));
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|byte| wanted.contains(byte)).map(|at| words.len() * 8 + at)
}

/// A shortcut for a list with no square bracket inside, which need not stop at each string.
/// `managedFields` is one, with hundreds of strings.
fn flat_list_length(json: &[u8]) -> Option<usize> {
    let list = &json[..memchr2(b'[', b']', &json[1..])? + 2];
    let (mut is_in_string, mut is_unsure) = (false, false);
    // No early exit, so that it runs many bytes at a time.
    for (&previous, &byte) in list.iter().zip(&list[1..]) {
        is_in_string ^= (byte == b'"') & (previous != b'\\');
        // After an escaped backslash, `\"` closes a string.
        is_unsure |= (byte == b'\\') & (previous == b'\\');
    }
    (list.ends_with(b"]") && !is_in_string && !is_unsure).then_some(list.len())
}
