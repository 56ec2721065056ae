//! Why a text does not parse: in the server's words for the usual mistakes, and otherwise in ours.

use crate::cel::outcome::Stop;
use crate::go_text::quoted;
use crate::pattern::is_match;

pub(super) fn url(text: &str) -> Stop {
    let cause = match text {
        "" => "empty url",
        _ if text.contains(|c: char| c.is_ascii_control()) => {
            "net/url: invalid control character in URL"
        }
        _ if text.starts_with(':') => "missing protocol scheme",
        _ if !is_match!(r"^(/|[A-Za-z][A-Za-z0-9+.-]*:)", text) => "invalid URI for request",
        _ => return Stop::malformed(text, "a URL"),
    };
    Stop::exact(format!("URL parse error {DURING}: parse {}: {cause}", quoted(text)))
}

pub(super) fn ip(text: &str) -> Stop {
    match address(text) {
        Some(cause) => {
            Stop::exact(format!("IP Address {} parse error {DURING}: {cause}", quoted(text)))
        }
        None => Stop::malformed(text, "an IP address"),
    }
}

pub(super) fn cidr(text: &str) -> Stop {
    let cause = match text.rsplit_once('/') {
        None => Some("no '/'".to_owned()),
        Some((ip, _)) if ip.parse::<std::net::IpAddr>().is_err() => address(ip),
        Some((_, bits)) if !is_match!(r"^(0|[1-9][0-9]{0,17})$", bits) => {
            Some(format!("bad bits after slash: {}", quoted(bits)))
        }
        // An IPv4 address mapped into IPv6 is refused for itself.
        Some((ip, _)) => {
            (!ip.to_lowercase().contains("ffff:")).then(|| "prefix length out of range".to_owned())
        }
    };
    let Some(cause) = cause else { return Stop::malformed(text, "a CIDR range") };
    let twice = format!("network address parse error {DURING}: ").repeat(2);
    Stop::exact(format!("{twice}netip.ParsePrefix({}): {cause}", quoted(text)))
}

pub(super) fn quantity(text: &str) -> Stop {
    if text.is_empty() || !is_match!(r"^[+-]?[0-9]*(\.[0-9]*)?[eEinumkKMGTP]*[-+]?[0-9]*$", text) {
        let form = "^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$";
        return Stop::exact(format!("quantities must match the regular expression '{form}'"));
    }
    Stop::malformed(text, "a quantity")
}

const DURING: &str = "during conversion from string";

/// `None` for what is meant as IPv6.
fn address(text: &str) -> Option<String> {
    let cause = match text.chars().find(|c| ".:%".contains(*c)) {
        None => "unable to parse IP".to_owned(),
        Some('.') => ipv4(text),
        Some(_) => return None,
    };
    Some(format!("ParseAddr({}): {cause}", quoted(text)))
}

/// The first fault from the left.
fn ipv4(text: &str) -> String {
    let mut start = 0;
    for (at, character) in text.char_indices() {
        let (field, rest) = (&text[start..at + character.len_utf8()], || quoted(&text[at..]));
        match character {
            '.' if field == "." || at + 1 == text.len() => {
                return format!("IPv4 field must have at least one digit (at {})", rest());
            }
            '.' if text[..at].matches('.').count() == 3 => return "IPv4 address too long".into(),
            '.' => start = at + 1,
            _ if !character.is_ascii_digit() => {
                return format!("unexpected character (at {})", rest());
            }
            _ if field.len() > 1 && field.starts_with('0') => {
                return "IPv4 field has octet with leading zero".into();
            }
            _ if field.parse::<u8>().is_err() => return "IPv4 field has value >255".into(),
            _ => {}
        }
    }
    "IPv4 address too short".into()
}
