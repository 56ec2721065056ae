//! Go types, beside their CRD.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus { crdlint_fuzz::check(input, &[".go"]) });
