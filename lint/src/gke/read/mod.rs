//! Readers, one folder a format, that turn a file into [`Facts`].

mod cluster;
mod deployment;
mod evaluation;
mod python;
mod shell;
mod steps;
mod terraform;
mod unjudged;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub(crate) use shell::has_shebang;
pub(crate) use steps::read_chart_images;
pub(crate) use terraform::plan::{is_plan, read as read_plan};
pub(crate) use unjudged::{digest_grants, unjudged_pools};

use super::facts::Facts;
use crate::input::kustomize::Built;
use crate::input::resource::Resource;
use crate::input::{Input, Unreadable};
use crate::model::Document;

pub(crate) type Reader = fn(&Input<'_>, &mut Facts) -> Result<(), Unreadable>;

pub(crate) const SHELL: Reader = shell::read;

/// For any format but YAML and JSON.
pub(crate) fn reader_for(path: &Path) -> Option<Reader> {
    match path.file_name()?.to_str()? {
        "Makefile" | "makefile" | "GNUmakefile" => return Some(shell::makefile::read),
        "terragrunt.hcl" | "terragrunt.stack.hcl" => return Some(terraform::unfollowed::read_unit),
        name if name.ends_with(".tf.json") => return Some(terraform::unfollowed::read_json),
        _ => {}
    }
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    Some(match extension.as_str() {
        "py" => python::read,
        "ipynb" => python::read_notebook,
        "gz" if !path.with_extension("").extension()?.eq_ignore_ascii_case("tar") => return None,
        "gz" | "tgz" | "zip" => steps::package::read,
        "tf" => terraform::read,
        "jinja" => deployment::read_template,
        "mk" => shell::makefile::read,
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

/// Reads the documents of one manifest, but for their steps, which wait until they are built.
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
    for document in fixed {
        facts.cluster_objects.extend(cluster::is_relevant(document).then(|| document.clone()));
        deployment::read_config(document, input, facts);
        facts.services.extend(shell::service(document));
    }
}

/// The files and folders that a kustomization, an app or a chart deploys.
fn deployed<'a>(resources: &'a [Resource], built: &'a Built) -> impl Iterator<Item = &'a PathBuf> {
    let is_on = |Resource { install, .. }: &&Resource| !install.is_plain() && !install.is_off;
    let files = resources.iter().filter(is_on).map(|resource| &resource.document.source.path);
    files.chain(&built.kustomizations.included).chain(built.kustomizations.deployers.keys())
}

/// Joins what different files say, once all are read. `resources` is what is deployed.
pub(crate) fn link(facts: &mut Facts, resources: &[Resource], built: &Built) {
    for document in std::mem::take(&mut facts.cluster_objects) {
        if !built.replaces(&document) {
            cluster::read(&document, facts);
        }
    }
    for resource in resources
        .iter()
        .filter(|resource| !resource.install.roots.is_empty() && !resource.is_partial)
    {
        cluster::read_built(resource, facts);
    }
    cluster::link(facts);
    facts.called.extend(deployed(resources, built).cloned());
    let built = resources.iter().filter(|resource| !resource.install.roots.is_empty());
    let built: HashSet<_> =
        built.map(|Resource { document, .. }| (document.kind(), document.name())).collect();
    // The server refuses one with no selector, so it is a patch for its namesake, and is left out.
    let is_unused_patch = |Resource { document, install, .. }: &Resource| {
        install.is_plain()
            && document.group() == "apps"
            && document.root().at(&["spec", "selector"]).is_none()
            && built.contains(&(document.kind(), document.name()))
    };
    let add_file = |mut all: Facts, resources: &[Resource]| {
        let mut found = Facts::default();
        steps::read(resources, &mut found);
        all.extend(found);
        all
    };
    let files = resources.par_chunk_by(|a, b| a.document.source.path == b.document.source.path);
    let files = files.filter(|file| !file.iter().all(is_unused_patch));
    let parts: Vec<_> = files.fold(Facts::default, add_file).collect();
    parts.into_iter().for_each(|found| facts.extend(found));
    steps::link(facts);
}
