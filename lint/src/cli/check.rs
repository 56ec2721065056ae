//! `crdlint check`.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::fix::Fixer;
use super::given::Sources;
use super::subject::{Sides, Subject};
use super::{Outcome, charts, inputs};
use crate::check::inventory::Inventory;
use crate::check::{Linter, Settings};
use crate::model::{Range, Severity};
use crate::report::{self, Format, Style};
use crate::triage::Verdict;
use crate::triage::config::Config;
use crate::{crd, gke, terminal};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("earlier").args(["base", "cluster", "base_crds"]).multiple(true))]
pub(super) struct Arguments {
    #[command(flatten)]
    pub subject: Subject,
    /// Hide the findings that the base has too
    #[arg(long, requires = "earlier")]
    only_new: bool,
    /// Compare with the CRDs and objects of the current kubeconfig context, read-only
    #[arg(long, group = "baseline")]
    cluster: bool,
    /// CRDs to check objects against, without linting them; may be repeated
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// The CRDs that --crds replaces: a change blocks only if it hits an object; may be repeated
    #[arg(long, value_name = "PATH", conflicts_with = "cluster")]
    base_crds: Vec<PathBuf>,
    #[command(flatten)]
    charts: charts::Arguments,
    /// credhook's policy: a pull that it would rescue is only a note
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Add missing preserve markers and correct misspelt keywords, then report what remains
    #[arg(long)]
    pub fix: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The least severity that makes the exit status 1
    #[arg(long, value_enum, default_value_t = FailOn::Warning)]
    fail_on: FailOn,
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
    fn threshold(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Never => None,
        }
    }
}

pub(super) struct Checked {
    pub verdict: Verdict,
    pub sides: Sides,
}

pub(super) fn run(arguments: &Arguments, cwd: &Path) -> anyhow::Result<Outcome> {
    let Arguments { subject, fix, .. } = arguments;
    let config = subject.config(cwd)?;
    ensure!(!(*fix && subject.head_is_stdin()), "--fix cannot change standard input");
    ensure!(
        !(*fix && subject.base_is_stdin()),
        "--fix reads the base more than once, so it cannot be standard input"
    );
    let mut checked = check(arguments, &config, cwd)?;
    let mut fixer = Fixer::new(cwd, Range::servers(subject.range(&config)));
    while *fix && fixer.fix(&checked.verdict.findings)? {
        checked = check(arguments, &config, cwd)?;
    }
    let Checked { verdict, sides } = &checked;
    let style = Style { verbose: arguments.verbose, colour: terminal::wants_colour() };
    terminal::print(&report::render(verdict, arguments.format, style))?;
    sides.head.require_complete()?;
    let fails = arguments.fail_on.threshold().is_some_and(|least| verdict.fails_at(least));
    // The process is about to end, and freeing every schema one by one would only delay that.
    // A fuzzer's goes on.
    if !cfg!(feature = "fuzzing") {
        std::mem::forget(checked);
    }
    Ok(if fails { Outcome::Findings } else { Outcome::Clean })
}

pub(super) fn check(arguments: &Arguments, config: &Config, cwd: &Path) -> anyhow::Result<Checked> {
    let mut settings = settings(arguments, config, cwd)?;
    let Arguments { subject, crds, base_crds, cluster, .. } = arguments;
    let options = subject.options(config);
    let sources = Sources { crds, base_crds, is_live: *cluster, config, cwd, options };
    let is_apart = !subject.has_base() && !subject.head_is_stdin();
    let ahead = || if is_apart { sources.read_ahead() } else { Vec::new() };
    let (sides, ahead) = rayon::join(|| subject.read(config, cwd), ahead);
    let mut sides = sides?;
    settings.given = sources.read(&mut sides, ahead)?;
    let range = subject.range(config);
    arguments.charts.read(config, range, arguments.only_new, &mut sides, &mut settings.given)?;
    let Sides { head, base, is_whole_project, .. } = &mut sides;
    if arguments.cluster {
        let live = crd::cluster::read(&settings.server, &mut head.facts.crd, &mut settings.given)?;
        head.skipped.extend(live.skipped);
        head.other_live_objects = live.other_objects;
        base.insert(Inventory::default()).facts.crd =
            crd::facts::Facts { is_apart: true, ..live.base };
    }
    let linter = Linter {
        settings: &settings,
        config,
        only_new: arguments.only_new,
        sees_whole_project: *is_whole_project,
    };
    Ok(Checked { verdict: linter.verdict(head, base.as_ref()), sides })
}

fn settings(arguments: &Arguments, config: &Config, cwd: &Path) -> anyhow::Result<Settings> {
    let policy = arguments.policy.as_ref().or(config.policy.as_ref());
    Ok(Settings {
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
        ..Settings::for_range(arguments.subject.range(config))
    })
}
