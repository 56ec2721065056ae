//! The string formats that the server enforces, as loosely or strictly as it does.

mod checksum;
mod email;
mod network;
mod time;
mod uri;

pub(crate) use time::{go_duration, normalise_timestamp, parse_duration};
pub(crate) use uri::Uri;

use crate::pattern::is_match;

/// An enforced format. The server ignores every other name.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Format {
    name: &'static str,
    example: &'static str,
    accepts: fn(&str) -> bool,
}

const fn format(name: &'static str, example: &'static str, accepts: fn(&str) -> bool) -> Format {
    Format { name, example, accepts }
}

const FORMATS: &[Format] = &[
    format("datetime", "2024-01-31T12:00:00Z", time::is_date_time),
    format("date", "2024-01-31", time::is_date),
    format("duration", "1h30m", |text| parse_duration(text).is_some()),
    format("byte", "aGVsbG8=", is_base64),
    format("uri", "https://example.com/path", |text| Uri::parse(text).is_some()),
    format("email", "user@example.com", email::is_address),
    format("hostname", "example.com", network::is_hostname),
    format("ipv4", "192.0.2.1", network::is_ipv4),
    format("ipv6", "2001:db8::1", network::is_ipv6),
    format("cidr", "192.0.2.0/24", network::is_cidr),
    format("mac", "00:00:5e:00:53:01", network::is_mac),
    format("uuid", "123e4567-e89b-12d3-a456-426614174000", |text| uuid_digits(text).is_some()),
    format("uuid3", "123e4567-e89b-32d3-a456-426614174000", |text| is_uuid_version(text, b'3')),
    format("uuid4", "123e4567-e89b-42d3-a456-426614174000", |text| is_uuid_version(text, b'4')),
    format("uuid5", "123e4567-e89b-52d3-a456-426614174000", |text| is_uuid_version(text, b'5')),
    format("isbn", "0321751043", |text| checksum::is_isbn10(text) || checksum::is_isbn13(text)),
    format("isbn10", "0321751043", checksum::is_isbn10),
    format("isbn13", "978-0321751041", checksum::is_isbn13),
    format("creditcard", "4111 1111 1111 1111", checksum::is_credit_card),
    format("ssn", "000-12-3456", |text| is_match!(r"^\d{3}[- ]\d{2}[- ]\d{4}$", text)),
    format("hexcolor", "#ffcc00", |text| is_hex(text.strip_prefix('#').unwrap_or(text), &[3, 6])),
    format("rgbcolor", "rgb(255,204,0)", is_rgb_color),
    format("bsonobjectid", "507f1f77bcf86cd799439011", |text| is_hex(text, &[24])),
    format("password", "secret", |_| true),
];

impl Format {
    /// The format with this name, in which dashes do not count.
    pub fn named(name: &str) -> Option<Self> {
        FORMATS
            .iter()
            .copied()
            .find(|format| name.bytes().filter(|&byte| byte != b'-').eq(format.name.bytes()))
    }

    pub fn accepts(self, text: &str) -> bool {
        (self.accepts)(text)
    }

    /// A string that it accepts.
    pub fn example(self) -> &'static str {
        self.example
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

fn is_hex(text: &str, lengths: &[usize]) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
}

/// The 32 digits of a UUID, each of whose dashes is optional.
fn uuid_digits(text: &str) -> Option<Vec<u8>> {
    is_match!(r"^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$", text)
        .then(|| text.to_ascii_lowercase().replace('-', "").into_bytes())
}

fn is_uuid_version(text: &str, version: u8) -> bool {
    uuid_digits(text).is_some_and(|digits| {
        digits[12] == version && (version == b'3' || b"89ab".contains(&digits[16]))
    })
}

fn is_rgb_color(text: &str) -> bool {
    let is_level = |level: &str| {
        let level = level.trim_ascii();
        level.parse::<u8>().is_ok_and(|number| number.to_string() == level)
    };
    let levels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    levels.is_some_and(|levels| levels.split(',').count() == 3 && levels.split(',').all(is_level))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_accepts_its_example() {
        for format in FORMATS {
            assert!(format.accepts(format.example()), "{}", format.name);
        }
    }

    #[test]
    fn is_as_loose_and_as_strict_as_the_server() {
        for (name, accepted, refused) in [
            ("date-time", "2024-02-29t23:59:59,5z", "2024-02-29T23:59:59"),
            ("date", "2024-02-29", "2023-02-29"),
            ("duration", "about 3 weeks", "3"),
            ("byte", "YQ==", ""),
            ("uri", "/only/a/path", "example.com"),
            ("uri", "urn:a b", "http://a b/"),
            ("email", "A Name <a@b>", "a..b@c"),
            ("hostname", "a-bc", "ab-c"),
            ("ipv4", "010.0.0.1", "1.2.3"),
            ("cidr", "::1/128", "1.2.3.4/33"),
            ("mac", "0000.5e00.5301", "00:00:5e-00:53:01"),
            ("creditcard", "4111x1111x1111x1111", "4111111111111112"),
        ] {
            let format = Format::named(name).unwrap();
            assert!(format.accepts(accepted) && !format.accepts(refused), "{name}");
        }
        assert_eq!(Format::named("url"), None);
    }
}
