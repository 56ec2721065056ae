//! Reads the `gcloud` and `kubectl` commands of shell scripts, in files or in objects. Runs
//! nothing.

mod command;
mod embedded;
mod gcloud;
pub(super) mod makefile;
mod ports;
mod script;
mod syntax;
mod words;

use std::sync::Arc;

pub(crate) use self::embedded::has_shebang;
pub(super) use self::ports::service;
use crate::gke::facts::Facts;
use crate::input::{Input, Unreadable};
use crate::model::{Document, Source};

pub(super) fn read(input: &Input<'_>, facts: &mut Facts) -> Result<(), Unreadable> {
    if input.mentions_any(&["gcloud", "GCLOUD", "spec.ports"]) {
        read_script(&input.source()?, facts);
    }
    Ok(())
}

/// Reads the scripts that an object holds.
pub(super) fn read_scripts(document: &Document, facts: &mut Facts) {
    for script in embedded::scripts(document, is_relevant) {
        read_script(&script, facts);
    }
}

fn is_relevant(text: &str) -> bool {
    let has = |word| text.contains(word);
    has("spec.ports")
        || (has("gcloud") || has("GCLOUD"))
            && (has("add-iam-policy-binding")
                || (has("clusters") || has("node-pools") || has("service-accounts"))
                    && (has("create") || has("provisioning")))
}

fn read_script(source: &Arc<Source>, facts: &mut Facts) {
    if is_relevant(&source.text) {
        let commands = script::commands(source, facts);
        gcloud::read(&commands, &source.path, facts);
        ports::read(&commands, facts);
    }
}

#[cfg(test)]
mod tests;
