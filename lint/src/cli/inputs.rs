//! Loads what the commands' arguments name.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use credhook_policy::Policy;

use crate::crd::facts::{CrdCopy, Facts};
use crate::input::files::{AtRevision, Files, Filter, Revision, display, read_bounded};
use crate::input::manifest;
use crate::inventory::Inventory;

pub(super) fn facts(cwd: &Path, paths: &[PathBuf]) -> anyhow::Result<Facts> {
    let filter = Filter { has_reader: manifest::is_manifest, is_excluded: &|_| false };
    let inventory = Inventory::of(&Files::on_disk(cwd, paths, &filter)?);
    inventory.require_complete()?;
    Ok(inventory.facts.crd)
}

/// Each path must hold a CRD: one that holds none is a mistake that would leave objects unchecked.
pub(super) fn crds(cwd: &Path, paths: &[PathBuf]) -> anyhow::Result<Vec<CrdCopy>> {
    let mut crds = Vec::new();
    for path in paths {
        let found = facts(cwd, std::slice::from_ref(path))?.crds;
        ensure!(!found.is_empty(), "{} holds no CRD", display(path));
        crds.extend(found);
    }
    Ok(crds)
}

pub(super) fn policy(cwd: &Path, path: &Path) -> anyhow::Result<Policy> {
    let read =
        || anyhow::Ok(Policy::parse(read_bounded(std::fs::File::open(cwd.join(path))?, 0)?)?);
    read().with_context(|| format!("cannot read the policy {}", display(path)))
}

/// Reads `files` and their base, which `name` gives as a path or a git revision.
pub(super) fn with_base(
    files: &Files,
    name: &str,
    merge_base: bool,
    cwd: &Path,
    filter: &Filter<'_>,
) -> anyhow::Result<(Inventory, Inventory)> {
    ensure!(!name.is_empty(), "--base is empty; is a variable unset?");
    let (head, base) = if cwd.join(name).exists() {
        if Revision::exists(name, files) {
            bail!(
                "the base `{name}` is both a path and a git revision; write `./{name}` or `{name}^{{commit}}`"
            );
        }
        ensure!(!merge_base, "--merge-base needs a git revision, and `{name}` is a path");
        // An excluded folder may well be where the old release is kept.
        let base_files =
            Files::on_disk(cwd, &[name.into()], &Filter { is_excluded: &|_| false, ..*filter })?;
        ensure!(
            !base_files.entries.is_empty(),
            "the base `{name}` holds no file that crdlint reads"
        );
        let (head, mut base) = Inventory::with_base(files, &base_files);
        base.facts.crd.crds.retain(|copy| {
            let counterpart = base_files.counterpart(&copy.document.source.path, files);
            files.has(&counterpart) || !(filter.is_excluded)(&counterpart)
        });
        (head, base)
    } else {
        let AtRevision { same_paths, elsewhere } =
            files.at(Revision::open(name, merge_base, files)?, filter);
        let (head, mut base) = Inventory::with_base(files, &same_paths);
        base.find_moved_crds(&head, &elsewhere);
        (head, base)
    };
    base.require_complete().with_context(|| format!("in the base `{name}`"))?;
    Ok((head, base))
}
