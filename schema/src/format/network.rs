//! Host names and addresses.

use std::net::{IpAddr, Ipv6Addr};

use super::{is_digits, is_hex};
use crate::pattern::is_match;

/// Unlike a DNS name, it may hold any letter or symbol, and without a dot only its second character
/// may be a dash.
pub(super) fn is_hostname(text: &str) -> bool {
    let is_word = |word: &str| is_match!(r"^[0-9\pL\pS]*$", word);
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.split('-').all(is_word)
    };
    let well_formed = match text.rsplit_once('.') {
        Some((labels, top)) => labels.split('.').all(is_label) && is_match!(r"^\pL\pL+$", top),
        None => match text.split_once('-') {
            Some((first, rest)) => first.chars().count() == 1 && is_word(first) && is_word(rest),
            None => !text.is_empty() && is_word(text),
        },
    };
    well_formed && text.len() <= 255 && text.split('.').all(|label| label.len() <= 63)
}

/// An IPv6 address that ends in dotted form passes too.
pub(super) fn is_ipv4(text: &str) -> bool {
    text.contains('.') && parse_padded(text).is_some()
}

pub(super) fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

pub(super) fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    let Some(address) = parse_padded(address) else { return false };
    let bits = if address.is_ipv4() { 32 } else { 128 };
    is_digits(length) && length.parse::<u8>().is_ok_and(|length| length <= bits)
}

/// An address whose numbers may have leading zeros.
fn parse_padded(text: &str) -> Option<IpAddr> {
    let unpadded = text.split_inclusive(['.', ':']).map(|mut part| {
        while let Some(rest) =
            part.strip_prefix('0').filter(|rest| rest.starts_with(|c: char| c.is_ascii_hexdigit()))
        {
            part = rest;
        }
        part
    });
    unpadded.collect::<String>().parse().ok()
}

pub(super) fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let mut groups = text.split(separator);
        [12, 16, 40].contains(&(groups.clone().count() * width))
            && groups.all(|group| is_hex(group, &[width]))
    })
}
