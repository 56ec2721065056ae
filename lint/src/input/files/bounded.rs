//! Reads a stream within the limit on a file's size.

use std::io::{self, Read};

use crdlint_manifest::Limit;

/// Reads to the end, or fails with the size limit's name. `expected` may be 0 if it is not known.
pub(crate) fn read_bounded(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let most = Limit::Size.most() as u64;
    if expected > most {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    reader.take(most + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most { Err(too_large()) } else { Ok(bytes) }
}

pub(super) fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, Limit::Size.to_string())
}
