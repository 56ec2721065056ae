//! From the bytes of a file to its text, and back.

use std::sync::Arc;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Fault};

/// How a file stores its text, so that an edit can be written back the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    /// What its byte order mark names, if it has one.
    marked: Option<&'static encoding_rs::Encoding>,
}

/// Decodes UTF-8, or the UTF-16 that a byte order mark names, and drops the mark.
pub fn decode(bytes: impl AsRef<[u8]>) -> Result<(Arc<str>, Encoding), Error> {
    let bytes = bytes.as_ref();
    let (text, used, is_malformed) = UTF_8.decode(bytes);
    let fault = if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        let cause = "a NUL byte, as in UTF-16 without a byte order mark, which kubectl refuses too";
        Fault::new(at, format!("{cause}; save the file as UTF-8"))
    } else if is_malformed {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        Fault::new(at, format!("not valid {}; save the file as UTF-8", used.name()))
    } else {
        let marked = encoding_rs::Encoding::for_bom(bytes).map(|(marked, _)| marked);
        return Ok((text.into(), Encoding { marked }));
    };
    Err(fault.within(&text))
}

impl Encoding {
    /// The inverse of [`decode`].
    pub fn encode(self, text: &str) -> Vec<u8> {
        let Some(marked) = self.marked else { return text.into() };
        let text = format!("\u{feff}{text}");
        // `encoding_rs` writes no UTF-16.
        match marked {
            _ if marked == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ if marked == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }
}
