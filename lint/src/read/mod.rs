//! Readers, one per input format, that turn a file into [`Facts`].

pub(crate) mod cluster;
mod deployment;
mod evaluation;
mod ignores;
mod input;
mod kustomization;
mod manifest;
mod python;
pub(crate) mod resources;
mod shell;
pub(crate) mod steps;
mod template;
mod terraform;

use std::path::Path;

pub(crate) use input::{Input, Unreadable};
pub(crate) use manifest::documents;

use crate::facts::Facts;

type Reader = fn(&Input<'_>, &mut Facts) -> Result<(), Unreadable>;

fn reader_for(path: &Path) -> Option<Reader> {
    if kustomization::is_kustomization(path) {
        return Some(kustomization::read);
    }
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    Some(match extension.as_str() {
        "yaml" | "yml" | "json" => manifest::read,
        "py" => python::read,
        "ipynb" => python::read_notebook,
        "gz" if !path.with_extension("").extension()?.eq_ignore_ascii_case("tar") => return None,
        "gz" | "tgz" | "zip" => steps::package::read,
        "tf" => terraform::read,
        "jinja" => deployment::read_template,
        "sh" | "bash" => shell::read,
        _ => return None,
    })
}

pub(crate) fn has_reader(path: &Path) -> bool {
    reader_for(path).is_some()
}

/// A named file of no known type is taken for YAML, as standard input is, unless it opens with
/// `#!`.
pub(crate) fn read(input: &Input<'_>) -> Result<Facts, Unreadable> {
    let mut facts = Facts::default();
    let by_content: Reader =
        if shell::has_shebang(&input.bytes) { shell::read } else { manifest::read };
    reader_for(input.path).unwrap_or(by_content)(input, &mut facts)?;
    ignores::read(input, &mut facts);
    Ok(facts)
}

pub(crate) fn may_hold_crds(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}
