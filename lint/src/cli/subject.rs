//! The arguments that say what is checked and against what, which several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::base::Base;
use super::release::Releases;
use super::{history, inputs, stored};
use crate::check::inventory::{self, Inventory, Options};
use crate::input::files::{Files, Filter, ReleaseChoice};
use crate::model::Range;
use crate::triage::config::Config;
use crate::{crd, terminal};

#[derive(clap::Args)]
pub(super) struct Subject {
    /// Files and folders to check; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Compare with this git revision, file or folder; `-` is standard input
    #[arg(long, value_name = "REF|PATH", group = "baseline")]
    base: Option<String>,
    /// Compare with the commit where HEAD forked from the base
    #[arg(long, requires = "base")]
    merge_base: bool,
    /// What users have: a break in anything else is only a note. `auto` goes by the tags
    #[arg(long, value_name = "auto|none|REF", overrides_with = "release")]
    release: Option<ReleaseChoice>,
    /// For the Action, whose default must not win over the configuration.
    #[arg(long, hide = true, default_value = "none")]
    default_release: ReleaseChoice,
    /// The versions of Kubernetes that you support: 1.31, 1.31..1.34 or 1.31..
    #[arg(long, value_name = "RANGE")]
    kubernetes: Option<Range>,
    /// Run the real `kustomize build` and `helm template`, on both sides
    #[arg(long, overrides_with = "no_render")]
    render: bool,
    /// Do not, even if the configuration says to
    #[arg(long, overrides_with = "render")]
    no_render: bool,
    /// Use this file, not the nearest .crdlint.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(super) struct Sides {
    pub head: Inventory,
    pub base: Option<Inventory>,
    /// The paths cover all that the configuration speaks of.
    pub is_whole_project: bool,
    /// What each side was read from.
    pub files: Files,
    pub base_files: Option<Files>,
}

impl Subject {
    pub fn config(&self, cwd: &Path) -> anyhow::Result<Config> {
        let config = Config::load(cwd, self.config.as_deref())?;
        inputs::remark_on(self.range(&config));
        Ok(config)
    }

    pub fn range(&self, config: &Config) -> Option<Range> {
        self.kubernetes.or(config.kubernetes)
    }

    pub fn options(&self, config: &Config) -> Options<'static> {
        let renders = self.render || config.render && !self.no_render;
        Options { renders, kubernetes: self.range(config), ..Options::default() }
    }

    pub fn head_is_stdin(&self) -> bool {
        self.paths.iter().any(|path| path == Path::new("-"))
    }

    pub fn has_base(&self) -> bool {
        self.base.is_some()
    }

    pub fn base_is_stdin(&self) -> bool {
        self.base.as_deref() == Some("-")
    }

    pub fn read(&self, config: &Config, cwd: &Path) -> anyhow::Result<Sides> {
        self.read_sides(config, cwd, false)
    }

    /// Without `--base`, the last release is the base.
    pub fn read_with_base(&self, config: &Config, cwd: &Path) -> anyhow::Result<Sides> {
        self.read_sides(config, cwd, true)
    }

    fn read_sides(&self, config: &Config, cwd: &Path, needs_base: bool) -> anyhow::Result<Sides> {
        ensure!(
            !(self.base_is_stdin() && self.head_is_stdin()),
            "standard input cannot be both the base and what is checked"
        );
        let filter = &Filter {
            has_reader: inventory::has_reader,
            is_excluded: &|path| config.exclude.matches(path),
        };
        let on_disk = Files::on_disk(cwd, &self.paths, filter)?.unpacked();
        let (files, mut base_files) = (&on_disk, None);
        let options = Options { is_excluded: filter.is_excluded, ..self.options(config) };
        let chosen = self.release.as_ref().or(config.release.as_ref());
        let released = chosen.unwrap_or(&self.default_release);
        let mut base = self.base.clone();
        if needs_base && base.is_none() {
            let name = chosen.unwrap_or(&ReleaseChoice::Auto).last(files)?;
            let name = name.context("found no release to compare with; name a base with --base")?;
            terminal::say(&format!("comparing with the release {name}"));
            // An archive of releases may have a folder of that name.
            base = Some(if cwd.join(&name).exists() { format!("{name}^{{commit}}") } else { name });
        }
        let (head, base) = match &base {
            Some(name) => {
                let base = Base { name, merge_base: self.merge_base, cwd, config, filter, options };
                let (head, mut base, earlier) = base.read_with(files)?;
                base_files = Some(earlier);
                let touched = crd::touched(&head.facts.crd, &base.facts.crd);
                let tags = &match touched.is_empty() {
                    true => released.verify(files).map(|()| Vec::new())?,
                    false => released.tags(files, Some(name))?,
                };
                let is_named = *released != ReleaseChoice::Auto;
                let releases = Releases { tags, is_named, files, filter, options };
                base.facts.crd.releases = releases.read(&touched, &base)?.into();
                if !base.facts.crd.is_apart {
                    base.facts.crd.earlier = history::read(&releases, name, [&head, &base], config);
                }
                if chosen != Some(&ReleaseChoice::Everything) {
                    base.facts.crd.stored = stored::read(&releases, [&head, &base]);
                }
                (head, Some(base))
            }
            None => {
                // It changes nothing without a base, but a misspelt one should not pass.
                if let Some(named @ ReleaseChoice::Named(_)) = &self.release {
                    named.verify(files)?;
                }
                (Inventory::of(files, options)?, None)
            }
        };
        ensure!(
            !files.entries.is_empty() || base.as_ref().is_some_and(|base| base.files > 0),
            "found no file to check: none is YAML, JSON, Python, a notebook, Terraform or shell, or all are ignored"
        );
        let is_whole_project = files.covers(config.folder());
        Ok(Sides { head, base, is_whole_project, files: on_disk, base_files })
    }
}
