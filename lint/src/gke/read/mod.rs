//! Readers, one folder a format, that turn a file into [`Facts`].

mod cluster;
mod deployment;
mod evaluation;
mod python;
mod shell;
mod steps;
mod terraform;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(crate) use shell::has_shebang;

use super::facts::{Facts, PullSecret};
use crate::document::Document;
use crate::input::resource::Resource;
use crate::input::{Input, Unreadable};
use crate::source::Place;

pub(crate) type Reader = fn(&Input<'_>, &mut Facts) -> Result<(), Unreadable>;

pub(crate) const SHELL: Reader = shell::read;

/// For any format but YAML and JSON.
pub(crate) fn reader_for(path: &Path) -> Option<Reader> {
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    Some(match extension.as_str() {
        "py" => python::read,
        "ipynb" => python::read_notebook,
        "gz" if !path.with_extension("").extension()?.eq_ignore_ascii_case("tar") => return None,
        "gz" | "tgz" | "zip" => steps::package::read,
        "tf" => terraform::read,
        "jinja" => deployment::read_template,
        "sh" | "bash" => SHELL,
        _ => return None,
    })
}

/// Whether a manifest with no `apiVersion` is worth parsing.
pub(crate) fn is_relevant(input: &Input<'_>) -> bool {
    input.mentions_any(&["deploymentSpec"])
        || input.mentions_any(cluster::TELLTALES)
        || deployment::may_be_config(input)
}

/// Reads the documents of one manifest.
///
/// Only those that are `fixed` can define anything: a template that adds entries may add the very
/// one whose absence is the fault.
pub(crate) fn documents(
    all: &[Resource],
    fixed: &[Document],
    input: &Input<'_>,
    facts: &mut Facts,
) {
    for Resource { document, .. } in all {
        shell::read_scripts(&document.part(document.written()), facts);
    }
    steps::read(fixed, facts);
    for document in fixed {
        cluster::read(document, facts);
        deployment::read_config(document, input, facts);
        facts.services.extend(shell::service(document));
    }
}

/// Joins what different files say, once all are read.
pub(crate) fn link(facts: &mut Facts, pull_secret_patches: &HashMap<PathBuf, Place>) {
    steps::link(facts);
    cluster::link(facts);
    for step in facts.steps.iter_mut().filter(|step| step.pull_secrets.is_empty()) {
        if let Some(patch) = pull_secret_patches.get(&step.place.source.path) {
            let name = "$(patched)".to_owned();
            step.pull_secrets.push(PullSecret { name, place: patch.clone() });
        }
    }
}
