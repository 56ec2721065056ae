//! What `terraform show -json` prints.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus { crdlint_fuzz::check(input, &["plan.json"]) });
