//! From the bytes of a file to its text, and back.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::{Error, Fault};

const BOM: char = '\u{feff}';

/// How a file stores its text, so that an edit can be written back the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    units: Units,
    bom: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Units {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
}

/// Decodes UTF-8 or UTF-16, and drops a byte order mark.
pub fn decode(bytes: impl AsRef<[u8]>) -> Result<(Arc<str>, Encoding), Error> {
    let bytes = bytes.as_ref();
    let (units, text) = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, _, 0, ..] => {
            (Units::Utf16Le, decode_utf16(bytes, u16::from_le_bytes)?.into())
        }
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, ..] => {
            (Units::Utf16Be, decode_utf16(bytes, u16::from_be_bytes)?.into())
        }
        _ => (Units::Utf8, Cow::Borrowed(decode_utf8(bytes)?)),
    };
    let unmarked = text.strip_prefix(BOM);
    Ok((unmarked.unwrap_or(&text).into(), Encoding { units, bom: unmarked.is_some() }))
}

fn decode_utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        Fault::new(valid.len(), "not valid UTF-8; save the file as UTF-8").within(&valid)
    })
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let invalid = |text: &str| {
        Fault::new(text.len(), "not valid UTF-16; save the file as UTF-8").within(text)
    };
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| invalid(&text))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(invalid(&text)) }
}

impl Encoding {
    /// The inverse of [`decode`].
    pub fn encode(self, text: &str) -> Vec<u8> {
        let text = if self.bom { format!("{BOM}{text}") } else { text.to_owned() };
        match self.units {
            Units::Utf8 => text.into_bytes(),
            Units::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Units::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}
