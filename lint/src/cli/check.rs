//! `crdlint check`.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::base::Base;
use super::fix::Fixer;
use super::{Outcome, inputs};
use crate::finding::Severity;
use crate::input::files::{Files, Filter};
use crate::inventory::{self, Inventory, Options};
use crate::kubernetes::Range;
use crate::linter::{Linter, Settings};
use crate::report::{self, Format, Style};
use crate::triage::config::Config;
use crate::verdict::Verdict;
use crate::{crd, gke, terminal};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files and folders to check; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Compare with this git revision, file or folder; `-` is standard input
    #[arg(long, value_name = "REF|PATH", group = "baseline")]
    base: Option<String>,
    /// Compare with the commit where HEAD forked from the base
    #[arg(long, requires = "base")]
    merge_base: bool,
    /// Hide the findings that the base has too
    #[arg(long, requires = "baseline")]
    only_new: bool,
    /// Compare with the CRDs and objects of the current kubeconfig context, read-only
    #[arg(long, group = "baseline")]
    cluster: bool,
    /// The versions of Kubernetes that you support: 1.31, 1.31..1.34 or 1.31..
    #[arg(long, value_name = "RANGE")]
    kubernetes: Option<Range>,
    /// Run the real `kustomize build` and `helm template`, on both sides
    #[arg(long, overrides_with = "no_render")]
    render: bool,
    /// Do not, even if the configuration says to
    #[arg(long, overrides_with = "render")]
    no_render: bool,
    /// CRDs to check objects against, without linting them; may be repeated
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// credhook's policy: a pull that it would rescue is only a note
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Add missing preserve markers and correct misspelt keywords, then report what remains
    #[arg(long)]
    fix: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The least severity that makes the exit status 1
    #[arg(long, value_enum, default_value_t = FailOn::Warning)]
    fail_on: FailOn,
    /// Use this file, not the nearest .crdlint.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Also list notes, witnesses and what could not be worked out
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Never,
}

impl FailOn {
    fn is_met_by(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity >= Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Never => false,
        }
    }
}

struct Checked {
    verdict: Verdict,
    head: Inventory,
    /// Held only so that it is never freed.
    _base: Option<Inventory>,
}

pub(super) fn run(arguments: &Arguments, cwd: &Path) -> anyhow::Result<Outcome> {
    let config = Config::load(cwd, arguments.config.as_deref())?;
    let reads_stdin = arguments.paths.iter().any(|path| path == Path::new("-"));
    ensure!(!(arguments.fix && reads_stdin), "--fix cannot change standard input");
    let base_is_stdin = arguments.base.as_deref() == Some("-");
    ensure!(
        !(base_is_stdin && reads_stdin),
        "standard input cannot be both the base and what is checked"
    );
    ensure!(
        !(base_is_stdin && arguments.fix),
        "--fix reads the base more than once, so it cannot be standard input"
    );
    let mut checked = check(arguments, &config, cwd)?;
    let mut fixer = Fixer::new(cwd);
    while arguments.fix && fixer.fix(&checked.verdict.findings)? {
        checked = check(arguments, &config, cwd)?;
    }
    let Checked { verdict, head, .. } = &checked;
    let style = Style { verbose: arguments.verbose, colour: terminal::wants_colour() };
    terminal::print(&report::render(verdict, arguments.format, style))?;
    head.require_complete()?;
    let fails =
        verdict.findings.iter().any(|finding| arguments.fail_on.is_met_by(finding.severity));
    // The process is about to end, and freeing every schema one by one would only delay that.
    // A fuzzer's goes on.
    if !cfg!(feature = "fuzzing") {
        std::mem::forget(checked);
    }
    Ok(if fails { Outcome::Findings } else { Outcome::Clean })
}

fn check(arguments: &Arguments, config: &Config, cwd: &Path) -> anyhow::Result<Checked> {
    let mut settings = settings(arguments, config, cwd)?;
    let filter = Filter {
        has_reader: inventory::has_reader,
        is_excluded: &|path| config.exclude.matches(path),
    };
    let files = Files::on_disk(cwd, &arguments.paths, &filter)?.unpacked();
    let renders = arguments.render || config.render && !arguments.no_render;
    let options = Options { renders, is_excluded: filter.is_excluded };
    let (mut head, mut base) = match &arguments.base {
        Some(name) => {
            let base =
                Base { name, merge_base: arguments.merge_base, cwd, filter: &filter, options };
            base.read_with(&files).map(|(head, base)| (head, Some(base)))?
        }
        None => (Inventory::of(&files, options)?, None),
    };
    let has_work = !files.entries.is_empty() || base.as_ref().is_some_and(|base| base.files > 0);
    ensure!(
        has_work,
        "found no file to check: none is YAML, JSON, Python, a notebook, Terraform or shell, or all are ignored"
    );
    if arguments.cluster {
        let live =
            crd::cluster::read(&settings.server, &mut head.facts.crd, &mut settings.extra_crds)?;
        head.skipped.extend(live.skipped);
        head.other_live_objects = live.other_objects;
        base.insert(Inventory::default()).facts.crd = live.base;
    }
    let linter = Linter {
        settings: &settings,
        config,
        only_new: arguments.only_new,
        sees_whole_project: files.covers(config.folder()),
    };
    Ok(Checked { verdict: linter.verdict(&head, base.as_ref()), head, _base: base })
}

fn settings(arguments: &Arguments, config: &Config, cwd: &Path) -> anyhow::Result<Settings> {
    let policy = arguments.policy.as_ref().or(config.policy.as_ref());
    Ok(Settings {
        extra_crds: inputs::crds(cwd, &[&arguments.crds[..], &config.crds].concat())?,
        gke: gke::Settings {
            public_registries: config.public_registries.clone(),
            policy: policy.map(|path| inputs::policy(cwd, path)).transpose()?,
            environments: (config.environments.iter().cloned())
                .map(|(name, files)| gke::Environment {
                    name,
                    has_file: Box::new(move |path| files.matches(path)),
                })
                .collect(),
        },
        ..Settings::for_range(arguments.kubernetes.or(config.kubernetes))
    })
}
