//! `--base`: reads a revision or a path, and refuses one that would let any change pass.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context as _, ensure};

use crate::check::inventory::{Inventory, Options};
use crate::input::files::{AtRevision, Files, Filter, Revision};
use crate::input::unparsed;
use crate::triage::config::Config;

pub(super) struct Base<'a> {
    /// A path, `-` or a git revision.
    pub name: &'a str,
    pub merge_base: bool,
    pub cwd: &'a Path,
    pub config: &'a Config,
    pub filter: &'a Filter<'a>,
    pub options: Options<'a>,
}

impl Base<'_> {
    /// The inventories of `head` and of this base, and files that lead to more of the base.
    pub fn read_with(&self, head: &Files) -> anyhow::Result<(Inventory, Inventory, Files)> {
        let name = self.name;
        ensure!(!name.is_empty(), "--base is empty; is a variable unset?");
        if name == "-" || self.cwd.join(name).exists() {
            return std::thread::scope(|scope| {
                // git takes as long to answer as a large CRD takes to read.
                let is_revision = scope.spawn(|| name != "-" && Revision::exists(name, head));
                let read = self.read_path(head);
                ensure!(
                    !is_revision.join().unwrap_or(true),
                    "the base `{name}` is both a path and a git revision; write `./{name}` or `{name}^{{commit}}`"
                );
                read
            });
        }
        let AtRevision { same_paths, elsewhere } =
            head.at(&Revision::open(name, self.merge_base, head)?, self.filter);
        let (head, mut base) = Inventory::with_base(head, &same_paths.unpacked(), self.options)?;
        base.find_moved_crds(&head, &elsewhere)?;
        self.read_acceptances(&mut base, &elsewhere, self.config.file())?;
        base.require_complete().with_context(|| format!("in the base `{name}`"))?;
        Ok((head, base, elsewhere))
    }

    fn read_acceptances(
        &self,
        base: &mut Inventory,
        files: &Files,
        path: &Path,
    ) -> anyhow::Result<()> {
        let read = self.config.acceptances_in(files, path, self.cwd);
        base.facts.acceptances = read.with_context(|| {
            format!("cannot read the configuration of the base `{}`", self.name)
        })?;
        Ok(())
    }

    fn read_path(&self, head_files: &Files) -> anyhow::Result<(Inventory, Inventory, Files)> {
        let name = self.name;
        ensure!(!self.merge_base, "--merge-base needs a git revision, and `{name}` is a path");
        // An excluded folder may well be where the old release is kept.
        let filter = Filter { is_excluded: &|_| false, ..*self.filter };
        let files = Files::on_disk(self.cwd, &[name.into()], &filter)?.unpacked();
        ensure!(!files.entries.is_empty(), "the base `{name}` holds no file that crdlint reads");
        let (head, mut base) = Inventory::with_base(head_files, &files, self.options)?;
        base.require_complete().with_context(|| format!("in the base `{name}`"))?;

        unparsed::require_crds_parsed(&base.facts.crd.unparsed)
            .with_context(|| format!("in the base `{name}`"))?;
        let crds = &head.facts.crd.crds;
        ensure!(
            crds.is_empty() || !base.facts.crd.crds.is_empty(),
            "the base `{name}` holds no CRD, so nothing could be compared"
        );
        let shared: HashSet<_> =
            files.entries.iter().filter_map(|entry| files.real(&entry.path)).collect();
        let is_shared = |path: &Path| files.real(path).is_some_and(|real| shared.contains(&real));
        let is_itself = match crds.is_empty() {
            true => head_files.entries.iter().all(|entry| is_shared(&entry.path)),
            false => crds.iter().all(|copy| is_shared(&copy.document.source.path)),
        };
        ensure!(
            !is_itself,
            "the base `{name}` is what is being checked, so nothing could be compared"
        );

        let config = Path::new(name).join(self.config.file().file_name().unwrap_or_default());
        self.read_acceptances(&mut base, &files, &config)?;
        base.facts.crd.is_apart = true;
        base.facts.crd.crds.retain(|copy| {
            let counterpart = files.counterpart(&copy.document.source.path, head_files);
            head_files.has(&counterpart) || !(self.filter.is_excluded)(&counterpart)
        });
        Ok((head, base, files))
    }
}
