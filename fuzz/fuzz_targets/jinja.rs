//! Deployment Manager: Jinja templates, their schemas, and the configurations that use them.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus { crdlint_fuzz::check(input, &[".jinja"]) });
