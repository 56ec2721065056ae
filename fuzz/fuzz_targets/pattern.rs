//! Go's regular expressions: whatever is translated is valid for the `regex` crate.

#![no_main]

use regex_syntax::{Error, ast};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(pattern) = str::from_utf8(input) else { return };
    let Some(translated) = crdlint_schema::fuzzing::translate_pattern(pattern) else { return };
    match regex_syntax::parse(&translated) {
        Ok(_) => {}
        // crdlint reports such a pattern as not checked.
        Err(Error::Parse(error))
            if matches!(error.kind(), ast::ErrorKind::NestLimitExceeded(_)) => {}
        Err(error) => panic!("{pattern} became {translated}: {error}"),
    }
});
