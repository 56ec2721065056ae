//! Whole commands on manifests and their base: Helm, kustomize, every rule and report, and edits.

#![no_main]

use crdlint_fuzz::{Project, files};
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|input: &[u8]| -> Corpus {
    let Some(project) = Project::new(input, &[".yaml", ".json"]) else { return Corpus::Reject };
    if let Some((last, _)) = files(input).last() {
        project.run(&["preview", last, "--crd", "head", "--format", "diff"]);
    }
    project.check(&["--fix"]);
    project.run(&["migrate", "head", "--write"]);
    Corpus::Keep
});
