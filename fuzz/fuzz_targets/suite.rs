//! A suite of test cases, read and run against a small CRD.

#![no_main]

use crdlint_fuzz::Project;
use libfuzzer_sys::{Corpus, fuzz_target};

const CRD: &[u8] = include_bytes!("../../examples/widgets/crd.yaml");

fuzz_target!(|suite: &[u8]| -> Corpus {
    let files = [b"crd.yaml\n", CRD, b"\x0csuite.yaml\n", suite].concat();
    let Some(project) = Project::new(&files, &[".yaml"]) else { return Corpus::Reject };
    let format = ["text", "json", "junit"][suite.len() % 3];
    project.run(&["test", "suite.yaml", "--crd", "crd.yaml", "--coverage", "--format", format]);
    Corpus::Keep
});
